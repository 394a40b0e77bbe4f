//! The way in: screen, embed, gate, seal, commit.

use rayon::prelude::*;
use vetmem_guard::anomaly::{Decision, Mode};
use vetmem_guard::{Control, Finding, Findings, PiiAction};

use super::body::{ScreenedBody, Screening, sketch_of};
use super::filter::Filter;
use super::gate::{Judgement, Newcomer, decision_detail};
use super::mirror::Staged;
use super::new_note::Past;
use super::search::{Deadline, Search};
use super::{Hit, Memory, NewNote, Refusal, Remembered, Status, passage};
use crate::embed::Embedded;
use crate::store::{Checked, Event, Kind, Partition, Record, Select, Session, Stored, Txn};
use crate::{Error, Result, Role, namespace, time};

const RELATED: usize = 3;

/// A note that has passed the first three controls.
struct Admitted {
    record: Record,
    body: ScreenedBody,
    findings: Findings,
    supersedes: Option<String>,
    past: Option<Past>,
}

enum Screened {
    Admitted(Box<Admitted>),
    Refused(Findings, Refusal),
}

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
        let mut embedded =
            self.engine.embedding.embed_each(&passages.collect::<Vec<_>>()).into_iter();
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
        let (findings, outcome) = self.engine.scanner.notes.refuse_unread("/text").into_parts();
        self.refuse(findings, outcome.err().ok_or_else(|| Error::store("no refusal"))?.into())
    }

    fn screen(&self, note: NewNote) -> Result<Screened> {
        self.actor.require(Role::Writer, "remember")?;
        let (guard, hasher) = (&self.engine.scanner.notes, self.hasher());
        let ttl = time::ttl(note.ttl_s)?;
        let namespace = note.namespace().filter(|_| self.actor.pin.is_none());
        let subject = self.actor.subject_of(hasher, note.subject.as_deref().or(namespace))?;
        if let Some(domain) =
            note.domain.as_deref().filter(|domain| namespace::labels(domain).is_some())
            && ![Partition::Common, hasher.partition(Some(domain))].contains(&subject.partition)
        {
            let why = "that domain is a LangGraph namespace, which is a subject of its own";
            return Err(Error::Forbidden(why.into()));
        }
        if let Some(refusal) = note.why_lost() {
            return Ok(Screened::Refused(Findings::default(), refusal));
        }
        let (findings, body) = match note.body(hasher, subject.name)?.screen(guard)? {
            Screening { findings, body: Ok(body) } => (findings, body),
            Screening { findings, body: Err(why) } => {
                return Ok(Screened::Refused(findings, why.into()));
            }
        };
        if self.engine.config.governance.pii.action == PiiAction::Log {
            warn_of_pii(&findings);
        }

        let mut record = Record::new(&self.actor, Kind::Note, &body)?;
        record.header.partition = subject.partition;
        record.header.scope = Some(hasher.domain(&body.domain));
        record.header.lookup = note.given_key().map(|key| hasher.key(key));
        record.header.source = note.given_source().map(|source_ref| hasher.source(source_ref));
        record.facts.policy = Some(guard.fingerprint().into());
        record.facts.at = note.at;
        record.facts.ttl = ttl;
        let NewNote { supersedes, past, .. } = note;
        let exported_id = past.as_ref().and_then(|past| past.id.as_deref());
        record.header.imported_as = exported_id.map(|id| hasher.exported_id(id));
        Ok(Screened::Admitted(Box::new(Admitted { record, body, findings, supersedes, past })))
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
            _ if decision.action == Mode::Audit => Some(Refusal::StillQuarantined),
            _ => Some(Refusal::Anomaly(Box::new(decision.clone()))),
        };
        let is_new = status == Status::Stored && note.past.is_none();
        let redacts = self.engine.config.governance.pii.action == PiiAction::Redact;
        Ok(Remembered {
            status,
            id: (status != Status::Blocked).then(|| note.record.id().to_string()),
            redacted: redacts && note.findings.iter().any(is_pii),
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
        let Admitted { record, body, findings, past, .. } = note;
        // Under the lock, as a batch is screened in no order.
        record.stamp(live_predecessor.into_iter().chain(&outdated));
        let imported_expiry = past.as_ref().and_then(|past| past.expires_at);
        record.header.expires_at = imported_expiry.or(record.header.expires_at);
        record.header.supersedes = outdated.as_ref().map(|older| older.id().clone());
        record.facts.supersedes = outdated.as_ref().map(|older| older.facts.version);

        let replaces = predecessor.as_ref().map(Stored::revision);
        let displaces = replaces.into_iter().chain(outdated.as_ref().map(Stored::revision));
        let newcomer = Newcomer { record, body, displaces: &displaces.collect::<Vec<_>>() };
        let Judgement { decision, flood } = self.judge(txn, &newcomer)?;
        let was_quarantined = past.as_ref().is_some_and(|past| past.was_quarantined);
        record.header.flagged = decision.flagged || was_quarantined;
        record.facts.anomaly = decision.flagged.then(|| decision.clone());

        let event = |action| {
            Event::new(&self.actor, action)
                .with_findings(findings)
                .with("supersedes", outdated.as_ref().map(|older| older.id().as_str()))
                .with("anomaly", decision_detail(&decision))
        };
        let mut held = Vec::new();
        let status = match decision.action {
            Mode::Audit if !was_quarantined => {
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
        let flood = if decision.action == Mode::Audit { &[] } else { &flood[..] };
        let members = self.hold_members(txn, flood, &decision)?;
        let also_quarantined = members.iter().map(|member| member.id().to_string()).collect();
        held.extend(members);
        let mirror = self.local.mirror.stage_additions(txn, self.tenant(), &held)?;
        Ok(Committed { status, decision, also_quarantined, mirror })
    }

    /// The stored note that has `record`'s key, if the actor may replace it.
    pub(super) fn predecessor(
        &self,
        session: &mut Session,
        record: &Record,
    ) -> Result<Option<Checked>> {
        let Some(lookup) = &record.header.lookup else { return Ok(None) };
        let partition = Some(&record.header.partition);
        let same_key = Select { lookup: Some(lookup), partition, ..Select::kind(Kind::Note) };
        let Some(row) = session.find(self.tenant(), same_key)? else { return Ok(None) };
        let header = row.as_ref().ok().map(|earlier| &earlier.header);
        if !header.is_some_and(|earlier| earlier.has_expired(time::now())) {
            let owner = header.map(|earlier| earlier.writer.as_str());
            self.actor.require_owner(owner, "replace another writer's note")?;
        }
        Ok(Some(row))
    }

    /// The note that `note` outdates. A rewrite by key goes on outdating what its predecessor did.
    fn outdated(
        &self,
        session: &mut Session,
        note: &Admitted,
        predecessor: Option<&Record>,
    ) -> Result<Option<Record>> {
        match (&note.supersedes, predecessor) {
            (Some(id), _) if note.past.is_some() => {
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

fn is_pii(finding: &Finding) -> bool {
    finding.control == Control::Pii
}

fn warn_of_pii(findings: &Findings) {
    let personal = findings.iter().filter(|finding| is_pii(finding));
    let entities: Vec<String> =
        personal.map(|finding| format!("{} ({})", finding.category, finding.score)).collect();
    if !entities.is_empty() {
        tracing::warn!(entities = entities.join(", "), "pii_detected");
    }
}
