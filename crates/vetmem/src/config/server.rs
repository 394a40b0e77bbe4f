use serde::{Deserialize, Serialize};

/// The `server:` block: the limits of `vetmem serve`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The most bytes in a request's body.
    pub max_body_bytes: usize,
    /// How long a request may take, from its first byte to its answer.
    pub request_timeout_s: f64,
    /// How many requests may be under way. One tenant may have half of them.
    pub max_concurrency: usize,
    /// How many connections may be open.
    pub max_connections: usize,
    /// Each tenant's requests per minute, on each server. Zero is no limit.
    pub request_quota_rpm: u64,
    /// Web origins, besides the server's own, whose requests are let in.
    pub allowed_origins: Vec<String>,
    /// How often what has expired is erased. Zero is never.
    pub sweep_interval_s: u64,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            max_body_bytes: 1024 * 1024,
            request_timeout_s: 60.0,
            max_concurrency: 256,
            max_connections: 900,
            request_quota_rpm: 12_000,
            allowed_origins: Vec::new(),
            sweep_interval_s: 300,
        }
    }
}
