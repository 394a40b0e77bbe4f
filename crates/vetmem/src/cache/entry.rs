//! The cache's requests and replies.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::{Findings, Screened, SecurityViolation, Trust};

use super::Check;
use super::identity::ContextDigest;
use crate::keyring::KeyedHash;
use crate::store::{Record, Storable, Stored};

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
    #[serde(skip)]
    pub(super) past: Option<Past>,
}

/// What an imported entry brings in place of the originals, which were never kept.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Past {
    pub(super) context: ContextDigest,
    pub(super) expires_at: Timestamp,
    /// Of its query as asked, and of the values that were scrubbed from that, if any were.
    pub(super) query: Option<KeyedHash>,
    pub(super) values: Option<KeyedHash>,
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
            past: None,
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
    /// Kept if it has a subject, whose export must be able to go into another store.
    pub(super) context: Option<ContextDigest>,
    pub(super) source_type: Text,
    pub(super) source_ref: Option<Text>,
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
    /// Why it was refused. JSON gives this in words, as `reason`.
    #[serde(rename = "reason", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub refusal: Option<SecurityViolation>,
}

impl Put {
    /// The id of a stored entry, or the refusal as an error.
    pub fn into_result(self) -> Result<String, SecurityViolation> {
        self.refusal.map_or(Ok(self.id.unwrap_or_default()), Err)
    }
}

/// A question for the cache.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct CacheQuery {
    /// The question.
    pub query: String,
    /// Looks among this subject's entries, and then among those that have none.
    pub subject: Option<String>,
    /// Who is asking. It filters nothing. The default is `unknown`.
    pub trust: Option<Trust>,
    /// Must equal the entry's. The order of an object's keys does not matter.
    pub context: Option<Value>,
}

impl CacheQuery {
    /// A question with no context.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), subject: None, trust: None, context: None }
    }

    /// Sets [`CacheQuery::subject`](#structfield.subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Sets [`CacheQuery::trust`](#structfield.trust).
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
    }

    /// Sets [`CacheQuery::context`](#structfield.context).
    pub fn context(self, context: Value) -> Self {
        Self { context: Some(context), ..self }
    }
}

/// Whether the cache had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GetStatus {
    /// It had.
    Hit,
    /// It had none that it could serve.
    Miss,
    /// The query was refused.
    Blocked,
}

/// How a hit matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Match {
    /// The same text.
    Exact,
    /// The same question in other words.
    Semantic,
}

/// Why there was no hit. Of several candidates, this is the nearest one's reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Miss {
    /// No entry in this context is near enough.
    NoCandidate,
    /// The entry is past its time.
    Expired,
    /// The entry's row was tampered with.
    BadSeal,
    /// Today's rules refuse the entry.
    Policy,
    /// The questions differ in the values that were scrubbed from them.
    PersonalData,
    /// The query is too long.
    Size,
    /// The query holds an injection.
    Injection,
    /// The questions differ.
    #[serde(untagged)]
    Differs(Check),
}

/// What came of a `get`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[must_use]
pub struct Lookup {
    /// Hit, miss or blocked.
    pub status: GetStatus,
    /// How a hit matched.
    #[serde(rename = "match")]
    pub matched: Option<Match>,
    /// The entry that was served.
    pub id: Option<String>,
    /// Its answer.
    pub response: Option<Value>,
    /// The trust that it was cached with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
    /// The cosine of the entry that was served or refused: 1 if it is exact.
    pub similarity: Option<f32>,
    /// Why there was no hit.
    pub reason: Option<Miss>,
    /// What the controls found in the query.
    #[serde(flatten)]
    pub findings: Findings,
    /// The refusal of a blocked query.
    #[serde(rename = "message", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub refusal: Option<SecurityViolation>,
}

impl Lookup {
    pub(super) fn miss(reason: Miss, similarity: Option<f32>) -> Self {
        Self {
            status: GetStatus::Miss,
            matched: None,
            id: None,
            response: None,
            trust: None,
            similarity,
            reason: Some(reason),
            findings: Findings::default(),
            refusal: None,
        }
    }

    pub(super) fn hit(matched: Match, record: &Record, response: Value, similarity: f32) -> Self {
        Self {
            status: GetStatus::Hit,
            matched: Some(matched),
            id: Some(record.id().to_string()),
            trust: Some(record.facts.trust),
            response: Some(response),
            reason: None,
            ..Self::miss(Miss::NoCandidate, Some(similarity))
        }
    }
}

macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_in_json!(PutStatus, GetStatus, Match, Miss);
