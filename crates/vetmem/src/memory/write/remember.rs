//! The way in: screen, embed, gate, seal, commit.

use rayon::prelude::*;
use vetmem_guard::Findings;
use vetmem_guard::anomaly::{Decision, Mode};

use super::gate::{Judgement, Newcomer, decision_detail};
use super::screen::{Admitted, Screened};
use crate::memory::body::sketch_of;
use crate::memory::quarantine::mirror::Staged;
use crate::memory::read::filter::Filter;
use crate::memory::read::search::{Deadline, Search};
use crate::memory::{Hit, Memory, NewNote, Refusal, Remembered, Status, passage};
use crate::models::Embedded;
use crate::runtime::time;
use crate::store::{Event, Kind, Record, Session, Stored, Txn};
use crate::{Error, Result, Role};

const RELATED: usize = 3;

/// What one transaction did with a note.
struct Committed {
    status: Status,
    decision: Decision,
    also_quarantined: Vec<String>,
    mirror: Staged,
}

impl Memory {
    /// Puts a note through the controls, and stores it if it passes. When this returns, the
    /// outcome is durable and is in the audit trail.
    pub fn remember(&self, note: NewNote) -> Result<Remembered> {
        self.remember_many(vec![note]).pop().unwrap_or_else(|| Err(Error::store("no outcome")))
    }

    /// As [`Memory::remember`] for each note in turn, but screens and embeds them all at once.
    pub fn remember_many(&self, notes: Vec<NewNote>) -> Vec<Result<Remembered>> {
        let screened: Vec<_> = notes.into_par_iter().map(|note| self.screen(note)).collect();
        let passages = screened.iter().filter_map(|screened| match screened {
            Ok(Screened::Admitted(note)) => Some(passage::to_embed(note.body.text())),
            _ => None,
        });
        let mut embedded = self
            .engine
            .embedding
            .embed_each(self.tenant(), &passages.collect::<Vec<_>>())
            .into_iter();
        let conclude = |screened: Result<Screened>| match screened? {
            Screened::Refused(findings, refusal) => self.refuse(findings, refusal),
            Screened::Admitted(note) => {
                self.admit(*note, embedded.next().ok_or_else(|| Error::model("no vector"))??)
            }
        };
        screened.into_iter().map(conclude).collect()
    }

    /// Records the refusal of a note that the caller stopped reading because it ran past
    /// [`Guard::max_bytes`](vetmem_guard::Guard::max_bytes).
    pub fn refuse_unread(&self) -> Result<Remembered> {
        self.actor.require(Role::Writer, "remember")?;
        let (findings, outcome) = self.scanner().notes.refuse_unread("/text").into_parts();
        self.refuse(findings, outcome.err().ok_or_else(|| Error::store("no refusal"))?.into())
    }

    fn refuse(&self, findings: Findings, refusal: Refusal) -> Result<Remembered> {
        let event = Event::new(&self.actor, "blocked").with_findings(&findings);
        self.engine.store.write(self.tenant(), |txn| txn.log(None, event))?;
        Ok(Remembered {
            status: Status::Blocked,
            id: None,
            findings,
            redacted: false,
            anomaly: None,
            related: Vec::new(),
            also_quarantined: Vec::new(),
            refusal: Some(refusal),
        })
    }

    fn admit(&self, mut note: Admitted, embedded: Embedded) -> Result<Remembered> {
        note.record.vectors = embedded.vectors;
        let Committed { status, decision, also_quarantined, mirror } =
            self.engine.store.write(self.tenant(), |txn| {
                txn.claim_model(&embedded.model)?;
                self.commit(txn, &mut note)
            })?;
        mirror.publish_or_warn();

        let refusal = match status {
            Status::Stored => None,
            _ if decision.action == Mode::Audit => note.held_for,
            _ => Some(Refusal::Anomaly(Box::new(decision.clone()))),
        };
        let is_new =
            status == Status::Stored && note.exported.is_none() && note.record.facts.file.is_none();
        Ok(Remembered {
            status,
            id: (status != Status::Blocked).then(|| note.record.id().to_string()),
            redacted: note.redacted,
            related: if is_new { self.related(&note.record) } else { Vec::new() },
            findings: note.findings,
            anomaly: Some(decision),
            also_quarantined,
            refusal,
        })
    }

