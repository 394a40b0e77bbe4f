//! Removing entries, and counting them.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use serde::Serialize;

use super::Cache;
use crate::store::{Event, Filter, Kind};
use crate::{Result, Role};

/// Which of a tenant's entries to remove.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Invalidation {
    /// The one with this id.
    Id(String),
    /// Those for exactly this query, in every context.
    Query(String),
    /// All of them.
    All,
}

/// What a tenant has in the cache.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CacheStats {
    /// The tenant.
    pub tenant: String,
    /// Its entries, expired ones included.
    pub entries: u64,
    /// Those that are shared.
    pub shared: u64,
    /// Those that have expired, and will go with the next writes.
    pub expired: u64,
    /// Their size.
    pub bytes: u64,
    /// The quota on entries.
    pub max_entries: u64,
    /// The quota on size.
    pub max_bytes: u64,
    /// Its hits, in this process.
    pub hits: u64,
    /// Its misses, in this process.
    pub misses: u64,
}

impl Cache {
    /// Removes entries, at once for every process, and says how many there were.
    pub fn invalidate(&self, which: &Invalidation) -> Result<usize> {
        self.actor.require(Role::Writer, "invalidate entries")?;
        let (all, lookup) =
            (Filter::kind(Kind::Cache), |query| self.query_hash(self.tenant(), query));
        let hash;
        let filter = match which {
            Invalidation::Id(id) if id.contains('\0') => return Ok(0),
            Invalidation::Id(id) => Filter { id: Some(id), ..all },
            Invalidation::Query(query) => {
                hash = lookup(query);
                Filter { lookup: Some(&hash), ..all }
            }
            Invalidation::All => {
                self.actor.require(Role::Admin, "invalidate all entries").map(|()| all)?
            }
        };
        self.engine.store.write(self.tenant(), |txn| {
            let revisions = txn.revisions(self.tenant(), filter, usize::MAX)?;
            for &revision in &revisions {
                if let Some(row) = txn.at_revision(self.tenant(), revision)? {
                    txn.remove(&row, Event::new(&self.actor, "cache_invalidated"))?;
                }
            }
            Ok(revisions.len())
        })
    }

    /// Counts the tenant's entries.
    pub fn stats(&self) -> Result<CacheStats> {
        let (mut session, tenant, all) =
            (self.engine.store.read()?, self.tenant(), Filter::kind(Kind::Cache));
        let ((entries, bytes), quota) =
            (session.usage(tenant, all)?, self.engine.config.quota(tenant));
        let (now, counts) = (Timestamp::now().as_microsecond(), self.counts());
        Ok(CacheStats {
            tenant: tenant.into(),
            entries,
            shared: session.usage(tenant, Filter { shared: Some(true), ..all })?.0,
            expired: session.usage(tenant, Filter { expired_by: Some(now), ..all })?.0,
            bytes,
            max_entries: quota.entries,
            max_bytes: quota.bytes,
            hits: counts.hits.load(Ordering::Relaxed),
            misses: counts.misses.load(Ordering::Relaxed),
        })
    }
}
