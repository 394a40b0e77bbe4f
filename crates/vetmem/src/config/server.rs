use serde::{Deserialize, Serialize};

/// The `server:` block: the limits of `vetmem serve`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The most bytes in a request's body.
    pub max_body_bytes: usize,
    /// The most JSON values in it, as each takes far more memory than its bytes.
    pub max_body_values: usize,
    /// The most that the records in a reply may weigh. A listing stops there, with a cursor.
    pub max_reply_bytes: usize,
    /// How long a client may take to read a reply.
    pub write_timeout_s: f64,
    /// How long requests may go on after SIGTERM.
    pub shutdown_timeout_s: f64,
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
            max_body_values: 50_000,
            max_reply_bytes: 32 * 1024 * 1024,
            write_timeout_s: 30.0,
            shutdown_timeout_s: 20.0,
            request_timeout_s: 60.0,
            max_concurrency: 256,
            max_connections: 900,
            request_quota_rpm: 12_000,
            allowed_origins: Vec::new(),
            sweep_interval_s: 300,
        }
    }
}
