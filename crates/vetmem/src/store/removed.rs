//! Tells apart two notes whose texts were redacted to the same.

use serde::{Deserialize, Serialize};
use vetmem_guard::Screened;

use crate::crypto::{KeyedHash, Signer};

/// What the PII control took out of a note's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Removed {
    /// It was redacted elsewhere, if at all: it was imported, or stored in format 1.
    #[default]
    Unknown,
    Nothing,
    Values(KeyedHash),
}

impl Removed {
    /// This, and what screening then took out of `original`.
    pub(crate) fn and(self, signer: Signer, original: &str, screened: &Screened) -> Self {
        let signer = match &self {
            _ if screened.removed().is_empty() => return self,
            Self::Unknown => return self,
            Self::Nothing => signer,
            Self::Values(earlier) => signer.field(earlier.as_str()),
        };
        let values = screened.removed().iter().filter_map(|span| original.get(span.clone()));
        Self::Values(values.fold(signer, Signer::field).hash())
    }
}
