//! The way in: screen, embed, gate, seal, commit.

use rayon::prelude::*;
use vetmem_guard::Findings;
use vetmem_guard::anomaly::{Decision, Mode};

use super::gate::{Newcomer, decision_detail};
use super::known::Known;
use super::place::Place;
use super::screen::{Admitted, Screened};
use crate::memory::body::sketch_of;
use crate::memory::quarantine::mirror::Staged;
use crate::memory::read::filter::Filter;
use crate::memory::read::search::{Deadline, Ranking, Search};
use crate::memory::{Hit, Memory, NewNote, Refusal, Remembered, Status, passage};
use crate::models::Embedded;
use crate::runtime::time;
use crate::store::{Event, Kind, Mirrored, Record, RecordId, Stored, Txn};
use crate::{Error, Result, Role};

const RELATED: usize = 3;
/// How many notes are screened and embedded at once. More would only take memory.
const BATCH: usize = 256;

enum Written {
    Committed(Box<Committed>),
    LeftOut(Known),
}

/// What one transaction did with a note.
struct Committed {
    status: Status,
    /// The gate does not judge what a reviewer has, or is to.
    decision: Option<Decision>,
    also_quarantined: Vec<String>,
    mirror: Staged,
}

impl Memory {
    /// Puts a note through the controls, and stores it if it passes. When this returns, the
    /// outcome is durable and is in the audit trail.
    pub fn remember(&self, note: NewNote) -> Result<Remembered> {
        self.remember_many(vec![note]).pop().unwrap_or_else(|| Err(Error::store("no outcome")))
    }

    /// As [`Memory::remember`] for each note in turn, but screens and embeds many at once.
    pub fn remember_many(&self, notes: Vec<NewNote>) -> Vec<Result<Remembered>> {
        let mut outcomes = Vec::with_capacity(notes.len());
        let mut notes = notes.into_iter().peekable();
        while notes.peek().is_some() {
            outcomes.extend(self.remember_batch(notes.by_ref().take(BATCH).collect()));
        }
        outcomes
    }

    fn remember_batch(&self, notes: Vec<NewNote>) -> Vec<Result<Remembered>> {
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
            Screened::Known(known) => self.leave_out(known),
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
        let reason = findings.is_empty().then(|| refusal.code().to_string());
        let event =
            Event::new(&self.actor, "blocked").with_findings(&findings).with("reason", reason);
        self.engine.store.write(self.tenant(), |txn| txn.log(None, event))?;
        Ok(Remembered { findings, ..Remembered::new(Status::Blocked, None, Some(refusal)) })
    }

    fn leave_out(&self, known: Known) -> Result<Remembered> {
        let Known::Stored(record) = known else {
            return self.refuse(Findings::default(), Refusal::Erased);
        };
        let (status, refusal) = match record.header.kind {
            Kind::Note => (Status::Stored, None),
            _ => (Status::Quarantined, Some(Refusal::StillQuarantined)),
        };
        Ok(Remembered {
            unchanged: true,
            ..Remembered::new(status, Some(record.id().to_string()), refusal)
        })
    }

    fn admit(&self, mut note: Admitted, embedded: Embedded) -> Result<Remembered> {
        if embedded.vectors.has_blank() {
            // Or a text that the embedder cannot read would be a way round the gate.
            if self.defense().enabled && self.defense().mode != Mode::Audit {
                let model = embedded.model;
                return Err(Error::Model(format!(
                    "candidate_embedding_unavailable: {model} gave a vector that is all zeros"
                )));
            }
            tracing::warn!(
                reason = "candidate_embedding_unavailable",
                "only its words will find this note"
            );
        }
        note.record.vectors = embedded.vectors;
        let written = self.engine.store.write(self.tenant(), |txn| {
            // Again under the lock, as it may have been erased or imported meanwhile.
            if let Some(known) = self.known(txn, &note)? {
                return Ok(Written::LeftOut(known));
            }
            txn.claim_model(&embedded.model)?;
            self.commit(txn, &mut note).map(|committed| Written::Committed(committed.into()))
        })?;
        let Committed { status, decision, also_quarantined, mirror } = match written {
            Written::LeftOut(known) => return self.leave_out(known),
            Written::Committed(committed) => *committed,
        };
        mirror.publish_or_warn();
        let wants_related = status == Status::Stored && !note.is_replayed() && note.turn.is_none();
        let refusal = match &decision {
            Some(decision) if decision.action != Mode::Audit => {
                Some(Refusal::Anomaly(Box::new(decision.clone())))
            }
            _ => note.held_for,
        };
        let id = (status != Status::Blocked).then(|| note.record.id().to_string());
        Ok(Remembered {
            redacted: note.redacted,
            related: if wants_related { self.related(&note.record) } else { Vec::new() },
            findings: note.findings,
            anomaly: decision,
            also_quarantined,
            ..Remembered::new(status, id, refusal)
        })
    }

