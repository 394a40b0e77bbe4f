//! What a note gains from the notes around it. "Yes, last May" says nothing alone, so it borrows
//! from the question before it, from the turn after it, and from the best note of its source.
//!
//! Each lends a share of what it has more. So no note falls, and none passes one that lends to it.

use foldhash::HashMap;

use super::candidates::Candidate;
use crate::store::Revision;

const SHARE_OF_PREVIOUS: f32 = 0.35;
const SHARE_OF_NEXT: f32 = 0.16;
const SHARE_OF_BEST: f32 = 0.22;

/// The notes of each source in a table, in the order of `at` and then of writing.
#[derive(Default)]
pub(super) struct Threads(HashMap<u64, Vec<Link>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub(super) at: i64,
    pub(super) written: i64,
    pub(super) entry: u32,
}

impl Threads {
    pub(super) fn add(&mut self, source: u64, link: Link) {
        let thread = self.0.entry(source).or_default();
        thread.insert(thread.partition_point(|earlier| *earlier < link), link);
    }

    /// The nearest entries before and after `link` that are there.
    pub(super) fn around(
        &self,
        source: u64,
        link: Link,
        is_there: impl Fn(u32) -> bool,
    ) -> [Option<u32>; 2] {
        let thread = self.0.get(&source).map_or(&[][..], Vec::as_slice);
        let (before, after) = thread.split_at(thread.partition_point(|earlier| *earlier < link));
        let before = before.iter().rev().map(|link| link.entry).find(|&entry| is_there(entry));
        [before, after.iter().skip(1).map(|link| link.entry).find(|&entry| is_there(entry))]
    }

    /// Roughly the memory that they take, with so many entries in all.
    pub(super) fn bytes(&self, entries: usize) -> usize {
        self.0.capacity() * 128 + if self.0.is_empty() { 0 } else { entries * size_of::<Link>() }
    }
}

/// What the best notes of a search have to lend.
#[derive(Default)]
pub(super) struct Loans {
    best_by_source: HashMap<u64, f32>,
    /// The scores of a note's previous note and of its next.
    by_borrower: HashMap<Revision, [f32; 2]>,
}

impl Loans {
    pub(super) fn offer(
        &mut self,
        lender: &Candidate,
        score: f32,
        [previous, next]: [Option<Revision>; 2],
    ) {
        let Some(source) = lender.source else { return };
        let best = self.best_by_source.entry(source.get()).or_insert(score);
        *best = best.max(score);
        for (borrower, side) in [(next, 0), (previous, 1)] {
            if let Some(borrower) = borrower {
                self.by_borrower.entry(borrower).or_insert([f32::MIN; 2])[side] = score;
            }
        }
    }

    /// What a candidate gains, whose score alone is `own`.
    pub(super) fn for_borrower(&self, candidate: &Candidate, own: f32) -> f32 {
        let Some(&best) =
            candidate.source.and_then(|source| self.best_by_source.get(&source.get()))
        else {
            return 0.0;
        };
        let [previous, next] =
            self.by_borrower.get(&candidate.revision).copied().unwrap_or([own; 2]);
        let more = |score: f32| (score - own).max(0.0);
        SHARE_OF_PREVIOUS * more(previous) + SHARE_OF_NEXT * more(next) + SHARE_OF_BEST * more(best)
    }
}
