//! An entry on its way in, and as it is kept.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::{Findings, Screened, SecurityViolation, Trust};

use super::identity::ContextDigest;
use crate::crypto::KeyedHash;
use crate::runtime::time;
use crate::store::Storable;

/// An answer to cache.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct NewEntry {
    /// The question.
    pub query: String,
    /// Its answer: text, or any JSON.
    pub response: Value,
    /// The person, agent or project that the answer is for. Without one, it is for all of them.
    pub subject: Option<String>,
    /// Whose words the question and the answer are. The default is `unknown`.
    pub trust: Option<Trust>,
    /// All else that shaped the answer, such as the model, system prompt, history and tools.
    /// Only its hash is kept.
    pub context: Option<Value>,
    /// Seconds until it expires. None or zero means `cache.default_ttl_s`.
    pub ttl_s: Option<f64>,
    /// Offers it to the tenants that may read shared entries.
    #[serde(default)]
    pub shared: bool,
    /// The kind of source, `model` by default.
    pub source_type: Option<String>,
    /// The source itself. All entries from one can be forgotten together.
    pub source_ref: Option<String>,
    /// The tokens that the answer cost, which each hit saves.
    pub cost_tokens: Option<u64>,
    /// The seconds that it took.
    pub cost_s: Option<f64>,
    /// When the model was asked. If its subject, a writer, a source or the whole tenant has been
    /// erased since, the answer is refused.
    #[serde(default, deserialize_with = "time::deserialize")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub asked_at: Option<Timestamp>,
    #[serde(skip)]
    pub(super) exported: Option<Exported>,
    /// Whether it is imported even if it was erased.
    #[serde(skip)]
    pub(crate) restore: bool,
}

/// What an imported entry brings in place of the originals, which were never kept.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Exported {
    pub(super) id: Option<String>,
    pub(super) writer: Option<String>,
    pub(super) created_at: Option<Timestamp>,
    pub(super) context: ExportedContext,
    pub(super) expires_at: Timestamp,
    pub(super) is_scrubbed: bool,
    /// Of its query as asked, and of the values that were scrubbed from that, if any were.
    pub(super) query: Option<KeyedHash>,
    pub(super) values: Option<KeyedHash>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum ExportedContext {
    Digest(ContextDigest),
    /// An entry from format 1 has only this, which matches in its own store alone.
    Scope(KeyedHash),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cost {
    pub(super) tokens: Option<u64>,
    pub(super) seconds: Option<f64>,
}

impl NewEntry {
    /// A private entry with no context.
    pub fn new(query: impl Into<String>, response: impl Into<Value>) -> Self {
        Self {
            query: query.into(),
            response: response.into(),
            subject: None,
            trust: None,
            context: None,
            ttl_s: None,
            shared: false,
            source_type: None,
            source_ref: None,
            cost_tokens: None,
            cost_s: None,
            asked_at: None,
            exported: None,
            restore: false,
        }
    }

    /// Sets [`NewEntry::subject`](#structfield.subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Sets [`NewEntry::trust`](#structfield.trust).
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
    }

    /// Sets [`NewEntry::context`](#structfield.context).
    pub fn context(self, context: Value) -> Self {
        Self { context: Some(context), ..self }
    }

    /// Sets the time until it expires.
    pub fn ttl(self, ttl: std::time::Duration) -> Self {
        Self { ttl_s: Some(ttl.as_secs_f64()), ..self }
    }

    /// Sets what the answer cost.
    pub fn cost(self, tokens: u64, time: std::time::Duration) -> Self {
        Self { cost_tokens: Some(tokens), cost_s: Some(time.as_secs_f64()), ..self }
    }

    /// Sets [`NewEntry::shared`](#structfield.shared).
    pub fn shared(self, shared: bool) -> Self {
        Self { shared, ..self }
    }

    /// Sets the kind of source and the source itself.
    pub fn source(self, source_type: impl Into<String>, source_ref: impl Into<String>) -> Self {
        Self { source_type: Some(source_type.into()), source_ref: Some(source_ref.into()), ..self }
    }
}

/// The part of an entry's record that holds the user's text.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Body<Text = String, Json = Value> {
    pub(crate) query: Text,
    pub(super) response: Json,
    /// The keyed hash of what was scrubbed from the query.
    pub(super) values: KeyedHash,
    pub(super) subject: Option<Text>,
    /// So that an export can go into another store. Format 1 did not keep it.
    pub(super) context: Option<ContextDigest>,
    pub(super) source_type: Text,
    pub(super) source_ref: Option<Text>,
    #[serde(default)]
    pub(super) cost: Cost,
    /// Whether anything was taken out of the response. Format 1 did not say.
    pub(super) is_scrubbed: Option<bool>,
}

pub(super) type ScreenedBody = Body<Screened, Screened<Value>>;

impl Storable for ScreenedBody {}

/// Whether an entry was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PutStatus {
    /// It was.
    Stored,
    /// It was refused.
    Blocked,
}

/// What came of a `put`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[must_use = "the entry may have been refused"]
pub struct Put {
    /// Whether it was stored.
    pub status: PutStatus,
    /// Its id, if so.
    pub id: Option<String>,
    /// What the controls found.
    #[serde(flatten)]
    pub findings: Findings,
    /// Why it was refused. JSON gives this as `code` and `reason`.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "Option<vetmem_guard::RefusalFields>"))]
    pub refusal: Option<SecurityViolation>,
}

impl Put {
    /// The id of a stored entry, or the refusal as an error.
    pub fn into_result(self) -> Result<String, SecurityViolation> {
        self.refusal.map_or(Ok(self.id.unwrap_or_default()), Err)
    }
}

impl std::fmt::Display for PutStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
