//! Turns an index's candidates into hits. The index only proposes: whether a note is of the right
//! kind, subject and domain, is live and passes the filter is decided from its sealed record.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::filter::Filter;
use super::rivals::{MAX_COMPARED, Ranked};
use crate::crypto::{KeyedHash, Partition};
use crate::index::dates::Period;
use crate::index::terms::{self, Term};
use crate::index::{
    self, Candidate, DEPTH_FOR_A_WRITE, EVERY_RECORD, QUANTISATION_SLACK, USUAL_DEPTH, take_best,
};
use crate::memory::{Hit, Memory, Withheld};
use crate::models::Vectors;
use crate::store::{Checked, Kind, Record, ResultSize, Revision, Session, Stored};
use crate::{Error, Result};

/// How many times `k` candidates are read, to be scored again with their exact vectors.
const OVERSAMPLING: usize = 4;

/// How many of the best notes lend to their context, however few are asked for.
const MIN_LENDERS: usize = 40;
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

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ranking {
    /// Each note by its own meaning, as for those that are related to a new one.
    Alone,
    /// Notes borrow from their neighbours, and rewordings make room.
    InContext,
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
    /// Leaves out what happened later.
    pub(crate) as_of: Option<Timestamp>,
    /// The times that the query names.
    pub(crate) periods: &'a [Period],
    pub(crate) ranking: Ranking,
    pub(crate) with_copies: bool,
    pub(crate) except: Option<Revision>,
    pub(crate) k: usize,
    /// How many hits to find, which is `k` or more, for the caller to choose from.
    pub(crate) pool: usize,
    pub(crate) now: Timestamp,
    pub(crate) deadline: Deadline,
}

pub(crate) struct Results {
    /// Best first.
    pub(crate) hits: Vec<Ranked>,
    pub(crate) withheld: Vec<Withheld>,
    /// The text labels of the hits, so that copies are shown once.
    served: HashSet<u64>,
    /// Instead, for a hit that was redacted: that label, and what stands for the values.
    served_redacted: HashSet<(u64, String)>,
    read: HashSet<Revision>,
    room: ResultSize,
    is_from_shortlist: bool,
}

impl Search<'_> {
    fn covers(&self, record: &Record) -> bool {
        let header = &record.header;
        header.kind == Kind::Note
            && self.partitions.contains(&header.partition)
            && self.scope.is_none_or(|scope| header.scope.as_ref() == Some(scope))
            && !header.has_expired(self.now)
            && self.as_of.is_none_or(|as_of| record.at() <= as_of)
    }

    /// Whether no candidate that scores `next` or less could be among the results.
    fn is_settled(&self, hits: &[Ranked], next: f32) -> bool {
        let is_unbeaten = |one: &&Ranked| one.hit.score >= next;
        hits.len() >= self.pool
            && (hits.len() >= self.pool + MAX_COMPARED
                || hits.iter().filter(is_unbeaten).count() >= self.pool)
    }
}

impl Memory {
    pub(crate) fn search(&self, session: &mut Session, search: &Search) -> Result<Results> {
        let depth = match search.ranking {
            Ranking::Alone => DEPTH_FOR_A_WRITE,
            Ranking::InContext => USUAL_DEPTH.max(search.pool * OVERSAMPLING),
        };
        let results = self.search_to(session, search, depth)?;
        let may_have_missed = results.is_from_shortlist && results.hits.len() < search.k;
        if may_have_missed { self.search_to(session, search, EVERY_RECORD) } else { Ok(results) }
    }

