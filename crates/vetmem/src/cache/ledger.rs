//! What a tenant's entries take, kept current from its audit trail so that no write counts them all.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::Result;
use crate::config::Quota;
use crate::store::{Footprint, Head, Kind, Record, Revision, Session};

/// Expired entries go even when there is room, this many with each write, so that they do not
/// stay on disk.
const SWEPT_PER_WRITE: usize = 64;

#[derive(Default)]
pub(super) struct Ledger {
    /// The last audit event that it reflects.
    seen: Head,
    bytes: u64,
    by_revision: BTreeMap<Revision, Footprint>,
    by_expiry: BTreeSet<(Timestamp, Revision)>,
}

impl Ledger {
    /// In a transaction, call this before writing, so that it never learns what may be rolled back.
    pub(super) fn catch_up(&mut self, session: &mut Session, tenant: &str) -> Result<()> {
        let head = session.head(tenant)?;
        // Past that many events, counting the entries again is less work than following them.
        let changes = session.changes_since(tenant, self.seen, self.by_revision.len() + 64)?;
        let changes = changes.filter(|all| all.last().map_or(self.seen, |last| last.head) == head);
        if changes.is_none() {
            *self = Self::default();
        }
        for entry in session.footprints(tenant, Kind::Cache, self.seen.seq)? {
            self.bytes += entry.bytes;
            self.by_expiry.insert((entry.expires_at, entry.revision));
            self.by_revision.insert(entry.revision, entry);
        }
        let retired = changes.into_iter().flatten().filter_map(|change| change.retires);
        for entry in retired.filter_map(|revision| self.by_revision.remove(&revision)) {
            self.bytes -= entry.bytes;
            self.by_expiry.remove(&(entry.expires_at, entry.revision));
        }
        self.seen = head;
        Ok(())
    }

    /// The entries that must go when `new` comes: the expired first, and then the oldest.
    pub(super) fn displaced_by(
        &self,
        new: &Record,
        replaces: Option<Revision>,
        quota: Quota,
    ) -> Vec<Footprint> {
        let now = new.header.created_at;
        let replaced = replaces.and_then(|revision| self.by_revision.get(&revision));
        let mut entries = self.by_revision.len() as u64 + u64::from(replaced.is_none());
        let mut bytes = self.bytes + new.size() as u64 - replaced.map_or(0, |entry| entry.bytes);

        let expired = self.by_expiry.range(..=(now, Revision(i64::MAX)));
        let expired = expired.filter_map(|(_, revision)| self.by_revision.get(revision));
        let oldest = self.by_revision.values().filter(|entry| entry.expires_at > now);
        let mut displaced = Vec::new();
        for entry in expired.chain(oldest).filter(|entry| Some(entry.revision) != replaces) {
            let is_swept = entry.expires_at <= now && displaced.len() < SWEPT_PER_WRITE;
            if !is_swept && entries <= quota.entries && bytes <= quota.bytes {
                break;
            }
            (entries, bytes) = (entries - 1, bytes - entry.bytes);
            displaced.push(*entry);
        }
        displaced
    }

    /// Roughly what it takes in memory.
    pub(super) fn memory(&self) -> usize {
        self.by_revision.len() * 96
    }
}
