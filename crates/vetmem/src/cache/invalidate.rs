//! Removing entries, and counting them.

use serde::Serialize;

use super::{Cache, Totals, identity};
use crate::runtime::time;
use crate::store::{Event, Expiry, Kind, Select};
use crate::{Result, Role};

/// Which entries to remove: of the actor's tenant, or of the subject that it is pinned to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Invalidation {
    /// The one with this id.
    Id(String),
    /// Those for exactly this query, in every context and for every subject.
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
    /// Its hits and what they saved, in all processes. Another's latest seconds may be missing.
    pub totals: Totals,
}

impl Cache {
    /// Removes entries, at once for every process, and says how many there were. A writer removes
    /// only its own, and is forbidden if all that it names are others'.
    pub fn invalidate(&self, which: &Invalidation) -> Result<usize> {
        self.actor.require(Role::Writer, "invalidate entries")?;
        let pinned = self.actor.partitions(self.hasher());
        let all = Select { within: pinned.as_ref(), ..Select::kind(Kind::Cache) };
        let select = match which {
            Invalidation::Id(id) if id.contains('\0') => return Ok(0),
            Invalidation::Id(id) => Select { id: Some(id), ..all },
            Invalidation::Query(query) => {
                Select { lookup: Some(&identity::of_query(self.hasher(), query)), ..all }
            }
            Invalidation::All => {
                self.actor.require(Role::Admin, "invalidate all entries").map(|()| all)?
            }
        };
        self.engine.store.write(self.tenant(), |txn| {
            let mut removed = 0;
            let mut forbidden = Ok(());
            for revision in txn.all_revisions(self.tenant(), select)? {
                let Some(row) = txn.record(self.tenant(), revision)? else { continue };
                match self.require_owner(&row, "remove another writer's answer") {
                    Ok(()) => {
                        txn.remove(&row, Event::new(&self.actor, "cache_invalidated"))?;
                        removed += 1;
                    }
                    Err(why) => forbidden = Err(why),
                }
            }
            if removed == 0 { forbidden.map(|()| 0) } else { Ok(removed) }
        })
    }

    /// Counts the tenant's entries, or those of the subject that the actor is pinned to.
    pub fn stats(&self) -> Result<CacheStats> {
        let mut session = self.engine.store.read()?;
        let tenant = self.tenant();
        let pinned = self.actor.partitions(self.hasher());
        let all = Select { within: pinned.as_ref(), ..Select::kind(Kind::Cache) };
        let shared = Select { shared: Some(true), ..all };
        let expired = Select { expiry: Some(Expiry::ExpiredBy(time::now())), ..all };
        let usage = session.usage(tenant, all)?;
        let quota = self.quota();
        let counts = self.process.tally.of_process(tenant);
        Ok(CacheStats {
            tenant: tenant.into(),
            entries: usage.records,
            shared: session.usage(tenant, shared)?.records,
            expired: session.usage(tenant, expired)?.records,
            bytes: usage.bytes,
            max_entries: quota.entries,
            max_bytes: quota.bytes,
            hits: counts.hits,
            misses: counts.misses,
            totals: self.process.tally.of_store(&mut session, tenant)?,
        })
    }
}
