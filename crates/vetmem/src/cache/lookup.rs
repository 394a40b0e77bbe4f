//! A question for the cache, and what comes of it.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use vetmem_guard::{Findings, RefusalCode, SecurityViolation, Trust};

use super::entry::Cost;
use super::question::Check;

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
    /// The nearest cached questions all have this answer.
    Consensus,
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
    /// This pair of questions was reported as a wrong hit.
    Rejected,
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
    /// The cached question that it matched, after scrubbing, unless that is another tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_query: Option<String>,
    /// Whether personal data was taken out of the answer.
    pub scrubbed: bool,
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
    #[serde(flatten, serialize_with = "serialize_refusal")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<BlockedQuery>"))]
    pub refusal: Option<SecurityViolation>,
    #[serde(skip)]
    pub(super) saved: Cost,
}

/// A lookup's `reason` names its miss, so the words of its refusal are its `message`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct BlockedQuery<'a> {
    code: RefusalCode,
    message: &'a str,
}

fn serialize_refusal<S: Serializer>(
    refusal: &Option<SecurityViolation>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let fields = refusal.as_ref().map(|why| BlockedQuery { code: why.code, message: &why.reason });
    fields.serialize(serializer)
}

impl Lookup {
    pub(super) fn miss(reason: Miss, similarity: Option<f32>) -> Self {
        Self {
            status: GetStatus::Miss,
            matched: None,
            id: None,
            response: None,
            matched_query: None,
            scrubbed: false,
            saved: Cost::default(),
            trust: None,
            similarity,
            reason: Some(reason),
            findings: Findings::default(),
            refusal: None,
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

display_as_in_json!(GetStatus, Match, Miss);
