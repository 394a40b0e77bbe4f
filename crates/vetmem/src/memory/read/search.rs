//! Turns an index's candidates into hits. The index only proposes: whether a note is of the right
//! kind, subject and domain, is live and passes the filter is decided from its sealed record.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::filter::Filter;
use crate::crypto::{KeyedHash, Partition};
use crate::index::terms::{self, Term};
use crate::index::{self, Candidate, EVERY_RECORD, QUANTISATION_SLACK, USUAL_DEPTH, take_best};
use crate::memory::{Hit, Memory, Withheld};
use crate::models::Vectors;
use crate::store::{Header, Kind, RecordId, ResultSize, Revision, Session, Stored};
use crate::{Error, Result};

/// How many times `k` candidates are read, to be scored again with their exact vectors.
const OVERSAMPLING: usize = 4;

/// The most notes with a broken sketch that one search reports.
const MAX_BROKEN: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) started: Instant,
    /// Zero is none.
    pub(crate) limit: Duration,
}

impl Deadline {
    pub(crate) fn none() -> Self {
        Self { started: Instant::now(), limit: Duration::ZERO }
    }

    pub(crate) fn check(self) -> Result<()> {
        let passed = !self.limit.is_zero() && self.started.elapsed() > self.limit;
        if passed { Err(Error::Timeout(self.limit)) } else { Ok(()) }
    }
}

pub(crate) struct Search<'a> {
    pub(crate) text: &'a str,
    /// Of one passage.
    pub(crate) vectors: &'a Vectors,
    pub(crate) terms: &'a [Term],
    pub(crate) partitions: &'a [Partition],
    pub(crate) scope: Option<&'a KeyedHash>,
    pub(crate) filter: &'a Filter,
    pub(crate) min_similarity: f32,
    pub(crate) reveal: bool,
    pub(crate) with_copies: bool,
    pub(crate) except: Option<Revision>,
    pub(crate) k: usize,
    pub(crate) now: Timestamp,
    pub(crate) deadline: Deadline,
}

pub(crate) struct Results {
    /// Best first.
    pub(crate) hits: Vec<Hit>,
    pub(crate) withheld: Vec<Withheld>,
    /// The hits in which originals were put back.
    pub(crate) revealed: Vec<RecordId>,
    /// The text labels of the hits, so that copies are shown once.
    served: HashSet<u64>,
    /// Instead, for a hit that was redacted: that label, and what stands for the values.
    served_redacted: HashSet<(u64, String)>,
    read: HashSet<Revision>,
    room: ResultSize,
    is_from_shortlist: bool,
}

impl Search<'_> {
    fn covers(&self, header: &Header) -> bool {
        header.kind == Kind::Note
            && self.partitions.contains(&header.partition)
            && self.scope.is_none_or(|scope| header.scope.as_ref() == Some(scope))
            && !header.has_expired(self.now)
    }
}

impl Memory {
    pub(crate) fn search(&self, session: &mut Session, search: &Search) -> Result<Results> {
        let depth = USUAL_DEPTH.max(search.k * OVERSAMPLING);
        let results = self.search_to(session, search, depth)?;
        let may_have_missed = results.is_from_shortlist && results.hits.len() < search.k;
        if may_have_missed { self.search_to(session, search, EVERY_RECORD) } else { Ok(results) }
    }

