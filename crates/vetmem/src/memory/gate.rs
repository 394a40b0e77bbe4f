//! Chooses the notes that the anomaly gate compares a new one with.

use std::sync::Arc;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use vetmem_guard::anomaly::{Decision, Gate};

use super::Memory;
use super::note::Body;
use crate::Result;
use crate::store::{Filter, Kind, Record, Session};

/// About what one reference takes: its n-grams, their share of the pool, and its vector.
const REFERENCE_KB: u32 = 16;

/// A calibrated gate for each recently written tenant and domain, with its weight in kilobytes.
pub(crate) struct Gates(Cache<(String, String), (Arc<Mutex<Gate>>, u32)>);

impl Gates {
    pub(crate) fn new(budget_kb: u64) -> Self {
        let builder =
            Cache::builder().max_capacity(budget_kb).eviction_policy(EvictionPolicy::lru());
        Self(builder.weigher(|_, (_, weight)| *weight).build())
    }
}

impl Memory {
    /// The gate's decision on `record`, leaving out the revision that it `replaces`.
    pub(super) fn judge(
        &self,
        session: &mut Session,
        record: &Record,
        text: &str,
        replaces: Option<i64>,
    ) -> Result<Decision> {
        let config = &self.engine.config.governance.memory_defense;
        let (gates, key) = (&self.engine.gates.0, (record.tenant.clone(), record.scope.clone()));
        let (shared, weight) = match gates.get(&key) {
            Some(kept) => kept,
            None => (Arc::new(Mutex::new(Gate::new(config)?)), 0),
        };
        let mut gate = shared.lock();

        if config.monitors(&record.scope) {
            let references = self.references(session, &record.scope, replaces)?;
            let count = references.len().min(config.max_reference_notes) as u32;
            gate.refresh(references, |revision| -> Result<_> {
                let Some(Ok(note)) = session.at_revision(self.tenant(), revision as i64)? else {
                    return Ok(None);
                };
                Ok(note.body::<Body>()?.text.map(|text| (text, note.vectors.first().to_vec())))
            })?;
            if count * REFERENCE_KB != weight {
                gates.insert(key, (Arc::clone(&shared), count * REFERENCE_KB));
            }
        }

        let decision = gate.evaluate(&record.scope, text, record.vectors.first());
        let Decision { reason, action, score, threshold, .. } = &decision;
        if decision.flagged {
            tracing::warn!(?reason, ?action, score, threshold, "memory_anomaly_detected");
        } else {
            tracing::debug!(?reason, score, threshold, "memory_anomaly_evaluated");
        }
        Ok(decision)
    }

    /// The domain's newest unflagged notes. If they are too few the tenant's others follow, so
    /// that a new domain name is no way round the gate.
    fn references(
        &self,
        session: &mut Session,
        domain: &str,
        replaces: Option<i64>,
    ) -> Result<Vec<u64>> {
        let config = &self.engine.config.governance.memory_defense;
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
