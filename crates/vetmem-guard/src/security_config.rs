//! The `security:` block.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};
use zeroize::Zeroize;

use crate::InjectionConfig;

/// The controls that cache queries and responses pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SecurityConfig {
    /// The most characters in a query. Zero is a real limit.
    pub max_query_length: usize,
    /// The most characters in a response, or in its JSON if it is not a string.
    pub max_response_length: usize,
    /// Whether to look for injections at all.
    pub enable_injection_check: bool,
    /// A file of further regular expressions, one on each line.
    pub injection_patterns_path: Option<PathBuf>,
    /// Rules to add and to switch off, the SQL, code and cross-tenant ones among them.
    pub injection: InjectionConfig,
    /// Whether to replace PII with placeholders.
    pub enable_pii_scrub: bool,
    /// Signs content, and wraps the store's root key. Empty counts as none.
    pub hmac_secret: Option<Secret>,
}

impl Default for SecurityConfig {
    fn default() -> Self {
        Self {
            max_query_length: 8192,
            max_response_length: 65_536,
            enable_injection_check: true,
            injection_patterns_path: None,
            injection: InjectionConfig::default(),
            enable_pii_scrub: false,
            hmac_secret: None,
        }
    }
}

impl SecurityConfig {
    /// The secret, unless there is none or it is empty.
    pub fn secret(&self) -> Option<&str> {
        self.hmac_secret.as_ref().map(Secret::expose).filter(|secret| !secret.is_empty())
    }
}

/// A setting that is masked when printed or serialised, and wiped when dropped.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    const MASK: &str = "********";

    /// The value itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(Self::MASK)
    }
}
