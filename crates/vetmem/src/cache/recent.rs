//! The L1: entries that this process has lately read, and found sound.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::CacheQuery;
use crate::store::Record;

/// Stands for an owner, a query and a context, without holding what may be personal data.
pub(super) type Key = [u64; 2];

pub(super) struct Recent {
    entries: moka::sync::Cache<Key, Arc<Record>>,
    /// SipHash under a random key, which is many times quicker than the store's HMAC.
    hasher: RandomState,
}

impl Recent {
    pub(super) fn new(capacity: u64) -> Self {
        Self { entries: moka::sync::Cache::new(capacity), hasher: RandomState::new() }
    }

    pub(super) fn key(&self, owner: &str, request: &CacheQuery) -> Key {
        [0_u8, 1].map(|half| self.hasher.hash_one((half, owner, &request.query, &request.context)))
    }

    pub(super) fn get(&self, key: &Key) -> Option<Arc<Record>> {
        self.entries.get(key)
    }

    pub(super) fn keep(&self, key: Key, record: Record) -> Arc<Record> {
        let record = Arc::new(record);
        self.entries.insert(key, Arc::clone(&record));
        record
    }
}
