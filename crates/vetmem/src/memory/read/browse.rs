//! Reading notes by id, by key and in lists.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::filter::Filter;
use crate::auth::check_name;
use crate::memory::body::Body;
use crate::memory::{Memory, Note, Withheld};
use crate::runtime::time;
use crate::store::{
    Checked, Expiry, Kind, ResultSize, Revision, Scope, ScopeCount, Select, Session,
};
use crate::{Page, Result, Role};

/// How many revisions a listing asks for at a time, beyond those that it is sure to need.
const READ_AHEAD: usize = 64;

/// Which notes to list. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct NoteFilter {
    /// Of this subject alone. Without it, every subject's notes are listed.
    pub subject: Option<String>,
    /// In this domain.
    pub domain: Option<String>,
    /// By this writer.
    pub writer: Option<String>,
    /// From this source, as it was given before any redaction.
    pub source_ref: Option<String>,
    /// With this key, likewise.
    pub key: Option<String>,
    /// Passing these conditions, as in [`Query::filter`](crate::Query#structfield.filter).
    pub filter: Option<Value>,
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

impl NotePage {
    pub(crate) fn add(&mut self, note: Result<Note, Withheld>) {
        match note {
            Ok(note) => self.notes.push(note),
            Err(withheld) => self.withheld.push(withheld),
        }
    }
}

/// What a tenant has, or the subject that the caller is pinned to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stats {
    /// The tenant.
    pub tenant: String,
    /// Stored notes that have not expired.
    pub notes: u64,
    /// Those of them that the anomaly gate flagged.
    pub flagged: u64,
    /// Notes that wait for review.
    pub quarantined: u64,
    /// The size of the notes with their vectors.
    pub bytes: u64,
    /// Notes in each domain.
    pub domains: BTreeMap<String, u64>,
    /// The length of the audit trail, pruned events included.
    pub audit_events: i64,
    /// The store's embedding model, once it has one.
    pub model: Option<String>,
}

impl Memory {
    /// A stored note, as today's rules allow it to be served.
    pub fn get(&self, id: &str) -> Result<Note> {
        let mut session = self.engine.store.read()?;
        let row = self.row(&mut session, id, &[Kind::Note])?;
        let note = self.with_successor(&mut session, &row, self.present(&row)?)?;
        drop(session);
        note.or_else(|withheld| {
            self.report_withheld(std::slice::from_ref(&withheld))?;
            Err(withheld.into())
        })
    }

    /// A stored or quarantined note exactly as it is kept, for a person to judge.
    pub fn inspect(&self, id: &str) -> Result<Note> {
        self.actor.require(Role::Admin, "inspect a note")?;
        let mut session = self.engine.store.read()?;
        let row = self.row(&mut session, id, &[Kind::Note, Kind::Quarantined])?;
        Ok(self.with_successor(&mut session, &row, self.as_kept(&row)?)??)
    }

    /// Stored notes, superseded ones included, as today's rules allow them to be served.
    pub fn list(&self, wanted: &NoteFilter, page: Page) -> Result<NotePage> {
        wanted.domain.iter().try_for_each(|domain| check_name("domain", domain))?;
        wanted.writer.iter().try_for_each(|writer| check_name("writer", writer))?;
        let filter = Filter::parse(wanted.filter.as_ref())?;
        let hasher = self.hasher();
        let subject = match wanted.subject.as_deref() {
            Some(subject) => Some(self.actor.subject_of(hasher, Some(subject))?.partitions),
            None => self.pinned(),
        };
        let domain = wanted.domain.as_deref().map(|domain| hasher.domain(domain));
        let subtree = self.actor.nest.as_ref().map(|top| hasher.subtree(top));
        let lookup = wanted.key.as_deref().map(|key| hasher.key(key));
        let source = wanted.source_ref.as_deref().map(|source_ref| hasher.source(source_ref));
        let select = Select {
            within: subject.as_ref(),
            scope: domain.as_ref().map(Scope::Is).or(subtree.as_ref().map(Scope::StartsWith)),
            writer: wanted.writer.as_deref(),
            lookup: lookup.as_ref(),
            source: source.as_ref(),
            ..Select::kind(Kind::Note)
        };
        self.read_page(select, page, |session, row| {
            let note = self.present_if(row, &filter)?;
            note.map(|note| self.with_successor(session, row, note)).transpose()
        })
    }

    /// Counts the notes.
    pub fn stats(&self) -> Result<Stats> {
        let mut session = self.engine.store.read()?;
        let tenant = self.tenant();
        let pinned = self.pinned();
        let stored = Select {
            within: pinned.as_ref(),
            expiry: Some(Expiry::LiveAt(time::now())),
            ..Select::kind(Kind::Note)
        };
        let usage = session.usage(tenant, stored)?;
        let flagged = Select { flagged: Some(true), ..stored };
        let quarantined = Select { kind: Some(Kind::Quarantined), ..stored };
        Ok(Stats {
            tenant: tenant.into(),
            notes: usage.records,
            flagged: session.usage(tenant, flagged)?.records,
            quarantined: session.usage(tenant, quarantined)?.records,
            bytes: usage.bytes,
            domains: self.count_by_domain(&mut session, stored)?,
            audit_events: session.head(tenant)?.seq.0,
            model: session.model()?,
        })
    }

    /// A column has only a domain's hash, so its name is read from one of its notes.
    fn count_by_domain(
        &self,
        session: &mut Session,
        select: Select,
    ) -> Result<BTreeMap<String, u64>> {
        let mut domains = BTreeMap::new();
        for ScopeCount { newest, records } in session.count_by_scope(self.tenant(), select)? {
            let name = match session.record(self.tenant(), newest)? {
                Some(Ok(record)) => record.body::<Body>()?.domain,
                _ => "(broken seal)".into(),
            };
            *domains.entry(name).or_default() += records;
        }
        Ok(domains)
    }

    /// One moment of the live notes that match `select`, less those that `read` passes over.
    pub(crate) fn read_page(
        &self,
        select: Select,
        page: Page,
        read: impl Fn(&mut Session, &Checked) -> Result<Option<Result<Note, Withheld>>>,
    ) -> Result<NotePage> {
        let size = page.size()?;
        let mut session = self.engine.store.read()?;
        let expiry = Some(Expiry::LiveAt(time::now()));
        let below = page.cursor.map(Revision);
        let mut select = Select { expiry, below, ..select };
        let mut listed = NotePage::default();
        let mut last = None;
        let batch_size = size.saturating_add(READ_AHEAD);
        let mut room = ResultSize::of(&self.actor);
        loop {
            let revisions = session.revisions(self.tenant(), select, batch_size)?;
            for &revision in &revisions {
                let Some(row) = session.record(self.tenant(), revision)? else { continue };
                let Some(note) = read(&mut session, &row)? else { continue };
                if listed.notes.len() + listed.withheld.len() == size || !room.fits(&row) {
                    return Ok(NotePage { next: last, ..listed });
                }
                listed.add(note);
                last = Some(revision.0);
            }
            if revisions.len() < batch_size {
                return Ok(listed);
            }
            select.below = revisions.last().copied();
        }
    }
}
