//! A response cache that answers only the question asked.
//!
//! An entry is found in this process's L1, by the hash of its query or of that query's plain form,
//! or by its vector. The last only proposes: `choose` then decides from the two questions' words,
//! or from the answers of several. However it was found, an entry is served only through `admit`.

mod admit;
mod browse;
mod choose;
mod entry;
mod get;
mod identity;
mod invalidate;
mod ledger;
mod lookup;
mod put;
mod question;
mod recent;
mod reject;
mod rejection;
mod rescreen;
mod source;
mod totals;
mod transfer;

use std::sync::Arc;

use parking_lot::Mutex;
use vetmem_guard::{Findings, SecurityViolation, Violation};

pub use self::browse::{Entry, EntryPage};
pub(crate) use self::entry::Body;
pub use self::entry::{NewEntry, Put, PutStatus};
pub use self::invalidate::{CacheStats, Invalidation};
use self::ledger::Ledger;
pub use self::lookup::{CacheQuery, GetStatus, Lookup, Match, Miss};
pub use self::question::Check;
use self::recent::Recent;
pub use self::reject::Rejected;
pub use self::rejection::ExportedRejection;
use self::totals::Tally;
pub use self::totals::Totals;
use crate::config::{CacheConfig, MatchMode, Quota, TenantConfig};
use crate::crypto::Hasher;
use crate::engine::Engine;
use crate::index::sketch;
use crate::runtime::{Budgeted, time};
use crate::store::{Checked, Event, Record};
use crate::{Actor, Result, Scanner};

/// One tenant's view of the cache, as one actor may use it.
#[derive(Clone)]
pub struct Cache {
    engine: Arc<Engine>,
    process: Arc<ProcessState>,
    actor: Actor,
    is_exact_only: bool,
}

/// What a process keeps of the cache between calls.
pub(crate) struct ProcessState {
    l1: Recent,
    tally: Tally,
    ledgers: Budgeted<String, Mutex<Ledger>>,
}

impl ProcessState {
    pub(crate) fn new(engine: &Arc<Engine>, budget_kb: u64) -> Self {
        Self {
            l1: Recent::new(engine.config.cache.l1_max_items),
            tally: Tally::new(Arc::clone(engine)),
            ledgers: Budgeted::new(budget_kb),
        }
    }
}

impl Cache {
    pub(crate) fn new(engine: Arc<Engine>, process: Arc<ProcessState>, actor: Actor) -> Self {
        Self { engine, process, actor, is_exact_only: false }
    }

    /// This view, matching only the same text whatever the tenant's mode. It embeds nothing.
    pub(crate) fn exact_only(self) -> Self {
        Self { is_exact_only: true, ..self }
    }

    fn matches_by_meaning(&self) -> bool {
        !self.is_exact_only && self.settings().match_mode != MatchMode::Exact
    }

    fn tenant(&self) -> &str {
        self.actor.tenant()
    }

    fn scanner(&self) -> &Scanner {
        self.engine.scanner.for_tenant(self.tenant())
    }

    fn settings(&self) -> &CacheConfig {
        &self.scanner().policy.cache
    }

    fn own_settings(&self) -> Option<&TenantConfig> {
        self.engine.config.tenants.get(self.tenant())
    }

    fn quota(&self) -> Quota {
        let (own, common) = (self.own_settings(), self.settings());
        let megabytes = own.and_then(|own| own.memory_quota_mb).unwrap_or(common.memory_quota_mb);
        let entries = own.and_then(|own| own.max_entries).unwrap_or(common.max_entries);
        Quota { entries, bytes: (megabytes * 1024.0 * 1024.0) as u64 }
    }

    fn hasher(&self) -> Hasher<'_> {
        self.engine.hasher(self.tenant())
    }

    /// An entry is its writer's until it expires.
    fn require_owner(&self, row: &Checked, to: &str) -> Result<()> {
        if row.as_ref().is_ok_and(|entry| entry.header.has_expired(time::now())) {
            return Ok(());
        }
        self.actor.require_owner(row.iter().flat_map(Record::owners), to)
    }

    fn refuse(
        &self,
        action: &'static str,
        findings: &Findings,
        violation: &Violation,
    ) -> Result<SecurityViolation> {
        self.log(action, findings)?;
        Ok(SecurityViolation::of(violation, self.tenant()))
    }

    fn log(&self, action: &'static str, findings: &Findings) -> Result<()> {
        let event = Event::new(&self.actor, action).with_findings(findings);
        self.engine.store.write(self.tenant(), |txn| txn.log(None, event))
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cache").field("actor", &self.actor).finish_non_exhaustive()
    }
}

/// The part of a query that is embedded. The checks read all of it.
pub(crate) fn embedded_part(query: &str) -> Vec<&str> {
    const MAX_BYTES: usize = 2000;
    vec![query.get(..query.floor_char_boundary(MAX_BYTES)).unwrap_or(query)]
}

/// What the index needs of an entry. Its text label is that of the values scrubbed from it.
pub(crate) fn sketch_of(hasher: Hasher, record: &Record) -> Result<Option<Vec<u8>>> {
    Ok(sketch::encode(hasher, record, record.body::<Body>()?.values.as_str(), &[]))
}
