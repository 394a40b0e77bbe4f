//! Searches for the neighbours that the flood and query-echo signals weigh.

use serde_json::json;
use vetmem_guard::anomaly::{
    BACKGROUND_RANK, Decision, DefenseConfig, Mode, Signal, is_small_talk,
};

use super::remember::decision_detail;
use super::{Memory, Note};
use crate::Result;
use crate::embed::Embedded;
use crate::index::{Candidate, take_best};
use crate::store::{Event, Filter, Kind, Record, Session, Txn, Within};

/// How many of a tenant's latest queries are kept, as vectors.
const RECENT_QUERIES: usize = 256;

impl Memory {
    pub(super) fn defense(&self) -> &DefenseConfig {
        &self.engine.config.governance.memory_defense
    }

    /// Applies the flood signal, and gives the flood's earlier members that are still in memory.
    pub(super) fn weigh_flood(
        &self,
        session: &mut Session,
        (record, text): (&Record, &str),
        replaces: Option<i64>,
        decision: &mut Decision,
    ) -> Result<Vec<Candidate>> {
        if !self.defense().uses(Signal::Flood) || is_small_talk(text) {
            return Ok(Vec::new());
        }
        let [writer, own_text] = [&record.writer, text].map(|value| self.hasher().label(value));
        let mut stored = self.neighbours(session, Kind::Note, record)?;
        stored.retain(|it| Some(it.revision) != replaces);
        // Members already held still count, or every third note of a flood would get in.
        let held = self.neighbours(session, Kind::Quarantined, record)?;

        let is_distinct = |it: &&Candidate| it.text != own_text;
        let by_writer =
            stored.iter().chain(&held).filter(is_distinct).filter(|it| it.writer == writer);
        let Some(second) = nth_nearest(by_writer, 2) else { return Ok(Vec::new()) };
        let background = nth_nearest(stored.iter().filter(is_distinct), BACKGROUND_RANK);
        let Some(threshold) = decision.weigh_flood(self.defense(), second, background) else {
            return Ok(Vec::new());
        };
        stored.retain(|it| it.writer == writer && it.cosine >= threshold);
        Ok(stored)
    }

    /// Moves a flood's earlier members to the quarantine, and gives their ids.
    pub(super) fn hold_members(
        &self,
        txn: &mut Txn,
        members: &[Candidate],
        flood: &Decision,
    ) -> Result<Vec<String>> {
        let mut held = Vec::new();
        for member in members {
            let Some(Ok(mut record)) = txn.at_revision(self.tenant(), member.revision)? else {
                continue;
            };
            let note = Note::from_record(&record)?;
            let was_released = note.anomaly.is_some_and(|earlier| earlier.action != Mode::Audit);
            if was_released
                || record.writer != self.actor.writer()
                || !self.defense().monitors(&record.scope)
            {
                continue;
            }
            let decision = flood.for_member(self.defense(), &note.text, member.cosine);
            (record.flagged, record.decision) = (true, json!(decision).to_string());
            let event =
                Event::new(&self.actor, "quarantined").with("anomaly", decision_detail(&decision));
            self.hold(txn, &mut record, Some(member.revision), event)?;
            held.push(record.id);
        }
        Ok(held)
    }

    pub(super) fn weigh_query_echo(
        &self,
        session: &mut Session,
        record: &Record,
        decision: &mut Decision,
    ) -> Result<()> {
        if self.defense().uses(Signal::QueryEcho) {
            let mut queries = self.neighbours(session, Kind::Query, record)?;
            for nearest in take_best(&mut queries, 1, |it| it.cosine) {
                decision.weigh_query_echo(self.defense(), nearest.cosine);
            }
        }
        Ok(())
    }

    /// Keeps a query's vector, if the query-echo signal is in use.
    pub(super) fn note_query(&self, query: &Embedded) -> Result<()> {
        if !self.defense().uses(Signal::QueryEcho) {
            return Ok(());
        }
        let mut record = Record::new(&self.actor, Kind::Query, &())?;
        record.vectors = query.vectors.clone();
        record.sketch = self.hasher().sketch(&record, "", &[]);
        self.engine.store.write(self.tenant(), |txn| {
            txn.claim_model(&query.model)?;
            let kept = txn.revisions(self.tenant(), Filter::kind(Kind::Query), RECENT_QUERIES)?;
            let oldest = kept.get(RECENT_QUERIES - 1).copied();
            txn.put(&mut record, oldest, Event::new(&self.actor, "query_noted"))
        })
    }

    pub(super) fn neighbours(
        &self,
        session: &mut Session,
        kind: Kind,
        record: &Record,
    ) -> Result<Vec<Candidate>> {
        let mut near = self.engine.indexes.search(
            session,
            self.hasher(),
            Within::kind(kind),
            &record.vectors,
            &[],
        )?;
        near.retain(|candidate| candidate.is_measured);
        Ok(near)
    }
}

/// The cosine of the `rank`th nearest, counting exact repeats once.
fn nth_nearest<'a>(candidates: impl Iterator<Item = &'a Candidate>, rank: usize) -> Option<f32> {
    let mut nearest: Vec<&Candidate> = Vec::with_capacity(rank + 1);
    for candidate in candidates {
        let is_far = nearest.get(rank - 1).is_some_and(|last| candidate.cosine <= last.cosine);
        if !is_far && nearest.iter().all(|it| it.text != candidate.text) {
            nearest.insert(nearest.partition_point(|it| it.cosine >= candidate.cosine), candidate);
            nearest.truncate(rank);
        }
    }
    nearest.get(rank - 1).map(|it| it.cosine)
}
