//! Keeps things in memory up to a budget, and drops the least recently used.

use std::hash::Hash;
use std::sync::Arc;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

/// A map of values that grow while they are in it.
pub(crate) struct Budgeted<K, V>(Cache<K, Kept<V>>);

pub(crate) struct Kept<V> {
    pub(crate) value: Arc<V>,
    kilobytes: u32,
}

impl<V> Clone for Kept<V> {
    fn clone(&self) -> Self {
        Self { value: Arc::clone(&self.value), kilobytes: self.kilobytes }
    }
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, V: Send + Sync + 'static> Budgeted<K, V> {
    pub(crate) fn new(budget_kb: u64) -> Self {
        let builder =
            Cache::builder().max_capacity(budget_kb).eviction_policy(EvictionPolicy::lru());
        Self(builder.weigher(|_, kept: &Kept<V>| kept.kilobytes).build())
    }

    pub(crate) fn get_or(&self, key: &K, make: impl FnOnce() -> V) -> Kept<V> {
        self.0.get_with_by_ref(key, || Kept { value: Arc::new(make()), kilobytes: 1 })
    }

    /// Notes what `kept` now takes, if that has changed enough to matter.
    pub(crate) fn weigh(&self, key: K, kept: &Kept<V>, bytes: usize) {
        let kilobytes = u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX).max(1);
        if kilobytes.abs_diff(kept.kilobytes) > kept.kilobytes / 16 {
            self.0.insert(key, Kept { kilobytes, ..kept.clone() });
            self.0.run_pending_tasks();
        }
    }
}
