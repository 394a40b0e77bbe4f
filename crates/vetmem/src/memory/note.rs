//! A note on its way in, at rest, and on its way out.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::anomaly::Decision;
use vetmem_guard::{Findings, Guard, Screened, Verdict, Violation};

use crate::Result;
use crate::actor::check_name;
use crate::store::{Kind, Record, Storable};

/// A note to remember.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct NewNote {
    /// What to remember.
    pub text: String,
    /// The subject area, `general` by default. The anomaly gate compares notes within one.
    pub domain: Option<String>,
    /// The kind of source, `conversation` by default.
    pub source_type: Option<String>,
    /// The source itself, such as a URL. All notes from one can be forgotten together.
    pub source_ref: Option<String>,
    /// A name that is unique in the tenant. Writing it again replaces the note.
    pub key: Option<String>,
    /// Any JSON to keep with it. It is screened like the text.
    pub metadata: Option<Value>,
    #[serde(skip)]
    pub(super) origin: Option<Origin>,
    /// It was in quarantine where it came from, and importing is no way out.
    #[serde(skip)]
    pub(super) arrives_quarantined: bool,
}

impl NewNote {
    /// A note with only its text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            domain: None,
            source_type: None,
            source_ref: None,
            key: None,
            metadata: None,
            origin: None,
            arrives_quarantined: false,
        }
    }

    /// Sets [`NewNote::domain`](#structfield.domain).
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Sets the kind of source and the source itself.
    pub fn source(self, source_type: impl Into<String>, source_ref: impl Into<String>) -> Self {
        Self { source_type: Some(source_type.into()), source_ref: Some(source_ref.into()), ..self }
    }

    /// Sets [`NewNote::key`](#structfield.key).
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sets [`NewNote::metadata`](#structfield.metadata).
    pub fn metadata(self, metadata: Value) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    pub(super) fn domain_or_default(&self) -> &str {
        self.domain.as_deref().unwrap_or("general")
    }

    /// Puts every field through `guard`.
    pub(super) fn screen(
        &self,
        guard: &Guard,
    ) -> Result<(Findings, Result<ScreenedBody, Violation>)> {
        let name = |field: &str, name: &str| -> Result<Verdict> {
            check_name(field.trim_start_matches('/'), name)?;
            Ok(guard.screen_name(field, name))
        };
        let label = |field, label: &Option<String>| -> Result<Verdict<Option<Screened>>> {
            let label = label.as_deref().filter(|label| !label.is_empty());
            Ok(Verdict::optional(label.map(|label| guard.screen_label(field, label)).transpose()?))
        };
        let first_writer = self.origin.as_ref().map(|origin| name("/writer", &origin.writer));
        let names = name("/domain", self.domain_or_default())?
            .and(Verdict::optional(first_writer.transpose()?))
            .and(name("/source_type", self.source_type.as_deref().unwrap_or("conversation"))?);
        let labels = label("/key", &self.key)?.and(label("/source_ref", &self.source_ref)?);
        let metadata = self.metadata.as_ref().map(|json| guard.screen_json("/metadata", json));
        let metadata = Verdict::optional(metadata.transpose()?);

        let verdict = guard.screen("/text", &self.text)?.and(labels).and(metadata).and(names);
        let (findings, outcome) = verdict.into_parts();
        let body = outcome.map(|(((text, (key, source_ref)), metadata), (_, source_type))| Body {
            text: Some(text),
            key,
            source_type,
            source_ref,
            metadata,
            origin: self.origin.clone(),
        });
        Ok((findings, body))
    }
}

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

/// The part of a note's record that holds the user's text.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Body<Text = String, Json = Value> {
    /// Absent in a quarantine that keeps no content.
    pub(super) text: Option<Text>,
    pub(super) key: Option<Text>,
    pub(super) source_type: Text,
    pub(super) source_ref: Option<Text>,
    pub(super) metadata: Option<Json>,
    pub(super) origin: Option<Origin>,
}

pub(super) type ScreenedBody = Body<Screened, Screened<Value>>;

impl Storable for ScreenedBody {}

impl ScreenedBody {
    pub(super) fn text(&self) -> &str {
        self.text.as_ref().map_or("", |text| text)
    }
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
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Note {
    /// Its id, which stays when it is replaced by key or released.
    pub id: String,
    /// Stored or quarantined.
    pub status: Status,
    /// Its text, after redaction. Empty if the quarantine keeps no content.
    pub text: String,
    /// Its tenant.
    pub tenant: String,
    /// Its subject area.
    pub domain: String,
    /// Its key, after redaction.
    pub key: Option<String>,
    /// The kind of source.
    pub source_type: String,
    /// The source, after redaction.
    pub source_ref: Option<String>,
    /// Its metadata, after redaction.
    pub metadata: Option<Value>,
    /// Who wrote it here.
    pub writer: String,
    /// When.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// Where it was first written, if it was imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The anomaly gate's decision, if it flagged the note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anomaly: Option<Decision>,
}

impl Note {
    pub(super) fn from_record(record: &Record) -> Result<Self> {
        let body: Body = record.body()?;
        Ok(Self {
            id: record.id.clone(),
            status: if record.kind == Kind::Note { Status::Stored } else { Status::Quarantined },
            text: body.text.unwrap_or_default(),
            tenant: record.tenant.clone(),
            domain: record.scope.clone(),
            key: body.key,
            source_type: body.source_type,
            source_ref: body.source_ref,
            metadata: body.metadata,
            writer: record.writer.clone(),
            created_at: record.created(),
            origin: body.origin,
            anomaly: serde_json::from_str(&record.decision).ok(),
        })
    }

    /// Its content as if written anew, to be screened again.
    pub(super) fn to_new(&self) -> NewNote {
        NewNote {
            domain: Some(self.domain.clone()),
            source_type: Some(self.source_type.clone()),
            source_ref: self.source_ref.clone(),
            key: self.key.clone(),
            metadata: self.metadata.clone(),
            origin: self.origin.clone(),
            ..NewNote::new(&self.text)
        }
    }

    pub(super) fn with_content(self, body: ScreenedBody) -> Self {
        Self {
            text: body.text.map(Screened::into_inner).unwrap_or_default(),
            key: body.key.map(Screened::into_inner),
            source_ref: body.source_ref.map(Screened::into_inner),
            metadata: body.metadata.map(Screened::into_inner),
            ..self
        }
    }
}
