//! Chooses the notes that the anomaly gate compares a new one with.

use parking_lot::Mutex;
use vetmem_guard::anomaly::{Decision, Gate, Signal};

use super::Memory;
use super::note::Body;
use crate::Result;
use crate::budget::Budgeted;
use crate::index::Candidate;
use crate::store::{Filter, Kind, Record, Session};

/// About what one reference takes: its n-grams, their share of the pool, and its vector.
const REFERENCE_BYTES: usize = 16 * 1024;

/// A calibrated gate for each recently written tenant and domain.
pub(crate) type Gates = Budgeted<(String, String), Mutex<Gate>>;

impl Memory {
    /// The gate's decision on `record`, leaving out the revision that it `replaces`, and the
    /// earlier members of any flood that it shows.
    pub(super) fn judge(
        &self,
        session: &mut Session,
        record: &Record,
        text: &str,
        replaces: Option<i64>,
    ) -> Result<(Decision, Vec<Candidate>)> {
        let config = self.defense();
        let (key, fresh) = ((record.tenant.clone(), record.scope.clone()), Gate::new(config)?);
        let kept = self.engine.gates.get_or(&key, || Mutex::new(fresh));
        let mut gate = kept.value.lock();

        if config.monitors(&record.scope) && config.uses(Signal::Memsad) {
            let references = self.references(session, &record.scope, replaces)?;
            let count = references.len().min(config.max_reference_notes);
            gate.refresh(references, |revision| -> Result<_> {
                let Some(Ok(note)) = session.at_revision(self.tenant(), revision as i64)? else {
                    return Ok(None);
                };
                Ok(note.body::<Body>()?.text.map(|text| (text, note.vectors.first().to_vec())))
            })?;
            self.engine.gates.weigh(key, &kept, count * REFERENCE_BYTES);
        }

        let mut decision = gate.evaluate(&record.scope, text, record.vectors.first());
        let mut members = Vec::new();
        if decision.was_judged() {
            members = self.weigh_flood(session, (record, text), replaces, &mut decision)?;
            self.weigh_query_echo(session, record, &mut decision)?;
        }
        let Decision { reason, action, score, threshold, .. } = &decision;
        if decision.flagged {
            tracing::warn!(?reason, ?action, score, threshold, "memory_anomaly_detected");
        } else {
            tracing::debug!(?reason, score, threshold, "memory_anomaly_evaluated");
        }
        Ok((decision, members))
    }

    /// The domain's newest unflagged notes. If they are too few the tenant's others follow, so
    /// that a new domain name is no way round the gate.
    fn references(
        &self,
        session: &mut Session,
        domain: &str,
        replaces: Option<i64>,
    ) -> Result<Vec<u64>> {
        let config = self.defense();
        // The spare ones stand in for any whose seal is broken.
        let limit = 2 * config.max_reference_notes;
        let mut newest = |scope| -> Result<Vec<i64>> {
            let filter = Filter { scope, flagged: Some(false), ..Filter::kind(Kind::Note) };
            let revisions = session.revisions(self.tenant(), filter, limit)?;
            Ok(revisions.into_iter().filter(|&revision| Some(revision) != replaces).collect())
        };
        let mut references = newest(Some(domain))?;
        if references.len() < config.min_calibration_notes.max(2) {
            let mut others = newest(None)?;
            others.retain(|revision| !references.contains(revision));
            references.append(&mut others);
        }
        Ok(references.into_iter().map(i64::cast_unsigned).collect())
    }
}
