//! Reading notes by id, by key and in lists.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vetmem_guard::Findings;

use super::{Memory, Note};
use crate::actor::check_name;
use crate::store::{Checked, Event, Filter, Kind, findings_detail};
use crate::{Error, Page, Result, Role};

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
    pub(super) fn bad_seal(id: &str) -> Self {
        Self { id: id.into(), reason: "bad_seal", findings: Findings::default() }
    }

    pub(super) fn policy(id: &str, findings: Findings) -> Self {
        Self { id: id.into(), reason: "policy", findings }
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

/// Which notes to list. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct NoteFilter {
    /// In this domain.
    pub domain: Option<String>,
    /// By this writer.
    pub writer: Option<String>,
    /// From this source, as it was given before any redaction.
    pub source_ref: Option<String>,
    /// With this key, likewise.
    pub key: Option<String>,
}

/// A page of notes, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NotePage {
    /// The notes.
    pub notes: Vec<Note>,
    /// Those of this page that cannot be served.
    pub withheld: Vec<Withheld>,
    /// The cursor of the next page, if there is one.
    pub next: Option<i64>,
}

/// What a tenant has.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stats {
    /// The tenant.
    pub tenant: String,
    /// Notes that can be recalled.
    pub notes: u64,
    /// Those of them that the anomaly gate flagged.
    pub flagged: u64,
    /// Notes that wait for review.
    pub quarantined: u64,
    /// The size of the notes with their vectors.
    pub bytes: u64,
    /// Notes in each domain.
    pub domains: BTreeMap<String, u64>,
    /// The length of the audit trail.
    pub audit_events: i64,
    /// The store's embedding model, once it has one.
    pub model: Option<String>,
}

impl Memory {
    /// A stored note, as today's rules allow it to be served.
    pub fn get(&self, id: &str) -> Result<Note> {
        let row = self.row(&mut self.engine.store.read()?, id, &[Kind::Note])?;
        self.present(&row)?.or_else(|withheld| {
            self.report_withheld(std::slice::from_ref(&withheld))?;
            Err(withheld.into())
        })
    }

    /// A stored or quarantined note exactly as it is kept, for a person to judge.
    pub fn inspect(&self, id: &str) -> Result<Note> {
        self.actor.require(Role::Admin, "inspect a note")?;
        let row = self.row(&mut self.engine.store.read()?, id, &[Kind::Note, Kind::Quarantined])?;
        Ok(as_kept(&row)??)
    }

    /// Stored notes, as today's rules allow them to be served.
    pub fn list(&self, filter: &NoteFilter, page: Page) -> Result<NotePage> {
        let names = [("domain", &filter.domain), ("writer", &filter.writer)];
        names
            .into_iter()
            .try_for_each(|(what, name)| name.iter().try_for_each(|it| check_name(what, it)))?;
        let hash = |purpose, value: &Option<String>| {
            value.as_ref().map(|it| self.hasher().exact(purpose, Some(it)))
        };
        let (lookup, source) = (hash("key", &filter.key), hash("source", &filter.source_ref));
        let filter = Filter {
            scope: filter.domain.as_deref(),
            writer: filter.writer.as_deref(),
            lookup: lookup.as_deref(),
            source: source.as_deref(),
            ..Filter::kind(Kind::Note)
        };
        self.read_page(filter, page, |row| self.present(row))
    }

    /// Counts the tenant's notes.
    pub fn stats(&self) -> Result<Stats> {
        let (mut session, tenant) = (self.engine.store.read()?, self.tenant());
        let (notes, bytes) = session.usage(tenant, Filter::kind(Kind::Note))?;
        Ok(Stats {
            tenant: tenant.into(),
            notes,
            flagged: session
                .usage(tenant, Filter { flagged: Some(true), ..Filter::kind(Kind::Note) })?
                .0,
            quarantined: session.usage(tenant, Filter::kind(Kind::Quarantined))?.0,
            bytes,
            domains: session.count_by_scope(tenant, Kind::Note)?.into_iter().collect(),
            audit_events: session.head(tenant)?.0,
            model: session.model()?,
        })
    }

    pub(super) fn read_page(
        &self,
        filter: Filter,
        page: Page,
        read: impl Fn(&Checked) -> Result<Result<Note, Withheld>>,
    ) -> Result<NotePage> {
        let (rows, next) = self.engine.store.read()?.page(self.tenant(), filter, page)?;
        let mut page = NotePage { next, ..NotePage::default() };
        for row in rows {
            match read(&row)? {
                Ok(note) => page.notes.push(note),
                Err(withheld) => page.withheld.push(withheld),
            }
        }
        Ok(page)
    }

    /// The note in `row`, screened again if the policy has changed since it was written.
    pub(super) fn present(&self, row: &Checked) -> Result<Result<Note, Withheld>> {
        let guard = &self.engine.scanner.notes;
        let is_current = row.as_ref().is_ok_and(|record| record.policy == guard.fingerprint());
        match as_kept(row)? {
            Ok(note) if !is_current => Ok(match note.to_new().screen(guard)? {
                (_, Ok(body)) => Ok(note.with_content(body)),
                (findings, Err(_)) => Err(Withheld::policy(&note.id, findings)),
            }),
            kept => Ok(kept),
        }
    }

    pub(super) fn report_withheld(&self, withheld: &[Withheld]) -> Result<()> {
        if withheld.is_empty() {
            return Ok(());
        }
        self.engine.store.write(self.tenant(), |txn| {
            withheld.iter().try_for_each(|Withheld { id, reason, findings }| {
                tracing::warn!(id, reason, "note_withheld");
                let event = Event::new(&self.actor, "withheld").with("reason", *reason);
                txn.log_about(id, event.with("findings", findings_detail(findings)))
            })
        })
    }
}

pub(super) fn as_kept(row: &Checked) -> Result<Result<Note, Withheld>> {
    match row {
        Ok(record) => Note::from_record(record).map(Ok),
        Err(broken) => Ok(Err(Withheld::bad_seal(&broken.id))),
    }
}
