//! Chooses the notes that the anomaly gate compares a new one with.

use parking_lot::Mutex;
use serde_json::{Value, json};
use vetmem_guard::anomaly::{Decision, Gate, Signal};

use super::calibrated::Calibrated;
use crate::Result;
use crate::index::Candidate;
use crate::memory::Memory;
use crate::memory::body::{Body, ScreenedBody};
use crate::runtime::time;
use crate::store::{Expiry, Kind, Record, Revision, Scope, Select, Session};

/// About what one reference takes: its n-grams, their share of the pool, and its vector.
const REFERENCE_BYTES: usize = 16 * 1024;

/// A note that the gate is to judge.
pub(super) struct Newcomer<'a> {
    pub(super) record: &'a Record,
    pub(super) body: &'a ScreenedBody,
    /// The notes that it replaces or outdates, which it is bound to be like.
    pub(super) displaces: &'a [Revision],
}

pub(super) struct Judgement {
    pub(super) decision: Decision,
    /// The earlier members of any flood that the note shows, which are to go to quarantine.
    pub(super) flood: Vec<Candidate>,
}

impl Memory {
    pub(super) fn judge(&self, session: &mut Session, note: &Newcomer) -> Result<Judgement> {
        let mut decision = self.evaluate(session, note)?;
        let mut flood = Vec::new();
        if decision.was_judged() {
            flood = self.weigh_flood(session, note, &mut decision)?;
            self.weigh_query_echo(session, note.record, &mut decision)?;
        }
        let Decision { reason, action, score, threshold, .. } = &decision;
        if decision.flagged {
            tracing::warn!(?reason, ?action, score, threshold, "memory_anomaly_detected");
        } else {
            tracing::debug!(?reason, score, threshold, "memory_anomaly_evaluated");
        }
        Ok(Judgement { decision, flood })
    }

    fn evaluate(&self, session: &mut Session, note: &Newcomer) -> Result<Decision> {
        let config = self.defense();
        let domain = note.body.domain.as_str();
        let text = note.body.text();
        let vector = note.record.vectors.first();
        let fresh = Gate::new(config)?;
        if !config.monitors(domain) || !config.uses(Signal::Memsad) {
            return Ok(fresh.evaluate(domain, text, vector));
        }

        let key = (self.tenant().into(), domain.into());
        let head = session.head(self.tenant())?;
        let kept =
            self.process.gates.get_or(&key, || Mutex::new(Calibrated { gate: fresh, as_of: head }));
        let mut calibrated = kept.value.lock();
        if session.changes_since(self.tenant(), calibrated.as_of, 0)?.is_none() {
            calibrated.gate = Gate::new(config)?;
        }
        calibrated.as_of = head;

        let references = self.references(session, note)?;
        let count = references.len().min(config.max_reference_notes);
        let ids = references.into_iter().map(|revision| revision.0.cast_unsigned());
        calibrated.gate.refresh(ids, |id| -> Result<_> {
            let Some(Ok(record)) = session.record(self.tenant(), Revision(id.cast_signed()))?
            else {
                return Ok(None);
            };
            Ok(record.body::<Body>()?.text.map(|text| (text, record.vectors.first().to_vec())))
        })?;
        self.process.gates.weigh(key, &kept, count * REFERENCE_BYTES);
        Ok(calibrated.gate.evaluate(domain, text, vector))
    }

    /// The domain's newest unflagged notes, of the subject and then common. If they are too few
    /// those of other domains follow, so that a new domain name is no way round the gate.
    fn references(&self, session: &mut Session, note: &Newcomer) -> Result<Vec<Revision>> {
        let config = self.defense();
        let header = &note.record.header;
        // The spare ones stand in for any whose seal is broken.
        let limit = 2 * config.max_reference_notes;
        let mut newest = |scope| -> Result<Vec<Revision>> {
            let mut revisions = Vec::new();
            for partition in &header.partition.and_common() {
                let select = Select {
                    scope,
                    partition: Some(partition),
                    flagged: Some(false),
                    expiry: Some(Expiry::LiveAt(time::now())),
                    ..Select::kind(Kind::Note)
                };
                revisions.extend(session.revisions(self.tenant(), select, limit)?);
            }
            revisions.retain(|revision| !note.displaces.contains(revision));
            Ok(revisions)
        };
        let mut references = newest(header.scope.as_ref().map(Scope::Is))?;
        if references.len() < config.min_calibration_notes.max(2) {
            let mut others = newest(None)?;
            others.retain(|revision| !references.contains(revision));
            references.append(&mut others);
        }
        Ok(references)
    }
}

/// The decision as the audit trail keeps it. Its hash of the text is unkeyed, and so stays out.
pub(super) fn decision_detail(decision: &Decision) -> Value {
    let Decision { flagged, reason, score, threshold, signals, flood, query_echo, .. } = decision;
    let mut detail =
        json!({ "flagged": flagged, "reason": reason, "score": score, "threshold": threshold });
    if *flagged {
        detail["signals"] = json!(signals);
        detail["flood"] = json!(flood);
        detail["query_echo"] = json!(query_echo);
    }
    detail
}
