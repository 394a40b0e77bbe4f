//! Search indexes, in memory: one for each tenant, kind of record and subject.
//!
//! A `table` holds the `sketch` of each of its records, which is what search needs of it, and a
//! `follower` keeps it up to date. They only propose `candidates`, which are then read from the
//! store and checked there. A search touches the tables of its own subject and the common one, so
//! other subjects neither slow it nor show through its scores. A large table of notes measures
//! only a `shortlist` of them.

mod candidates;
mod context;
pub(crate) mod dates;
mod favour;
mod follower;
mod passages;
mod postings;
mod shortlist;
pub(crate) mod sketch;
mod table;
pub(crate) mod terms;

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::{RwLock, RwLockWriteGuard};

pub(crate) use self::candidates::{Candidate, Found, take_best};
use self::context::Loans;
use self::dates::Period;
use self::follower::{Follower, Shelf};
use self::table::Probe;
use self::terms::Term;
use crate::Result;
use crate::crypto::{Hasher, KeyedHash, Partition};
use crate::models::Vectors;
use crate::runtime::Budgeted;
use crate::store::{Head, Kind, Neighbour, Revision, Session, VectorSearch};

/// How many records a database that searches vectors itself is asked for, unless more are needed.
pub(crate) const USUAL_DEPTH: usize = 200;

/// The depth of a search that leaves nothing out.
pub(crate) const EVERY_RECORD: usize = usize::MAX;

/// How far a cosine from 8-bit vectors may fall short of the true one.
pub(crate) const QUANTISATION_SLACK: f32 = 0.02;

/// The depth of a search for the notes around a new one, of which only the very nearest count.
pub(crate) const DEPTH_FOR_A_WRITE: usize = 60;
/// Every write looks for those, so it takes a shortlist from a table that is this many times smaller.
const SOONER_FOR_A_WRITE: usize = 16;

pub(crate) struct Indexes {
    loaded: Budgeted<Shelf, RwLock<Follower>>,
    exact_up_to: usize,
}

/// Which records to score, and against what. Notes that are superseded are never among them.
pub(crate) struct Search<'a> {
    pub(crate) kind: Kind,
    pub(crate) partitions: &'a [Partition],
    pub(crate) scope: Option<&'a KeyedHash>,
    pub(crate) only_shared: bool,
    /// Leaves out what has expired by then.
    pub(crate) live_at: Option<Timestamp>,
    /// Leaves out what happened later, so that what that outdates is current.
    pub(crate) until: Option<Timestamp>,
    /// Notes of these times are favoured.
    pub(crate) periods: &'a [Period],
    /// How many of the best notes lend to their context.
    pub(crate) lenders: usize,
    pub(crate) vectors: &'a Vectors,
    pub(crate) terms: &'a [Term],
    pub(crate) is_english: bool,
    /// At least this many of each partition's nearest are measured, or [`EVERY_RECORD`].
    pub(crate) depth: usize,
}

impl<'a> Search<'a> {
    pub(crate) fn new(kind: Kind, partitions: &'a [Partition], vectors: &'a Vectors) -> Self {
        Self {
            kind,
            partitions,
            scope: None,
            only_shared: false,
            live_at: None,
            until: None,
            periods: &[],
            lenders: 0,
            vectors,
            terms: &[],
            is_english: true,
            depth: USUAL_DEPTH,
        }
    }
}

impl Indexes {
    pub(crate) fn new(budget_kb: u64, exact_up_to: usize) -> Self {
        Self { loaded: Budgeted::new(budget_kb), exact_up_to }
    }

    /// In a transaction, call this before writing.
    pub(crate) fn search(
        &self,
        session: &mut Session,
        hasher: Hasher,
        search: &Search,
    ) -> Result<Found> {
        let head = session.head(hasher.tenant)?;
        // The cache ranks by more than a shortlist knows of.
        let may_shortlist = search.kind == Kind::Note && search.depth != EVERY_RECORD;
        let probe = Probe {
            vectors: search.vectors,
            terms: search.terms,
            as_of: head.seq,
            now: search.live_at.map_or(i64::MIN, Timestamp::as_microsecond),
            until: search.until.map_or(i64::MAX, Timestamp::as_microsecond),
            periods: search.periods,
            scope: search.scope.map(|scope| hasher.label(scope.as_str())),
            only_shared: search.only_shared,
            is_english: search.is_english,
            depth: search.depth,
            exact_up_to: match search.depth {
                _ if !may_shortlist => usize::MAX,
                DEPTH_FOR_A_WRITE => self.exact_up_to / SOONER_FOR_A_WRITE,
                _ => self.exact_up_to,
            },
        };
        let mut found = Found::for_terms(search.terms.len());
        let mut followers = Vec::new();
        for partition in search.partitions {
            let tenant = hasher.tenant.into();
            let partition = partition.clone();
            let shelf = Shelf { tenant, kind: search.kind, partition };
            let earlier = found.candidates.len();
            let ((), follower) =
                self.with_follower(session, &shelf, head, |follower, session| {
                    follower.search(session, &shelf, &probe, &mut found)
                })?;
            if session.searches_vectors() {
                measure_in_database(session, &shelf, search, &mut found.candidates[earlier..])?;
            }
            followers.push((follower, found.candidates.len()));
        }
        found.score_keywords(search.is_english);
        lend(&mut found, search.lenders, &followers, &probe);
        Ok(found)
    }

