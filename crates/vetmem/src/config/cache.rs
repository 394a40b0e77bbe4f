//! The `cache:` block.

use serde::{Deserialize, Serialize};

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

impl CacheConfig {
    /// The first key that cannot work, with what is wrong with it.
    pub(super) fn problem(&self) -> Option<(&'static str, &'static str)> {
        let checks = [
            (
                (0.0..=1.0).contains(&self.similarity_threshold),
                "similarity_threshold",
                "must be from 0 to 1",
            ),
            (self.default_ttl_s > 0.0, "default_ttl_s", "must be more than 0"),
            (self.memory_quota_mb >= 0.0, "memory_quota_mb", "must be 0 or more"),
        ];
        checks.into_iter().find(|(holds, ..)| !holds).map(|(_, key, problem)| (key, problem))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Quota {
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
}
