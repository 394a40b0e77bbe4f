//! Where a record becomes a note: its seal is checked, and it is screened again if the policy has
//! changed since it was written.

use serde::Serialize;
use vetmem_guard::{Findings, Guard};

use super::filter::Filter;
use crate::crypto::{KeyedHash, Partition};
use crate::memory::body::{Body, Screening};
use crate::memory::{Hit, Memory, Note, Status, passage};
use crate::store::{Broken, Checked, Event, Kind, Record, RecordId, Stored};
use crate::{Error, Result};

/// A note that is in the store but was not served.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Withheld {
    /// Its id.
    pub id: String,
    /// `bad_seal` if the row was tampered with, or `policy` if today's rules refuse it.
    pub reason: &'static str,
    /// What those rules found.
    #[serde(flatten)]
    pub findings: Findings,
}

impl Withheld {
    pub(crate) fn bad_seal(id: &RecordId) -> Self {
        Self { id: id.to_string(), reason: "bad_seal", findings: Findings::default() }
    }

    pub(crate) fn policy(id: &RecordId, findings: Findings) -> Self {
        Self { id: id.to_string(), reason: "policy", findings }
    }
}

impl std::fmt::Display for Withheld {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.findings.first() {
            Some(finding) => {
                write!(f, "note {} is withheld under today's rules: {finding}", self.id)
            }
            None => write!(f, "note {} is withheld: its seal is broken", self.id),
        }
    }
}

impl From<Withheld> for Error {
    fn from(withheld: Withheld) -> Self {
        Self::Withheld(withheld.to_string())
    }
}

impl From<Broken> for Error {
    fn from(broken: Broken) -> Self {
        Withheld::bad_seal(&broken.id).into()
    }
}

impl Hit {
    /// Cuts a very long note down to the passage that best fits a query's text and vector.
    pub(crate) fn new(mut note: Note, record: &Record, query: &str, vector: &[f32]) -> Self {
        let best = passage::best(&note.text, &record.vectors, query, vector).map(String::from);
        let truncated = best.is_some();
        note.text = best.unwrap_or(note.text);
        let similarity = record.vectors.nearest(vector).min(1.0);
        Self { note, truncated, score: similarity, similarity }
    }
}

impl Memory {
    /// The note in `row`, as today's rules allow it to be served.
    pub(crate) fn present(&self, row: &Checked) -> Result<Result<Note, Withheld>> {
        match row {
            Ok(record) if !self.is_current(record) => {
                let Screening { findings, body } =
                    record.body::<Body>()?.screen(&self.guard_for(record))?;
                let note = body.map(|body| self.note_of(record, body.into_plain()));
                Ok(note.map_err(|_| Withheld::policy(record.id(), findings)))
            }
            _ => self.as_kept(row),
        }
    }

    /// Whether today's policy is the one that screened it.
    pub(crate) fn is_current(&self, record: &Record) -> bool {
        record.facts.policy.as_deref() == Some(self.scanner().notes.fingerprint())
    }

    /// Today's guard, at the record's own trust. A reviewer's word stands.
    pub(crate) fn guard_for(&self, record: &Record) -> Guard {
        let guard = self.guard().trusting(record.facts.trust);
        if record.facts.is_approved { guard.reporting_injections() } else { guard }
    }

    /// Gives a note that is being served the originals that today's rules let its record keep.
    pub(crate) fn reveal(&self, record: &Record, note: &mut Note) -> Result<bool> {
        let kept: Body = record.body()?;
        if self.is_current(record) {
            return Ok(kept.reveal_in(note));
        }
        let body = kept.screen(&self.guard_for(record))?.body;
        Ok(body.is_ok_and(|body| body.into_plain().reveal_in(note)))
    }

    /// As [`Memory::present`], or `None` if the note does not pass `filter`.
    pub(crate) fn present_if(
        &self,
        row: &Checked,
        filter: &Filter,
    ) -> Result<Option<Result<Note, Withheld>>> {
        // The filter judges what is served, or it would tell what today's rules redact.
        Ok(match self.present(row)? {
            Ok(note) => filter.accepts(&note, self.hasher()).then_some(Ok(note)),
            Err(withheld) => {
                let is_wanted =
                    self.as_kept(row)?.ok().is_none_or(|note| filter.accepts(&note, self.hasher()));
                is_wanted.then_some(Err(withheld))
            }
        })
    }

    pub(crate) fn as_kept(&self, row: &Checked) -> Result<Result<Note, Withheld>> {
        match row {
            Ok(record) => self.read_note(record).map(Ok),
            Err(broken) => Ok(Err(Withheld::bad_seal(&broken.id))),
        }
    }

    pub(crate) fn read_note(&self, record: &Record) -> Result<Note> {
        Ok(self.note_of(record, record.body()?))
    }

    fn note_of(&self, record: &Record, body: Body) -> Note {
        let Record { header, facts, .. } = record;
        let hasher = self.hasher();
        let alias = |shown: &Option<String>,
                     of_original: Option<&KeyedHash>,
                     hash: &dyn Fn(&str) -> KeyedHash| {
            let (shown, of_original) = shown.as_deref().zip(of_original)?;
            (hash(shown) != *of_original).then(|| hasher.alias(shown, of_original))
        };
        let subject_alias = match (&body.subject, &header.partition) {
            (Some(shown), Partition::Subject(hash))
                if !hasher.partitions(shown).contains(&header.partition) =>
            {
                Some(hasher.alias(shown, hash))
            }
            _ => None,
        };
        Note {
            id: header.id.to_string(),
            status: if header.kind == Kind::Note { Status::Stored } else { Status::Quarantined },
            key_alias: alias(&body.key, header.lookup.as_ref(), &|key| hasher.key(key)),
            source_alias: alias(&body.source_ref, header.source.as_ref(), &|name| {
                hasher.source(name)
            }),
            subject_alias,
            text: body.text.unwrap_or_default(),
            tenant: header.tenant.clone(),
            subject: body.subject,
            domain: body.domain,
            key: body.key,
            source_type: body.source_type,
            source_ref: body.source_ref,
            metadata: body.metadata,
            trust: facts.trust,
            writer: header.writer.clone(),
            created_at: header.created_at,
            at: record.at(),
            expires_at: header.expires_at,
            supersedes: header.supersedes.as_ref().map(RecordId::to_string),
            superseded_by: None,
            origin: body.origin,
            anomaly: facts.anomaly.clone(),
            held_by: facts.held_by.clone(),
            flood: facts.flood.clone(),
        }
    }

    /// One request adds one event, however many notes it was denied.
    pub(crate) fn report_withheld(&self, withheld: &[Withheld]) -> Result<()> {
        // Tampering is the graver news.
        let Some(first) = withheld.iter().min_by_key(|note| note.reason != "bad_seal") else {
            return Ok(());
        };
        tracing::warn!(id = first.id, reason = first.reason, all = withheld.len(), "note_withheld");
        let ids: Vec<&str> = withheld.iter().map(|note| note.id.as_str()).collect();
        let event = Event::new(&self.actor, "withheld")
            .with("reason", first.reason)
            .with_findings(&first.findings)
            .with_ids(&ids);
        self.engine.store.write(self.tenant(), |txn| txn.log(Some(&first.id), event))
    }
}
