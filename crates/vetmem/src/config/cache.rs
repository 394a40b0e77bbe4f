//! The `cache:` and `tenants:` blocks.

use serde::{Deserialize, Serialize};

use super::Config;

/// The `cache:` block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CacheConfig {
    /// How alike two questions must be to share an answer.
    #[serde(rename = "match")]
    pub match_mode: MatchMode,
    /// The cosine below which an entry is not even a candidate.
    pub similarity_threshold: f32,
    /// Seconds until an entry expires, unless it says otherwise.
    pub default_ttl_s: f64,
    /// How many entries each process keeps in memory.
    pub l1_max_items: u64,
    /// Each tenant's quota on entries.
    pub max_entries: u64,
    /// Each tenant's quota on their size.
    pub memory_quota_mb: f64,
}

impl Default for CacheConfig {
    fn default() -> Self {
        Self {
            match_mode: MatchMode::Strict,
            similarity_threshold: 0.75,
            default_ttl_s: 3600.0,
            l1_max_items: 1000,
            max_entries: 10_000,
            memory_quota_mb: 512.0,
        }
    }
}

/// How alike two questions must be to share an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MatchMode {
    /// The same text. No model is needed.
    Exact,
    /// Near in meaning, and passing every check.
    Strict,
    /// As `Strict`, but other words may come and go if the cosine is high.
    Loose,
}

/// One tenant's entry in the `tenants:` block. A tenant needs none to exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TenantConfig {
    /// Whether it is served other tenants' shared entries.
    pub allow_shared_read: bool,
    /// Whether it may share entries.
    pub allow_shared_write: bool,
    /// Its own `cache.max_entries`.
    pub max_entries: Option<u64>,
    /// Its own `cache.memory_quota_mb`.
    pub memory_quota_mb: Option<f64>,
    /// Its own `server.request_quota_rpm`.
    pub request_quota_rpm: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Quota {
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
}

impl Config {
    pub(crate) fn tenant(&self, name: &str) -> TenantConfig {
        self.tenants.get(name).cloned().unwrap_or_default()
    }

    pub(crate) fn quota(&self, tenant: &str) -> Quota {
        let own = self.tenant(tenant);
        let megabytes = own.memory_quota_mb.unwrap_or(self.cache.memory_quota_mb);
        let entries = own.max_entries.unwrap_or(self.cache.max_entries);
        Quota { entries, bytes: (megabytes * 1024.0 * 1024.0) as u64 }
    }
}
