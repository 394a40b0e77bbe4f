use serde::{Deserialize, Serialize};
use vetmem_guard::Secret;

use super::url::serialize_masked;

/// The `gateway:` block. With an `upstream`, `vetmem serve` also speaks OpenAI's and
/// Anthropic's APIs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GatewayConfig {
    /// An OpenAI-compatible base URL, such as `http://localhost:11434/v1`.
    /// A password or a query string in it is masked when it is printed or serialised.
    #[serde(serialize_with = "serialize_masked")]
    pub upstream: Option<String>,
    /// Its key.
    pub api_key: Option<Secret>,
    /// The base URL for `/v1/messages`, if that is not `upstream`. It is masked in the same way.
    #[serde(serialize_with = "serialize_masked")]
    pub anthropic_upstream: Option<String>,
    /// Its key.
    pub anthropic_api_key: Option<Secret>,
    /// Whether a request that is the same as an earlier one gets that one's answer.
    pub cache: bool,
    /// Whether the cache also matches the last user message by `cache.match`.
    pub semantic: bool,
    /// How many calls to it may be open, streamed or not. One tenant may have half of them.
    pub max_streams: usize,
    /// The most bytes in a conversation.
    pub max_body_bytes: usize,
    /// How long it may be silent.
    pub timeout_s: f64,
}

impl Default for GatewayConfig {
    fn default() -> Self {
        Self {
            upstream: None,
            api_key: None,
            anthropic_upstream: None,
            anthropic_api_key: None,
            cache: false,
            semantic: false,
            max_streams: 1024,
            max_body_bytes: 16 * 1024 * 1024,
            timeout_s: 600.0,
        }
    }
}

impl GatewayConfig {
    /// Whether it has any upstream.
    pub fn is_on(&self) -> bool {
        self.upstream.is_some() || self.anthropic_upstream.is_some()
    }

    /// Whether it is on, and embeds nothing.
    pub fn runs_without_embedder(&self) -> bool {
        self.is_on() && !self.semantic
    }
}

impl std::fmt::Debug for GatewayConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GatewayConfig {}", serde_json::json!(self))
    }
}