    fn commit(&self, txn: &mut Txn, note: &mut Admitted) -> Result<Committed> {
        note.restore.then(|| self.restore(txn, note)).transpose()?;
        if note.held_for.is_none() && self.was_rejected(txn, note)? {
            note.held_for = Some(Refusal::RejectedBefore);
        }
        let Place { replaces, outdates, inherits_id } = self.place(txn, note)?;
        let Admitted { record, body, findings, exported, held_for, .. } = note;

        let displaces: Vec<_> = replaces.into_iter().chain(outdates).collect();
        let is_reviewed = record.facts.is_released
            || matches!(held_for, Some(Refusal::StillQuarantined | Refusal::RejectedBefore));
        let judgement = (!is_reviewed)
            .then(|| self.judge(txn, &Newcomer { record, body, displaces: &displaces }))
            .transpose()?;
        let decision = judgement.as_ref().map(|judgement| judgement.decision.clone());
        record.header.flagged = is_reviewed || held_for.is_some();
        if let Some(decision) = decision.as_ref().filter(|decision| decision.flagged) {
            record.header.flagged = true;
            record.facts.anomaly = Some(decision.clone());
            record.facts.flood = self.flood_of(txn, record, decision)?;
        }
        let action = decision.as_ref().map_or(Mode::Audit, |decision| decision.action);
        let is_stored = action == Mode::Audit && held_for.is_none();
        if let Some(id) = inherits_id.filter(|_| is_stored) {
            record.header.id = id;
        }
        if let Some(id) = exported
            .as_ref()
            .and_then(|exported| exported.id.as_deref())
            .filter(|id| *id != record.id().as_str())
        {
            record.header.other_lookup.get_or_insert_with(|| self.hasher().exported_id(id));
        }

        let outdated_id = record.header.supersedes.as_ref().map(RecordId::to_string);
        let is_held_again = *held_for == Some(Refusal::RejectedBefore);
        let event = |action| {
            Event::new(&self.actor, action)
                .with_findings(findings)
                .with("supersedes", outdated_id)
                .with("reason", is_held_again.then_some("rejected_before"))
                .with("anomaly", decision.as_ref().map(decision_detail))
        };
        let mut held = Vec::new();
        let status = match action {
            _ if is_stored => {
                let sketch = sketch_of(self.hasher(), record, body.text());
                txn.put(record, sketch, replaces, event("stored"))?;
                Status::Stored
            }
            Mode::Audit | Mode::Quarantine => {
                record.facts.mirrored = (action == Mode::Audit).then_some(Mirrored::Nothing);
                self.hold(txn, record, body.text(), None, event("quarantined"))?;
                held.push(record.clone());
                Status::Quarantined
            }
            _ => txn.log(None, event("blocked")).map(|()| Status::Blocked)?,
        };
        let members = match &judgement {
            Some(judgement) => self.hold_members(txn, judgement, record)?,
            None => Vec::new(),
        };
        let also_quarantined = members.iter().map(|member| member.id().to_string()).collect();
        held.extend(members);
        let mirror = self.process.mirror.stage_additions(txn, self.tenant(), &held)?;
        is_stored.then(|| self.link_successor(txn, note)).transpose()?;
        Ok(Committed { status, decision, also_quarantined, mirror })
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
            as_of: None,
            periods: &[],
            ranking: Ranking::Alone,
            pool: RELATED,
            with_copies: false,
            except: Some(record.revision()),
            k: RELATED,
            now: time::now(),
            deadline: Deadline::none(),
        };
        match self.engine.store.read().and_then(|mut session| self.search(&mut session, &search)) {
            Ok(found) => {
                // Collected in place, the hits would keep the room of their records.
                let mut related = Vec::with_capacity(found.hits.len());
                related.extend(
                    found.hits.into_iter().map(|one| Hit { score: one.hit.similarity, ..one.hit }),
                );
                related
            }
            Err(cause) => {
                tracing::warn!(%cause, "the notes related to a new one could not be found");
                Vec::new()
            }
        }
    }
}
