//! Keeps a table up to date from its tenant's audit trail.
//!
//! Threads read different snapshots, so the table may be a few events ahead of a searcher. It
//! remembers those events, and can still answer as of any of them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::candidates::Found;
use super::sketch::Sketch;
use super::table::{Outdated, Probe, Table};
use crate::Result;
use crate::crypto::Partition;
use crate::store::{Change, Head, Kind, Revision, Session};

/// How many events of one catching-up are remembered. Twice as many are in all.
const RECENT_EVENTS: usize = 32;

/// The records that one table holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shelf {
    pub(super) tenant: String,
    pub(super) kind: Kind,
    pub(super) partition: Partition,
}

#[derive(Default)]
pub(super) struct Follower {
    table: Table,
    /// The last of them is the moment that the table has reached.
    recent: VecDeque<Change>,
}

impl Follower {
    pub(super) fn is_ready_for(&self, head: Head) -> bool {
        self.knows(head) && self.table.postings.is_filed()
    }

    fn knows(&self, head: Head) -> bool {
        self.recent.iter().rev().any(|change| change.head == head)
    }

    /// In a transaction, call this before writing, so that it never learns what may yet be
    /// rolled back.
    pub(super) fn catch_up(
        &mut self,
        session: &mut Session,
        shelf: &Shelf,
        head: Head,
    ) -> Result<()> {
        self.table.postings.file();
        if self.knows(head) {
            return Ok(());
        }
        // Taken out, so that an error leaves it empty and not half done.
        let mut next = std::mem::take(self);
        if !next.follow(session, shelf, head)? {
            next = Self::default();
            load(&mut next.table, session, shelf, Revision::default()..=head.seq)?;
            next.recent.push_back(Change { head, retires: None });
        }
        *self = next;
        Ok(())
    }

    /// Applies the events up to `head`. It gives up if the trail is another one, as after a
    /// restore, or if loading the table again is less work.
    fn follow(&mut self, session: &mut Session, shelf: &Shelf, head: Head) -> Result<bool> {
        let Some(last) = self.recent.back().map(|change| change.head) else { return Ok(false) };
        let worthwhile = 16 + 4 * self.table.live();
        if !usize::try_from(head.seq.0 - last.seq.0).is_ok_and(|behind| behind <= worthwhile) {
            return Ok(false);
        }
        let changes = session.changes_since(&shelf.tenant, last, worthwhile)?.unwrap_or_default();
        if changes.last().is_none_or(|change| change.head != head) {
            return Ok(false);
        }
        for change in &changes {
            if let Some(revision) = change.retires {
                self.table.retire(revision, change.head.seq);
            }
        }
        if self.table.is_stale() {
            return Ok(false);
        }
        load(&mut self.table, session, shelf, Revision(last.seq.0 + 1)..=head.seq)?;
        let forgotten = changes.len().saturating_sub(RECENT_EVENTS);
        self.recent.extend(changes.into_iter().skip(forgotten));
        self.recent.drain(..self.recent.len().saturating_sub(2 * RECENT_EVENTS));
        Ok(true)
    }

    pub(super) fn search(
        &self,
        session: &mut Session,
        shelf: &Shelf,
        probe: &Probe,
        found: &mut Found,
    ) -> Result<()> {
        let mut missed = Table::default();
        for revision in self.never_seen(probe.as_of) {
            load(&mut missed, session, shelf, revision..=revision)?;
        }
        let outdated: Outdated = self.table.outdated(probe).chain(missed.outdated(probe)).collect();
        self.table.search(probe, &outdated, found);
        if missed.live() > 0 {
            missed.search(probe, &outdated, found);
        }
        Ok(())
    }

    pub(super) fn around(
        &self,
        revision: Revision,
        probe: &Probe,
    ) -> Option<[Option<Revision>; 2]> {
        self.table.around(revision, probe)
    }

    pub(super) fn with_text(&self, text: u64, as_of: Revision) -> Vec<Revision> {
        self.table.with_text(text, as_of).collect()
    }

    /// Records that existed `as_of` an earlier event, and were gone when the table next looked.
    fn never_seen(&self, as_of: Revision) -> Vec<Revision> {
        let later = self.recent.iter().rev().take_while(|change| change.head.seq > as_of);
        let mut revisions: Vec<Revision> = later.filter_map(|change| change.retires).collect();
        revisions.retain(|&revision| revision <= as_of && !self.table.has(revision));
        revisions.sort_unstable();
        revisions
    }

    /// Roughly the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.table.bytes() + self.recent.capacity() * size_of::<Change>()
    }
}

fn load(
    table: &mut Table,
    session: &mut Session,
    shelf: &Shelf,
    revisions: RangeInclusive<Revision>,
) -> Result<()> {
    let Shelf { tenant, kind, partition } = shelf;
    let keep_vectors = !session.searches_vectors();
    session.each_sketch(tenant, *kind, partition, revisions, |revision, sketch| {
        table.add(revision, sketch.as_deref().and_then(Sketch::parse), keep_vectors);
    })
}
