//! A note on its way out.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::Trust;
use vetmem_guard::anomaly::Decision;

/// Who first wrote an imported note, and when, as the imported file claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Origin {
    /// The first writer.
    pub writer: String,
    /// The time of that write.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub created_at: Option<Timestamp>,
}

/// What became of a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It is in memory, and can be recalled.
    Stored,
    /// It was refused, and nothing of it was kept.
    Blocked,
    /// It waits for review, and cannot be recalled.
    Quarantined,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A note in the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Note {
    /// Its id, which stays when it is replaced by key or released.
    pub id: String,
    /// Stored or quarantined.
    pub status: Status,
    /// Its text, after redaction. Empty if release 0.2.0 held it and kept no content.
    pub text: String,
    /// Its tenant.
    pub tenant: String,
    /// Whom it belongs to, after redaction. A common note has none.
    pub subject: Option<String>,
    /// If its subject was redacted, what can be given as `subject` in place of the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_alias: Option<String>,
    /// Its topic.
    pub domain: String,
    /// Its key, after redaction.
    pub key: Option<String>,
    /// If its key was redacted, what can be given as `key` in place of the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_alias: Option<String>,
    /// The kind of source.
    pub source_type: String,
    /// The source, after redaction.
    pub source_ref: Option<String>,
    /// If its source was redacted, what can be given as `source_ref` in place of the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_alias: Option<String>,
    /// Its metadata, after redaction.
    pub metadata: Option<Value>,
    /// Who was speaking.
    pub trust: Trust,
    /// Who wrote it here.
    pub writer: String,
    /// When.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// When it happened.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub at: Timestamp,
    /// When it expires, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub expires_at: Option<Timestamp>,
    /// The id of the note that it outdates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<String>,
    /// The id of the note that outdates it, which keeps it out of recall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// Where it was first written, if it was imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The anomaly gate's decision, if it flagged the note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anomaly: Option<Decision>,
    /// The injection rule that sent it to quarantine, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// If it was held as one of a flood, what all the notes of that flood have here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flood: Option<String>,
}

/// A note that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The note.
    #[serde(flatten)]
    pub note: Note,
    /// Whether its text is only the best passage of a very long one.
    pub truncated: bool,
    /// Higher is better, and 1 is the most. It ranks the results of one query.
    pub score: f32,
    /// The cosine of the query with the note's nearest passage. It compares across queries.
    pub similarity: f32,
}
