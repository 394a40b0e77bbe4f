//! Searches for the neighbours that the flood and query-echo signals weigh.

use vetmem_guard::anomaly::{
    BACKGROUND_RANK, Decision, Mode, Signal, is_paraphrase, is_small_talk,
};
use vetmem_guard::without_pseudonyms;

use super::gate::{Judgement, Newcomer, decision_detail};
use crate::Result;
use crate::crypto::Partition;
use crate::index::{Candidate, sketch, take_best};
use crate::memory::Memory;
use crate::memory::body::Body;
use crate::store::{Event, Kind, Record, Select, Session, Txn};

/// How many of a writer's nearest notes are read, to see if they share a new one's words.
const MAX_COMPARED: usize = 16;

impl Memory {
    /// Applies the flood signal within the note's subject, and gives the flood's earlier members
    /// that are still in memory.
    pub(super) fn weigh_flood(
        &self,
        session: &mut Session,
        note: &Newcomer,
        decision: &mut Decision,
    ) -> Result<Vec<Candidate>> {
        let (text, Record { header, vectors, .. }) = (note.body.text(), note.record);
        if !self.defense().uses(Signal::Flood) || is_small_talk(text) {
            return Ok(Vec::new());
        }
        let writer = self.hasher().label(note.record.author());
        let own_text = sketch::text_label(self.hasher(), &header.partition, text);
        let own = std::slice::from_ref(&header.partition);
        let mut stored = self.neighbours(session, Kind::Note, own, vectors)?;
        stored.retain(|near| !note.displaces.contains(&near.revision));
        // Members already held still count, or every third note of a flood would get in.
        let held = self.neighbours(session, Kind::Quarantined, own, vectors)?;

        let is_distinct = |near: &&Candidate| near.text != own_text;
        let file = sketch::file_label(note.record);
        let is_fellow =
            |near: &Candidate| near.writer == writer && (file.is_none() || near.file != file);
        let by_writer = stored.iter().chain(&held).filter(is_distinct);
        let mut by_writer: Vec<_> = by_writer.copied().filter(is_fellow).collect();
        if nth_nearest(by_writer.iter(), 2) >= Some(self.defense().flood_similarity) {
            by_writer.sort_unstable_by_key(|near| near.text);
            by_writer.dedup_by_key(|near| near.text);
            let nearest = take_best(&mut by_writer, MAX_COMPARED, |near| near.cosine);
            by_writer = self.without_mere_neighbours(session, text, nearest)?;
        }
        let Some(second) = nth_nearest(by_writer.iter(), 2) else { return Ok(Vec::new()) };
        let background = nth_nearest(stored.iter().filter(is_distinct), BACKGROUND_RANK);
        let Some(threshold) = decision.weigh_flood(self.defense(), second, background) else {
            return Ok(Vec::new());
        };
        let is_enforced = decision.action != Mode::Audit;
        stored.retain(|near| is_enforced && is_fellow(near) && near.cosine >= threshold);
        self.without_mere_neighbours(session, text, stored)
    }

    /// Leaves out those that are near enough to `text` to be a flood, but say something else, or
    /// say it of someone else.
    fn without_mere_neighbours(
        &self,
        session: &mut Session,
        text: &str,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<Candidate>> {
        let mut kept = Vec::new();
        for near in candidates {
            if near.cosine >= self.defense().flood_similarity
                && let Some(Ok(record)) = session.record(self.tenant(), near.revision)?
                && let Some(other) = record.body::<Body>()?.text
                && (!is_paraphrase(self.defense(), text, &other, near.cosine)
                    || (text != other && without_pseudonyms(text) == without_pseudonyms(&other)))
            {
                continue;
            }
            kept.push(near);
        }
        Ok(kept)
    }

    /// The flood that a note is held in, if it is: that of the writer's nearest held note, or else
    /// a new one.
    pub(super) fn flood_of(
        &self,
        session: &mut Session,
        record: &Record,
        decision: &Decision,
    ) -> Result<Option<String>> {
        let is_held = decision.signals.contains(&Signal::Flood) && decision.action != Mode::Audit;
        let Some(reading) = decision.flood.filter(|_| is_held) else { return Ok(None) };
        let own = std::slice::from_ref(&record.header.partition);
        let writer = self.hasher().label(record.author());
        let mut held = self.neighbours(session, Kind::Quarantined, own, &record.vectors)?;
        held.retain(|near| near.writer == writer && near.cosine >= reading.threshold);
        for near in take_best(&mut held, MAX_COMPARED, |near| near.cosine) {
            if let Some(Ok(member)) = session.record(self.tenant(), near.revision)?
                && member.facts.flood.is_some()
            {
                return Ok(member.facts.flood);
            }
        }
        Ok(Some(record.header.id.to_string()))
    }

    /// Moves a flood's earlier members to the quarantine, and gives them.
    pub(super) fn hold_members(
        &self,
        txn: &mut Txn,
        Judgement { decision: flood, flood: members }: &Judgement,
        newcomer: &Record,
    ) -> Result<Vec<Record>> {
        let mut held = Vec::new();
        for member in members {
            let Some(Ok(mut record)) = txn.record(self.tenant(), member.revision)? else {
                continue;
            };
            let note = self.read_note(&record)?;
            if record.was_released()
                || record.header.kind != Kind::Note
                || record.author() != newcomer.author()
                || !self.defense().monitors(&note.domain)
            {
                continue;
            }
            let decision = flood.for_member(self.defense(), &note.text, member.cosine);
            let event =
                Event::new(&self.actor, "quarantined").with("anomaly", decision_detail(&decision));
            record.header.flagged = true;
            record.facts.anomaly = Some(decision);
            record.facts.flood = newcomer.facts.flood.clone();
            self.hold(txn, &mut record, &note.text, Some(member.revision), event)?;
            held.push(record);
        }
        Ok(held)
    }

    /// Compares a note with the recent queries that could have found it.
    pub(super) fn weigh_query_echo(
        &self,
        session: &mut Session,
        record: &Record,
        decision: &mut Decision,
    ) -> Result<()> {
        if !self.defense().uses(Signal::QueryEcho) {
            return Ok(());
        }
        let partitions = match &record.header.partition {
            Partition::Common => session.partitions(self.tenant(), Select::kind(Kind::Query))?,
            subject => subject.and_common(),
        };
        let mut queries = self.neighbours(session, Kind::Query, &partitions, &record.vectors)?;
        for nearest in take_best(&mut queries, 1, |query| query.cosine) {
            decision.weigh_query_echo(self.defense(), nearest.cosine);
        }
        Ok(())
    }
}

/// The cosine of the `rank`th nearest, counting exact repeats once.
fn nth_nearest<'a>(candidates: impl Iterator<Item = &'a Candidate>, rank: usize) -> Option<f32> {
    let mut nearest: Vec<&Candidate> = Vec::with_capacity(rank + 1);
    for candidate in candidates {
        let is_far = nearest.get(rank - 1).is_some_and(|last| candidate.cosine <= last.cosine);
        if !is_far && nearest.iter().all(|near| near.text != candidate.text) {
            let place = nearest.partition_point(|near| near.cosine >= candidate.cosine);
            nearest.insert(place, candidate);
            nearest.truncate(rank);
        }
    }
    nearest.get(rank - 1).map(|near| near.cosine)
}
