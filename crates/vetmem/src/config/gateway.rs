use serde::{Deserialize, Serialize};
use vetmem_guard::Secret;

use super::url::serialize_masked;

/// The `gateway:` block. With an `upstream`, `vetmem serve` also speaks OpenAI's API.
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
    /// Whether answers are cached.
    pub cache: bool,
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
            cache: true,
            max_streams: 1024,
            max_body_bytes: 16 * 1024 * 1024,
            timeout_s: 600.0,
        }
    }
}

impl std::fmt::Debug for GatewayConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GatewayConfig {}", serde_json::json!(self))
    }
}
