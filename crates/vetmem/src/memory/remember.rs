//! The way in: screen, embed, gate, seal, commit.

use rayon::prelude::*;
use serde_json::{Value, json};
use vetmem_guard::anomaly::{Decision, Mode};
use vetmem_guard::{Control, Findings, PiiAction, Violation};

use super::note::ScreenedBody;
use super::{Memory, NewNote, Refusal, Remembered, Status, passage};
use crate::embed::Embedded;
use crate::store::{Event, Filter, Kind, Record, Txn, findings_detail, place};
use crate::{Error, Result, Role};

/// A note that has passed the first three controls.
struct Admitted {
    record: Record,
    body: ScreenedBody,
    findings: Findings,
    arrives_quarantined: bool,
}

enum Screening {
    Admitted(Box<Admitted>),
    Refused(Findings, Violation),
}

impl Memory {
    /// Puts a note through the controls, and stores it if it passes. When this returns, the
    /// outcome is durable and is in the audit trail.
    pub fn remember(&self, note: NewNote) -> Result<Remembered> {
        self.remember_many(vec![note]).pop().unwrap_or_else(|| Err(Error::store("no outcome")))
    }

    /// As [`Memory::remember`] for each note in turn, but screens and embeds them all at once.
    pub fn remember_many(&self, notes: Vec<NewNote>) -> Vec<Result<Remembered>> {
        let screened: Vec<_> = notes.into_par_iter().map(|note| self.screen(&note)).collect();
        let passages = screened.iter().filter_map(|screening| match screening {
            Ok(Screening::Admitted(note)) => Some(passage::to_embed(note.body.text())),
            _ => None,
        });
        let mut embedded =
            self.engine.embedding.embed_each(&passages.collect::<Vec<_>>()).into_iter();
        let conclude = |screening: Result<Screening>| match screening? {
            Screening::Refused(findings, violation) => self.refuse(findings, violation),
            Screening::Admitted(note) => {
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
        self.refuse(findings, outcome.err().ok_or_else(|| Error::store("no refusal"))?)
    }

    fn screen(&self, note: &NewNote) -> Result<Screening> {
        self.actor.require(Role::Writer, "remember")?;
        let guard = &self.engine.scanner.notes;
        let (findings, body) = match note.screen(guard)? {
            (findings, Ok(body)) => (findings, body),
            (findings, Err(violation)) => return Ok(Screening::Refused(findings, violation)),
        };
        if self.engine.config.governance.pii.action == PiiAction::Log {
            warn_of_pii(&findings);
        }
        let mut record = Record::new(&self.actor, Kind::Note, &body)?;
        record.scope = note.domain_or_default().into();
        record.lookup = self.hasher().exact("key", note.key.as_deref());
        record.source = self.hasher().exact("source", note.source_ref.as_deref());
        record.policy = guard.fingerprint().into();
        let arrives_quarantined = note.arrives_quarantined;
        Ok(Screening::Admitted(Box::new(Admitted { record, body, findings, arrives_quarantined })))
    }

    fn refuse(&self, findings: Findings, violation: Violation) -> Result<Remembered> {
        let event = Event::new(&self.actor, "blocked").with("findings", findings_detail(&findings));
        self.engine.store.write(self.tenant(), |txn| txn.log(event))?;
        let (status, refusal) = (Status::Blocked, Some(violation.into()));
        Ok(Remembered {
            status,
            id: None,
            findings,
            redacted: false,
            anomaly: None,
            also_quarantined: Vec::new(),
            refusal,
        })
    }

    fn admit(&self, note: Admitted, embedded: Embedded) -> Result<Remembered> {
        let Admitted { mut record, body, findings, arrives_quarantined } = note;
        record.vectors = embedded.vectors;
        self.add_sketch(&mut record, body.text());

        let (status, decision, also_quarantined) =
            self.engine.store.write(self.tenant(), |txn| {
                txn.claim_model(&embedded.model)?;
                let predecessor = self.predecessor(txn, &record)?;
                let replaces = predecessor.as_ref().map(|(_, revision)| *revision);
                let (decision, members) = self.judge(txn, &record, body.text(), replaces)?;
                record.flagged = decision.flagged || arrives_quarantined;
                if decision.flagged {
                    record.decision = json!(decision).to_string();
                }

                let event = |action| {
                    Event::new(&self.actor, action)
                        .with("findings", findings_detail(&findings))
                        .with("anomaly", decision_detail(&decision))
                };
                let status = match decision.action {
                    Mode::Audit if !arrives_quarantined => {
                        record.id = predecessor.map_or(record.id.clone(), |(id, _)| id);
                        txn.put(&mut record, replaces, event("stored"))?;
                        Status::Stored
                    }
                    Mode::Audit | Mode::Quarantine => {
                        self.hold(txn, &mut record, None, event("quarantined"))?;
                        Status::Quarantined
                    }
                    _ => txn.log(event("blocked")).map(|()| Status::Blocked)?,
                };
                let members = if decision.action == Mode::Audit { &[] } else { &members[..] };
                let held = self.hold_members(txn, members, &decision)?;
                Ok((status, decision, held))
            })?;

        let refusal = match status {
            Status::Stored => None,
            _ if decision.action == Mode::Audit => Some(Refusal::StillQuarantined),
            _ => Some(Refusal::Anomaly(Box::new(decision.clone()))),
        };
        let redacts = self.engine.config.governance.pii.action == PiiAction::Redact;
        let redacted = redacts && findings.iter().any(|found| found.control == Control::Pii);
        let id = (status != Status::Blocked).then_some(record.id);
        Ok(Remembered {
            status,
            id,
            findings,
            redacted,
            anomaly: Some(decision),
            also_quarantined,
            refusal,
        })
    }

    pub(super) fn add_sketch(&self, record: &mut Record, text: &str) {
        record.sketch = self.hasher().sketch(record, text, &self.hasher().terms(text));
    }

    /// The id and revision of the note that has `record`'s key, if the actor may replace it.
    pub(super) fn predecessor(
        &self,
        txn: &mut Txn,
        record: &Record,
    ) -> Result<Option<(String, i64)>> {
        if record.lookup.is_empty() {
            return Ok(None);
        }
        let filter = Filter { lookup: Some(&record.lookup), ..Filter::kind(Kind::Note) };
        let Some(row) = txn.find(self.tenant(), filter)? else { return Ok(None) };
        let owner = row.as_ref().ok().map(|earlier| earlier.writer.as_str());
        self.actor.require_owner(owner, "replace another writer's note")?;
        let id = row.as_ref().map_or(&record.id, |earlier| &earlier.id);
        Ok(Some((id.clone(), place(&row).1)))
    }
}

fn warn_of_pii(findings: &Findings) {
    let personal = findings.iter().filter(|found| found.control == Control::Pii);
    let entities: Vec<_> = personal.map(|it| format!("{} ({})", it.category, it.score)).collect();
    if !entities.is_empty() {
        tracing::warn!(entities = entities.join(", "), "pii_detected");
    }
}

/// The decision as the audit trail keeps it. Its hash of the text is unkeyed, and so stays out.
pub(super) fn decision_detail(decision: &Decision) -> Value {
    let Decision { flagged, reason, score, threshold, signals, flood, query_echo, .. } = decision;
    let mut detail =
        json!({ "flagged": flagged, "reason": reason, "score": score, "threshold": threshold });
    if *flagged {
        (detail["signals"], detail["flood"], detail["query_echo"]) =
            (json!(signals), json!(flood), json!(query_echo));
    }
    detail
}
