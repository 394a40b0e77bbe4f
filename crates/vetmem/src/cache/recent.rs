//! The L1: requests that this process has lately screened, and answered from their own subject's
//! entries.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use vetmem_guard::Findings;

use super::CacheQuery;
use crate::Actor;
use crate::store::Record;

/// Stands for a caller and its request, without holding what may be personal data.
type Key = [u64; 2];

pub(super) struct Recent {
    answers: moka::sync::Cache<Key, Arc<Answer>>,
    /// SipHash under a random key, which is many times quicker than the store's HMAC.
    hasher: RandomState,
}

pub(super) struct Answer {
    pub(super) record: Record,
    /// What the guard found in the query.
    pub(super) findings: Findings,
}

impl Recent {
    pub(super) fn new(capacity: u64) -> Self {
        Self { answers: moka::sync::Cache::new(capacity), hasher: RandomState::new() }
    }

    pub(super) fn get(&self, actor: &Actor, request: &CacheQuery) -> Option<Arc<Answer>> {
        self.answers.get(&self.key(actor, request))
    }

    pub(super) fn keep(&self, actor: &Actor, request: &CacheQuery, answer: Answer) {
        self.answers.insert(self.key(actor, request), Arc::new(answer));
    }

    fn key(&self, actor: &Actor, request: &CacheQuery) -> Key {
        let CacheQuery { query, subject, trust, context } = request;
        let asked = (actor.tenant(), &actor.pin, subject, trust, actor.max_trust(), query, context);
        [0_u8, 1].map(|half| self.hasher.hash_one((half, asked)))
    }
}