    fn search_to(&self, session: &mut Session, search: &Search, depth: usize) -> Result<Results> {
        let mut results = Results {
            hits: Vec::new(),
            withheld: Vec::new(),
            revealed: Vec::new(),
            served: HashSet::default(),
            served_redacted: HashSet::default(),
            read: search.except.into_iter().collect(),
            room: ResultSize::of(&self.actor),
            is_from_shortlist: false,
        };
        let mut batch_size = search.k * OVERSAMPLING;
        let found = self.propose(session, search, depth, &mut results)?;
        let index::Found { mut candidates, keyword_weight: weight, is_shortlist, .. } = found;
        results.is_from_shortlist = is_shortlist;
        let best_bm25 = candidates.iter().map(|found| found.bm25).fold(f32::MIN_POSITIVE, f32::max);
        let score = |candidate: &Candidate| {
            (1.0 - weight) * candidate.cosine + weight * candidate.bm25 / best_bm25
        };

        // Copies, withheld notes and those that fail the filter take no place, so there may have
        // to be more rounds.
        while !candidates.is_empty() {
            let mut batch = take_best(&mut candidates, batch_size, score);
            self.measure_exactly(session, &mut batch, search.vectors.first())?;
            for candidate in take_best(&mut batch, batch_size, score) {
                search.deadline.check()?;
                if results.hits.len() < search.k && !results.served.contains(&candidate.text) {
                    self.consider(session, search, candidate, score(&candidate), &mut results)?;
                }
            }
            // Its later places are the least sure, so a shortlist serves only for a few rounds.
            let is_spent = is_shortlist && batch_size > USUAL_DEPTH;
            if results.hits.len() == search.k || is_spent {
                break;
            }
            if candidates.iter().any(|candidate| !candidate.is_measured) {
                candidates = self.propose(session, search, EVERY_RECORD, &mut results)?.candidates;
            }
            candidates.retain(|candidate| !results.served.contains(&candidate.text));
            batch_size *= 2;
        }
        results.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(results)
    }

    /// The candidates that have not been read yet.
    fn propose(
        &self,
        session: &mut Session,
        search: &Search,
        depth: usize,
        results: &mut Results,
    ) -> Result<index::Found> {
        let wanted = index::Search {
            scope: search.scope,
            live_at: Some(search.now),
            terms: search.terms,
            is_english: search.text.is_ascii() || terms::is_english(search.text),
            depth,
            ..index::Search::new(Kind::Note, search.partitions, search.vectors)
        };
        let mut found = self.engine.indexes.search(session, self.hasher(), &wanted)?;
        for &revision in found.broken.iter().take(MAX_BROKEN) {
            if results.read.insert(revision)
                && let Some(row) = session.record(self.tenant(), revision)?
                && row.as_ref().ok().is_none_or(|record| search.covers(&record.header))
            {
                results.withheld.push(Withheld::bad_seal(row.id()));
            }
        }
        found.candidates.retain(|candidate| {
            candidate.cosine >= search.min_similarity - QUANTISATION_SLACK
                && !results.read.contains(&candidate.revision)
        });
        Ok(found)
    }

    fn measure_exactly(
        &self,
        session: &mut Session,
        batch: &mut [Candidate],
        vector: &[f32],
    ) -> Result<()> {
        let revisions: Vec<Revision> = batch.iter().map(|candidate| candidate.revision).collect();
        let mut cosines = HashMap::default();
        session.each_vectors(self.tenant(), &revisions, |revision, vectors| {
            cosines.insert(revision, vectors.nearest(vector));
        })?;
        for candidate in batch {
            candidate.cosine =
                cosines.get(&candidate.revision).copied().unwrap_or(candidate.cosine);
        }
        Ok(())
    }

    fn consider(
        &self,
        session: &mut Session,
        search: &Search,
        candidate: Candidate,
        score: f32,
        results: &mut Results,
    ) -> Result<()> {
        results.read.insert(candidate.revision);
        let Some(row) = session.record(self.tenant(), candidate.revision)? else { return Ok(()) };
        let vector = search.vectors.first();
        if let Ok(record) = &row
            && !(search.covers(&record.header)
                && record.vectors.nearest(vector) >= search.min_similarity)
        {
            return Ok(());
        }
        match (self.present_if(&row, search.filter)?, &row) {
            (Some(Ok(note)), Ok(record)) => {
                let is_new = match self.redacted_values(record, &note.text) {
                    _ if search.with_copies => true,
                    None => results.served.insert(candidate.text),
                    Some(values) => results.served_redacted.insert((candidate.text, values.into())),
                };
                if !is_new {
                    return Ok(());
                }
                results.room.require(&row, "ask for a smaller k")?;
                let mut hit = Hit { score, ..Hit::new(note, record, search.text, vector) };
                if search.reveal && self.reveal(record, &mut hit.note)? {
                    results.revealed.push(record.id().clone());
                }
                results.hits.push(hit);
            }
            (outcome, _) => results.withheld.extend(outcome.and_then(Result::err)),
        }
        Ok(())
    }
}