    fn search_to(&self, session: &mut Session, search: &Search, depth: usize) -> Result<Results> {
        let mut results = Results {
            hits: Vec::new(),
            withheld: Vec::new(),
            served: HashSet::default(),
            served_redacted: HashSet::default(),
            read: search.except.into_iter().collect(),
            room: ResultSize::of(&self.actor),
            is_from_shortlist: false,
        };
        let mut batch_size = search.pool * OVERSAMPLING;
        let found = self.propose(session, search, depth, &mut results)?;
        let index::Found { mut candidates, scoring, is_shortlist, .. } = found;
        results.is_from_shortlist = is_shortlist;
        let score = |candidate: &Candidate| scoring.score(candidate);
        // Copies, withheld notes and those that fail the filter take no place, so there may have
        // to be more rounds.
        while !candidates.is_empty() {
            let mut batch = take_best(&mut candidates, batch_size, score);
            self.measure_exactly(session, &mut batch, search.vectors.first())?;
            let mut is_settled = false;
            let batch = take_best(&mut batch, batch_size, score);
            // The first are needed whatever they hold, and each query to a server takes a round trip.
            let first: Vec<Revision> =
                batch.iter().take(search.pool).map(|candidate| candidate.revision).collect();
            let mut read_ahead = session.small_records(self.tenant(), &first)?;
            for candidate in batch {
                search.deadline.check()?;
                is_settled = search.is_settled(&results.hits, score(&candidate));
                if is_settled {
                    break;
                } else if results.served.contains(&candidate.text) {
                    continue;
                }
                results.read.insert(candidate.revision);
                let row = match read_ahead.remove(&candidate.revision) {
                    None => session.record(self.tenant(), candidate.revision)?,
                    row => row,
                };
                if let Some(row) = row {
                    self.consider(search, candidate, row, score(&candidate), &mut results)?;
                }
            }
            // Its later places are the least sure, so a shortlist serves only for a few rounds.
            let is_spent = is_shortlist && batch_size > USUAL_DEPTH;
            if is_settled || is_spent {
                break;
            }
            if candidates.iter().any(|candidate| !candidate.is_measured) {
                candidates = self.propose(session, search, EVERY_RECORD, &mut results)?.candidates;
            }
            candidates.retain(|candidate| !results.served.contains(&candidate.text));
            batch_size *= 2;
        }
        results.hits.sort_by(|a, b| b.hit.score.total_cmp(&a.hit.score));
        results.hits.truncate(search.pool);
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
            until: search.as_of,
            periods: search.periods,
            lenders: if search.ranking == Ranking::InContext {
                MIN_LENDERS.max(search.pool * OVERSAMPLING)
            } else {
                0
            },
            terms: search.terms,
            is_english: search.text.is_ascii() || terms::is_english(search.text),
            depth,
            ..index::Search::new(Kind::Note, search.partitions, search.vectors)
        };
        let mut found = self.engine.indexes.search(session, self.hasher(), &wanted)?;
        for &revision in found.broken.iter().take(MAX_BROKEN) {
            if results.read.insert(revision)
                && let Some(row) = session.record(self.tenant(), revision)?
                && row.as_ref().ok().is_none_or(|record| search.covers(record))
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
        search: &Search,
        candidate: Candidate,
        row: Checked,
        score: f32,
        results: &mut Results,
    ) -> Result<()> {
        let vector = search.vectors.first();
        if let Ok(record) = &row
            && !(search.covers(record) && record.vectors.nearest(vector) >= search.min_similarity)
        {
            return Ok(());
        }
        let is_among_the_first = results.hits.len() < search.k;
        let presented = self.present_if(&row, search.filter)?;
        match (presented, row) {
            (Some(Ok(note)), Ok(record)) => {
                let is_new = match self.redacted_values(&record, &note.text) {
                    _ if search.with_copies => true,
                    None => results.served.insert(candidate.text),
                    Some(values) => results.served_redacted.insert((candidate.text, values.into())),
                };
                if !is_new {
                    return Ok(());
                }
                if is_among_the_first {
                    results.room.require(&record, "ask for a smaller k")?;
                }
                let hit = Hit { score, ..Hit::new(note, &record, search.text, vector) };
                let mut ranked = Ranked { hit, record };
                if search.ranking == Ranking::InContext && !search.with_copies {
                    ranked.make_room(&results.hits);
                }
                results.hits.push(ranked);
            }
            (outcome, _) => results
                .withheld
                .extend(outcome.and_then(Result::err).filter(|_| is_among_the_first)),
        }
        Ok(())
    }
}
