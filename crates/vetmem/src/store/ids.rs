//! What names a record, and where it stands.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::crypto::random;

const ID_BYTES: usize = 12;

/// The number of an event in a tenant's chain, and so of the record that the event wrote.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Revision(pub(crate) i64);

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a record through all its revisions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RecordId(String);

impl RecordId {
    pub(super) fn generate() -> Result<Self> {
        Ok(Self(hex::encode(random::<ID_BYTES>()?)))
    }

    /// An id is shown to the caller, so a tampered row must not be able to smuggle text in one.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_id = text.len() == 2 * ID_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(text.into()))
    }

    /// The id in a row that nothing vouches for.
    pub(super) fn parse_or_number(text: &str, revision: Revision) -> Self {
        Self::parse(text).unwrap_or_else(|| Self(format!("revision-{revision}")))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Note,
    Quarantined,
    Cache,
    /// The vector of a recent recall query, and nothing else of it.
    Query,
    Key,
    /// The keyed hash of two questions that must not share an answer.
    Rejection,
    /// The keyed hashes of something that was erased, and must not come back.
    Tombstone,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Note,
        Self::Quarantined,
        Self::Cache,
        Self::Query,
        Self::Key,
        Self::Rejection,
        Self::Tombstone,
    ];

    /// The kinds that are made from what callers write, and so have vectors.
    pub(crate) const CONTENT: [Self; 4] = [Self::Note, Self::Quarantined, Self::Cache, Self::Query];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Quarantined => "quarantined",
            Self::Cache => "cache",
            Self::Query => "query",
            Self::Key => "key",
            Self::Rejection => "rejection",
            Self::Tombstone => "tombstone",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}
