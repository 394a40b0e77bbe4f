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
    /// For `consensus`, the cosine that the nearest question must reach.
    pub consensus_similarity: f32,
    /// For `consensus`, how many of the nearest questions must have the same answer.
    pub consensus_votes: usize,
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
            consensus_similarity: 0.7,
            consensus_votes: 4,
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
    /// Every difference between them is known to be harmless.
    Strict,
    /// Also if the cosine is high, and no difference is known to matter.
    Loose,
    /// As `Strict`, and also if the nearest cached questions all have one answer.
    Consensus,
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
            (
                (0.0..=1.0).contains(&self.consensus_similarity),
                "consensus_similarity",
                "must be from 0 to 1",
            ),
            ((2..=16).contains(&self.consensus_votes), "consensus_votes", "must be from 2 to 16"),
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