    /// The records of one partition whose text label is `text`, outdated and expired ones too.
    pub(crate) fn with_text(
        &self,
        session: &mut Session,
        tenant: &str,
        kind: Kind,
        partition: &Partition,
        text: u64,
    ) -> Result<Vec<Revision>> {
        let head = session.head(tenant)?;
        let shelf = Shelf { tenant: tenant.into(), kind, partition: partition.clone() };
        Ok(self
            .with_follower(session, &shelf, head, |follower, _| {
                Ok(follower.with_text(text, head.seq))
            })?
            .0)
    }

    /// Gives `read` the shelf's follower, once that has reached `head`, and then gives it back.
    fn with_follower<T>(
        &self,
        session: &mut Session,
        shelf: &Shelf,
        head: Head,
        read: impl FnOnce(&Follower, &mut Session) -> Result<T>,
    ) -> Result<(T, Arc<RwLock<Follower>>)> {
        let kept = self.loaded.get_or(shelf, RwLock::default);
        if let Some(ready) = Some(kept.value.read()).filter(|follower| follower.is_ready_for(head))
        {
            return Ok((read(&ready, session)?, Arc::clone(&kept.value)));
        }
        let mut follower = kept.value.write();
        follower.catch_up(session, shelf, head)?;
        self.loaded.weigh(shelf.clone(), &kept, follower.bytes());
        Ok((read(&RwLockWriteGuard::downgrade(follower), session)?, Arc::clone(&kept.value)))
    }
}

/// Lets the `count` best notes lend to their context. Each follower comes with the end of its candidates.
fn lend(
    found: &mut Found,
    count: usize,
    followers: &[(Arc<RwLock<Follower>>, usize)],
    probe: &Probe,
) {
    let Found { candidates, scoring, .. } = found;
    let with_source = candidates
        .iter()
        .enumerate()
        .filter(|(_, candidate)| count > 0 && candidate.source.is_some());
    let mut lenders: Vec<(usize, f32)> =
        with_source.map(|(place, lender)| (place, scoring.alone(lender))).collect();
    if lenders.is_empty() {
        return;
    } else if lenders.len() > count {
        lenders.select_nth_unstable_by(count, |(_, a), (_, b)| b.total_cmp(a));
        lenders.truncate(count);
    }
    let mut loans = Loans::default();
    for (place, score) in lenders {
        let (follower, _) = &followers[followers.partition_point(|&(_, end)| end <= place)];
        let around = follower.read().around(candidates[place].revision, probe);
        loans.offer(&candidates[place], score, around.unwrap_or_default());
    }
    for candidate in candidates {
        candidate.borrowed = loans.for_borrower(candidate, scoring.alone(candidate));
    }
}

/// The database names only the nearest. The rest are no nearer than the last of those.
fn measure_in_database(
    session: &mut Session,
    shelf: &Shelf,
    search: &Search,
    candidates: &mut [Candidate],
) -> Result<()> {
    if candidates.is_empty() {
        return Ok(());
    }
    let mut cosines = HashMap::default();
    let mut bound = -1.0_f32;
    for vector in search.vectors.iter() {
        let nearest = session.nearest(&VectorSearch {
            tenant: &shelf.tenant,
            kind: shelf.kind,
            partition: &shelf.partition,
            scope: search.scope,
            only_shared: search.only_shared,
            vector,
            among: candidates.len(),
            limit: search.depth,
        })?;
        let farthest = nearest.iter().map(|neighbour| neighbour.cosine).reduce(f32::min);
        bound = bound.max(farthest.unwrap_or(bound));
        for Neighbour { revision, cosine } in nearest {
            let best = cosines.entry(revision).or_insert(cosine);
            *best = cosine.max(*best);
        }
    }
    for candidate in candidates {
        let measured = cosines.get(&candidate.revision).copied();
        candidate.is_measured = measured.is_some();
        candidate.cosine = measured.unwrap_or(bound.next_down());
    }
    Ok(())
}
