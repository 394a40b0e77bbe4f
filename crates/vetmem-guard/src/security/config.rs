//! The `security:` block.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// The controls that cache queries and responses pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SecurityConfig {
    /// Signs content, and wraps the store's root key. Empty counts as none.
    pub hmac_secret: Option<Secret>,
}

impl SecurityConfig {
    /// The secret, unless there is none or it is empty.
    pub fn secret(&self) -> Option<&str> {
        self.hmac_secret.as_ref().map(Secret::expose).filter(|secret| !secret.is_empty())
    }
}

/// A setting that is masked when printed or serialised.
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
