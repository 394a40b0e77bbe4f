//! The L1: requests that this process has lately screened, and answered from the tenant's own
//! entries.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use vetmem_guard::Findings;

use super::CacheQuery;
use crate::store::Record;

/// Stands for a tenant, a query and a context, without holding what may be personal data.
type Key = [u64; 2];

pub(super) struct Recent {
    entries: moka::sync::Cache<Key, Arc<(Record, Findings)>>,
    /// SipHash under a random key, which is many times quicker than the store's HMAC.
    hasher: RandomState,
}

impl Recent {
    pub(super) fn new(capacity: u64) -> Self {
        Self { entries: moka::sync::Cache::new(capacity), hasher: RandomState::new() }
    }

    /// The entry that answered `request`, and what the guard found in its query.
    pub(super) fn get(
        &self,
        tenant: &str,
        request: &CacheQuery,
    ) -> Option<Arc<(Record, Findings)>> {
        self.entries.get(&self.key(tenant, request))
    }

    pub(super) fn keep(&self, request: &CacheQuery, record: Record, findings: Findings) {
        self.entries.insert(self.key(&record.tenant, request), Arc::new((record, findings)));
    }

    fn key(&self, tenant: &str, request: &CacheQuery) -> Key {
        [0_u8, 1].map(|half| self.hasher.hash_one((half, tenant, &request.query, &request.context)))
    }
}
