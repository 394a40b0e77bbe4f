//! A note on its way in.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::anomaly::Decision;
use vetmem_guard::{Pseudonyms, Trust};

use crate::Result;
use crate::auth::{NestedSubject, check_name};
use crate::crypto::{Hasher, KeyedHash};
use crate::memory::body::Body;
use crate::memory::file_mark::{ExportedFile, PassageContent};
use crate::memory::{Origin, Refusal};
use crate::runtime::time;
use crate::store::{FileMark, Record};

pub(super) const DEFAULT_DOMAIN: &str = "general";

/// A note to remember.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct NewNote {
    /// What to remember.
    pub text: String,
    /// The person, agent or project that it belongs to. A note without one is common to all.
    pub subject: Option<String>,
    /// Who is speaking. The default is `unknown`.
    pub trust: Option<Trust>,
    /// The topic, `general` by default. The anomaly gate compares notes within one.
    pub domain: Option<String>,
    /// The kind of source, `conversation` by default.
    pub source_type: Option<String>,
    /// The source itself, such as a URL. All notes from one can be forgotten together.
    pub source_ref: Option<String>,
    /// A name that is unique among its subject's notes. Writing it again replaces the note.
    pub key: Option<String>,
    /// Any JSON to keep with it. It is screened like the text.
    pub metadata: Option<Value>,
    /// When it happened, in RFC 3339 or as a date. The default is now.
    #[serde(default, deserialize_with = "time::deserialize")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub at: Option<Timestamp>,
    /// Seconds until it expires. None or zero means never.
    pub ttl_s: Option<f64>,
    /// The id of a note of the same subject that this one outdates. That note leaves recall, and
    /// stays in this one's history.
    pub supersedes: Option<String>,
    #[serde(skip)]
    pub(crate) exported: Option<Exported>,
    #[serde(skip)]
    pub(crate) file: Option<FileMark>,
    /// What tells it from the other turns of its chat.
    #[serde(skip)]
    pub(crate) turn: Option<KeyedHash>,
    /// Whether it is taken in even if it was erased.
    #[serde(skip)]
    pub(crate) restore: bool,
}

/// What an imported note brings from the store that it was in.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Exported {
    pub(crate) id: Option<String>,
    pub(crate) origin: Option<Origin>,
    pub(crate) expires_at: Option<Timestamp>,
    /// Importing is no way out of quarantine.
    pub(crate) was_quarantined: bool,
    pub(crate) claims: Claims,
}

/// What only an admin's import is believed about.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Claims {
    pub(crate) review: Option<Review>,
    pub(crate) superseded_by: Option<String>,
    pub(crate) held_by: Option<String>,
    pub(crate) anomaly: Option<Decision>,
    pub(crate) file: Option<ExportedFile>,
}

/// What a reviewer has decided about a note that was held.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Review {
    Released,
    /// Released, although it reads as an injection.
    Approved,
}

impl Exported {
    /// Whether it is a reviewer, and not the injection control, who has the say on it.
    pub(super) fn is_for_a_reviewer(&self) -> bool {
        self.was_quarantined || self.claims.review == Some(Review::Approved)
    }

    /// Gives `record` what an admin's row says of the note's past.
    pub(super) fn vouch_for(&self, record: &mut Record, note: &NewNote, hasher: Hasher) {
        let Claims { review, held_by, anomaly, file, .. } = &self.claims;
        let facts = &mut record.facts;
        facts.first_writer = self.origin.as_ref().map(|origin| origin.writer.clone());
        if self.was_quarantined || review.is_some() {
            facts.held_by = held_by.clone();
            facts.anomaly = anomaly.clone();
            facts.is_released = !self.was_quarantined;
            facts.is_approved = facts.is_released && *review == Some(Review::Approved);
        }
        let passage = PassageContent {
            text: &note.text,
            metadata: &note.metadata.clone().unwrap_or_else(|| serde_json::json!({})),
            trust: facts.trust,
            domain: note.domain.as_deref().unwrap_or(DEFAULT_DOMAIN),
        };
        facts.file = file.as_ref().and_then(|file| file.to_mark(hasher, passage));
    }
}

impl NewNote {
    /// A note with only its text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            subject: None,
            trust: None,
            domain: None,
            source_type: None,
            source_ref: None,
            key: None,
            metadata: None,
            at: None,
            ttl_s: None,
            supersedes: None,
            exported: None,
            file: None,
            turn: None,
            restore: false,
        }
    }

    /// Sets [`NewNote::subject`](#structfield.subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Sets [`NewNote::trust`](#structfield.trust).
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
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

    /// Sets [`NewNote::at`](#structfield.at).
    pub fn at(self, at: Timestamp) -> Self {
        Self { at: Some(at), ..self }
    }

    /// Sets the time until it expires.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl_s: Some(ttl.as_secs_f64()), ..self }
    }

    /// Sets [`NewNote::supersedes`](#structfield.supersedes).
    pub fn supersedes(self, id: impl Into<String>) -> Self {
        Self { supersedes: Some(id.into()), ..self }
    }

    pub(crate) fn given_key(&self) -> Option<&str> {
        self.key.as_deref().filter(|key| !key.is_empty())
    }

    pub(crate) fn given_source(&self) -> Option<&str> {
        self.source_ref.as_deref().filter(|source_ref| !source_ref.is_empty())
    }

    /// The nested subject that an imported note had.
    pub(crate) fn exported_nest(&self) -> Option<NestedSubject> {
        let domain = self.domain.as_deref().filter(|_| self.exported.is_some())?;
        match self.subject {
            Some(_) => NestedSubject::of_domain(domain),
            None => NestedSubject::of_format_1(self.source_type.as_deref()?, domain),
        }
    }

    /// Why an imported row cannot become a note, if it cannot.
    pub(crate) fn why_lost(&self, hasher: Hasher) -> Option<Refusal> {
        let exported = self.exported.as_ref()?;
        if exported.expires_at.is_some_and(|end| end <= time::now()) {
            return Some(Refusal::Expired);
        }
        if self.subject.as_deref().is_some_and(|subject| hasher.is_foreign_alias(subject)) {
            return Some(Refusal::SubjectRedacted);
        }
        (exported.was_quarantined && self.text.is_empty()).then_some(Refusal::TextNotKept)
    }

    /// Its text fields with their defaults, as a note of `subject`, for screening.
    pub(crate) fn body<'a>(
        &'a self,
        hasher: Hasher,
        subject: Option<&'a str>,
    ) -> Result<Body<&'a str, &'a Value>> {
        let body = Body {
            text: Some(self.text.as_str()),
            domain: self.domain.as_deref().unwrap_or(DEFAULT_DOMAIN),
            subject,
            key: self.given_key().map(|key| hasher.without_alias(key)),
            source_type: self.source_type.as_deref().unwrap_or("conversation"),
            source_ref: self.given_source().map(|source_ref| hasher.without_alias(source_ref)),
            metadata: self.metadata.as_ref(),
            origin: self.exported.as_ref().and_then(|exported| exported.origin.clone()),
            pseudonyms: Pseudonyms::default(),
        };
        check_name("domain", body.domain)?;
        check_name("source_type", body.source_type)?;
        body.origin.iter().try_for_each(|origin| check_name("writer", &origin.writer))?;
        Ok(body)
    }
}
