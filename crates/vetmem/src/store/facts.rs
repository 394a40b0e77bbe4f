//! What a record says of itself, apart from the user's text.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use vetmem_guard::Trust;
use vetmem_guard::anomaly::Decision;

use super::removed::Removed;
use crate::crypto::KeyedHash;

/// Tells one text of a note from the next under the same key and id: when it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Version(pub(crate) Timestamp);

/// What is encrypted with the body, and is not a user's text. As JSON, it can gain fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) version: Version,
    /// The fingerprint of the guard that screened it.
    pub(crate) policy: Option<String>,
    #[serde(default)]
    pub(crate) trust: Trust,
    /// When it happened, if not as it was written.
    pub(crate) at: Option<Timestamp>,
    pub(crate) ttl: Option<Duration>,
    /// The version of [`Header::supersedes`] that it outdates.
    pub(crate) supersedes: Option<Version>,
    /// The anomaly gate's decision, if it flagged the note.
    pub(crate) anomaly: Option<Decision>,
    /// The injection rule that sent it to quarantine.
    pub(crate) held_by: Option<String>,
    /// The id of the first note that was held of its flood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) flood: Option<String>,
    /// Whether a reviewer released it although it reads as an injection.
    #[serde(default)]
    pub(crate) is_approved: bool,
    #[serde(default)]
    pub(crate) removed: Removed,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<FileMark>,
    /// Of its text before redaction, if that changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) original: Option<KeyedHash>,
    /// Who wrote it in the store from which an admin imported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) first_writer: Option<String>,
    /// Whether a reviewer has released it. Format 2 did not say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_released: bool,
    /// What the quarantine's file may show of it. Format 2 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mirrored: Option<Mirrored>,
}

/// Which file a note was ingested from, and which passage it is, as short keyed hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileMark {
    pub(crate) path: u64,
    /// Each folder that the file is in.
    pub(crate) folders: Vec<u64>,
    pub(crate) passage: u64,
    /// The trust that the file was given, if any.
    pub(crate) stated_trust: Option<Trust>,
    /// The path and then its folders, unkeyed, so that an export can name them to another store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) digests: Vec<u64>,
}

/// How much of a held note is copied to the quarantine's file, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mirrored {
    Nothing,
    WithoutContent,
    Whole,
}

impl Facts {
    pub(super) fn new(written_at: Timestamp) -> Self {
        Self {
            version: Version(written_at),
            policy: None,
            trust: Trust::default(),
            at: None,
            ttl: None,
            supersedes: None,
            anomaly: None,
            held_by: None,
            flood: None,
            is_approved: false,
            removed: Removed::Unknown,
            file: None,
            original: None,
            first_writer: None,
            is_released: false,
            mirrored: None,
        }
    }
}