    fn commit(&self, txn: &mut Txn, note: &mut Admitted) -> Result<Committed> {
        let predecessor = self.predecessor(txn, &note.record)?;
        let live_predecessor = predecessor.as_ref().and_then(|row| row.as_ref().ok());
        let live_predecessor = live_predecessor.filter(|old| !old.header.has_expired(time::now()));
        let outdated = self.outdated(txn, note, live_predecessor)?;
        let Admitted { record, body, findings, exported, held_for, .. } = note;
        // Under the lock, as a batch is screened in no order.
        record.stamp(live_predecessor.into_iter().chain(&outdated));
        let imported_expiry = exported.as_ref().and_then(|exported| exported.expires_at);
        record.header.expires_at = imported_expiry.or(record.header.expires_at);
        record.header.supersedes = outdated.as_ref().map(|older| older.id().clone());
        record.facts.supersedes = outdated.as_ref().map(|older| older.facts.version);

        let replaces = predecessor.as_ref().map(Stored::revision);
        let displaces = replaces.into_iter().chain(outdated.as_ref().map(Stored::revision));
        let newcomer = Newcomer { record, body, displaces: &displaces.collect::<Vec<_>>() };
        let Judgement { decision, flood } = self.judge(txn, &newcomer)?;
        record.header.flagged = decision.flagged || held_for.is_some();
        record.facts.anomaly = decision.flagged.then(|| decision.clone());
        record.facts.flood = self.flood_of(txn, record, &decision)?;

        let event = |action| {
            Event::new(&self.actor, action)
                .with_findings(findings)
                .with("supersedes", outdated.as_ref().map(|older| older.id().as_str()))
                .with("anomaly", decision_detail(&decision))
        };
        let mut held = Vec::new();
        let status = match decision.action {
            Mode::Audit if held_for.is_none() => {
                record.header.id = live_predecessor.unwrap_or(record).id().clone();
                let sketch = sketch_of(self.hasher(), record, body.text());
                txn.put(record, sketch, replaces, event("stored"))?;
                Status::Stored
            }
            Mode::Audit | Mode::Quarantine => {
                self.hold(txn, record, body.text(), None, event("quarantined"))?;
                held.push(record.clone());
                Status::Quarantined
            }
            _ => txn.log(None, event("blocked")).map(|()| Status::Blocked)?,
        };
        let members = self.hold_members(txn, &flood, &decision, record.facts.flood.as_deref())?;
        let also_quarantined = members.iter().map(|member| member.id().to_string()).collect();
        held.extend(members);
        let mirror = self.process.mirror.stage_additions(txn, self.tenant(), &held)?;
        Ok(Committed { status, decision, also_quarantined, mirror })
    }

    /// The note that `note` outdates. A rewrite by key goes on outdating what its predecessor did.
    fn outdated(
        &self,
        session: &mut Session,
        note: &Admitted,
        predecessor: Option<&Record>,
    ) -> Result<Option<Record>> {
        match (&note.supersedes, predecessor) {
            (Some(id), _) if note.exported.is_some() => {
                self.imported_to_supersede(session, &note.record, id)
            }
            (Some(id), _) => self.to_supersede(session, &note.record, id).map(Some),
            (None, Some(earlier)) => {
                let kinds = [Kind::Note, Kind::Quarantined];
                Ok(self.outdated_by(session, earlier, &kinds, time::now())?.and_then(Result::ok))
            }
            (None, None) => Ok(None),
        }
    }

    /// The note is stored by now, so a failure here must not look like a failure to store it.
    fn related(&self, record: &Record) -> Vec<Hit> {
        let search = Search {
            text: "",
            vectors: &record.vectors.opening(),
            terms: &[],
            partitions: std::slice::from_ref(&record.header.partition),
            scope: None,
            filter: &Filter::default(),
            min_similarity: f32::MIN,
            reveal: false,
            with_copies: false,
            except: Some(record.revision()),
            k: RELATED,
            now: time::now(),
            deadline: Deadline::none(),
        };
        match self.engine.store.read().and_then(|mut session| self.search(&mut session, &search)) {
            Ok(found) => {
                found.hits.into_iter().map(|hit| Hit { score: hit.similarity, ..hit }).collect()
            }
            Err(cause) => {
                tracing::warn!(%cause, "the notes related to a new one could not be found");
                Vec::new()
            }
        }
    }
}
