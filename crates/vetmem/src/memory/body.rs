//! The part of a note's record that holds the user's text.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::{Findings, Guard, Pseudonyms, Screened, Trust, Verdict, Violation};

use super::{Note, Origin};
use crate::Result;
use crate::crypto::Hasher;
use crate::index::{sketch, terms};
use crate::store::{Record, Storable};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body<Text = String, Json = Value> {
    /// Absent if format 2 held it with `quarantine_raw_content: false`.
    pub(crate) text: Option<Text>,
    pub(crate) domain: Text,
    pub(super) subject: Option<Text>,
    pub(super) key: Option<Text>,
    pub(crate) source_type: Text,
    pub(super) source_ref: Option<Text>,
    pub(crate) metadata: Option<Json>,
    pub(crate) origin: Option<Origin>,
    /// The originals of the tokens that screening put in these fields. This is their only copy.
    #[serde(default, skip_serializing_if = "Pseudonyms::is_empty")]
    pub(super) pseudonyms: Pseudonyms,
}

pub(super) type ScreenedBody = Body<Screened, Screened<Value>>;

impl Storable for ScreenedBody {}

/// What the controls made of a note.
pub(super) struct Screening {
    pub(super) findings: Findings,
    pub(super) body: Result<ScreenedBody, Violation>,
}

impl<Text: AsRef<str>, Json: std::borrow::Borrow<Value>> Body<Text, Json> {
    /// Puts every field through `guard`.
    pub(super) fn screen(&self, guard: &Guard) -> Result<Screening> {
        // The names that go with a page are its fetcher's words, and not the page's.
        let names = guard.trusting(guard.trust().max(Trust::Unknown));
        let label = |field, label: &Option<Text>| -> Result<Verdict<Option<Screened>>> {
            let verdict = label.as_ref().map(|label| names.screen_label(field, label.as_ref()));
            Ok(Verdict::optional(verdict.transpose()?))
        };
        let text = self.text.as_ref().map(|text| guard.screen("/text", text.as_ref()));
        let metadata = self.metadata.as_ref().map(Json::borrow);
        let metadata = metadata.map(|json| guard.screen_json("/metadata", json)).transpose()?;
        let first_writer = self.origin.as_ref().map(|origin| origin.writer.as_str());
        let first_writer = first_writer.map(|writer| names.screen_name("/writer", writer));

        let mut findings = Findings::default();
        let text = findings.absorb(Verdict::optional(text.transpose()?));
        let key = findings.absorb(label("/key", &self.key)?);
        let source_ref = findings.absorb(label("/source_ref", &self.source_ref)?);
        let subject = findings.absorb(label("/subject", &self.subject)?);
        let metadata = findings.absorb(Verdict::optional(metadata));
        let domain = findings.absorb(names.screen_name("/domain", self.domain.as_ref()));
        let first_writer = findings.absorb(Verdict::optional(first_writer));
        let source_type =
            findings.absorb(names.screen_public_name("/source_type", self.source_type.as_ref()));
        let body = text.and_then(|text| {
            Ok(Body {
                text,
                key: key?,
                source_ref: source_ref?,
                subject: subject?,
                metadata: metadata?,
                domain: domain?,
                origin: first_writer.map(|_| self.origin.clone())?,
                source_type: source_type?,
                pseudonyms: self.pseudonyms.clone(),
            })
        });
        Ok(Screening { findings, body: body.map(|body| body.with_new_pseudonyms(guard)) })
    }
}

impl Body {
    /// Puts back the originals of its own tokens, and says whether there were any. A token that
    /// its writer pasted in has no original here.
    pub(super) fn reveal_in(&self, note: &mut Note) -> bool {
        let labels = [&mut note.subject, &mut note.key, &mut note.source_ref];
        for text in labels.into_iter().flatten().chain([&mut note.text]) {
            *text = self.pseudonyms.restore(text);
        }
        note.metadata = note.metadata.as_ref().map(|json| self.pseudonyms.restore_json(json));
        !self.pseudonyms.is_empty()
    }
}

impl ScreenedBody {
    fn with_new_pseudonyms(mut self, guard: &Guard) -> Self {
        guard.retain_permitted(&mut self.pseudonyms);
        let texts = [&self.text, &self.key, &self.source_ref, &self.subject].into_iter().flatten();
        for new in
            texts.map(Screened::pseudonyms).chain(self.metadata.iter().map(Screened::pseudonyms))
        {
            self.pseudonyms.merge(new);
        }
        self
    }

    pub(super) fn text(&self) -> &str {
        self.text.as_ref().map_or("", |text| text)
    }

    pub(super) fn into_plain(self) -> Body {
        Body {
            text: self.text.map(Screened::into_inner),
            domain: self.domain.into_inner(),
            subject: self.subject.map(Screened::into_inner),
            key: self.key.map(Screened::into_inner),
            source_type: self.source_type.into_inner(),
            source_ref: self.source_ref.map(Screened::into_inner),
            metadata: self.metadata.map(Screened::into_inner),
            origin: self.origin,
            pseudonyms: self.pseudonyms,
        }
    }
}

/// What the index needs of a note whose vectors are those of `text`.
pub(crate) fn sketch_of(hasher: Hasher, record: &Record, text: &str) -> Option<Vec<u8>> {
    sketch::encode(hasher, record, text, &terms::of(text, hasher))
}
