//! Search indexes, in memory, one for each tenant and kind of record.
//!
//! They are only a guide: whatever they turn up is read from the store and checked there. Word
//! statistics are per tenant too, so one tenant's notes cannot move, or show through, another's
//! scores.

mod postings;
mod sketch;
mod table;
pub(crate) mod terms;

use parking_lot::{RwLock, RwLockWriteGuard};

pub(crate) use self::sketch::Hasher;
use self::sketch::Labels;
use self::table::Table;
pub(crate) use self::table::{Candidate, take_best};
use self::terms::Term;
use crate::Result;
use crate::budget::Budgeted;
use crate::embed::Vectors;
use crate::store::{Kind, Session, Within};

pub(crate) struct Indexes {
    loaded: Budgeted<(String, Kind), RwLock<Index>>,
}

#[derive(Default)]
struct Index {
    /// The last audit event that the table reflects.
    seen: i64,
    table: Table,
}

impl Indexes {
    pub(crate) fn new(budget_kb: u64) -> Self {
        Self { loaded: Budgeted::new(budget_kb) }
    }

    /// Scores each of the tenant's records `within` against a text's vectors and terms.
    pub(crate) fn search(
        &self,
        session: &mut Session,
        hasher: Hasher,
        within: Within,
        vectors: &Vectors,
        terms: &[Term],
    ) -> Result<Vec<Candidate>> {
        let scope = within.scope.map(|scope| hasher.label(scope));
        let wanted = |labels: &Labels| {
            scope.is_none_or(|it| it == labels.scope) && (labels.shared || !within.only_shared)
        };
        let mut candidates = self.with(session, (hasher.tenant, within.kind), |table| {
            table.search(vectors, terms, wanted)
        })?;
        if !session.searches_vectors() {
            return Ok(candidates);
        }
        // The database names only the nearest. The rest are no nearer than the last of those.
        let mut bound = -1.0_f32;
        candidates.iter_mut().for_each(|candidate| candidate.is_measured = false);
        for vector in vectors.iter() {
            let nearest = session.nearest(hasher.tenant, within, vector, candidates.len())?;
            bound = nearest
                .iter()
                .map(|&(_, cosine)| cosine)
                .reduce(f32::min)
                .map_or(bound, |it| bound.max(it));
            for (revision, cosine) in nearest {
                if let Ok(at) = candidates.binary_search_by_key(&revision, |it| it.revision) {
                    (candidates[at].cosine, candidates[at].is_measured) =
                        (candidates[at].cosine.max(cosine), true);
                }
            }
        }
        candidates
            .iter_mut()
            .filter(|it| !it.is_measured)
            .for_each(|it| it.cosine = bound.next_down());
        Ok(candidates)
    }

    /// Runs `search` on the tenant's index, after bringing it up to date. In a transaction, call
    /// this before writing, so that the index never learns what may yet be rolled back.
    fn with<T>(
        &self,
        session: &mut Session,
        (tenant, kind): (&str, Kind),
        search: impl FnOnce(&Table) -> T,
    ) -> Result<T> {
        let key = (tenant.to_owned(), kind);
        let kept = self.loaded.get_or(&key, RwLock::default);
        let head = session.head(tenant)?.0;
        let is_ready = |index: &Index| index.seen == head && index.table.postings.is_filed();
        if let Some(current) = Some(kept.value.read()).filter(|index| is_ready(index)) {
            return Ok(search(&current.table));
        }

        let mut index = kept.value.write();
        index.table.postings.file();
        if let Err(error) = index.catch_up(session, (tenant, kind)) {
            *index = Index::default();
            return Err(error);
        }
        self.loaded.weigh(key, &kept, index.table.bytes());
        Ok(search(&RwLockWriteGuard::downgrade(index).table))
    }
}

impl Index {
    fn catch_up(&mut self, session: &mut Session, (tenant, kind): (&str, Kind)) -> Result<()> {
        let head = session.head(tenant)?.0;
        if self.seen > 0 {
            let retired = session.retired(tenant, (self.seen, head))?;
            retired.into_iter().for_each(|revision| self.table.retire(revision));
        }
        // A head that went backwards is a restored backup.
        if head < self.seen || self.table.is_stale() {
            *self = Self::default();
        }
        let keep_vectors = !session.searches_vectors();
        let add = |revision, sketch: &[u8]| self.table.add(revision, sketch, keep_vectors);
        session.sketches((tenant, kind), (self.seen, head), add)?;
        self.seen = head;
        Ok(())
    }
}
