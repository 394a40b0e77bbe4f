//! Erasing notes, one at a time or all that belong to a subject, a source or a writer.

use jiff::Timestamp;
use serde::Serialize;

use super::Memory;
use crate::auth::check_name;
use crate::store::{Checked, Event, Kind, Revision, Select, Session, Stored, Txn};
use crate::{Error, Result, Role};

/// What to forget, within the actor's tenant, or within the subject that it is pinned to.
/// `Subject`, `SourceRef`, `Writer` and `All` reach cache entries too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Selection {
    /// One stored or quarantined note.
    Id(String),
    /// Everything from a source, as it was given before any redaction.
    SourceRef(String),
    /// Everything by a writer, or only what it wrote at or after a time.
    Writer(String, Option<Timestamp>),
    /// Everything.
    All,
    /// Everything that belongs to a subject: notes, their history, and what is in quarantine.
    Subject(String),
    /// The stored and quarantined notes with a key.
    Key(String),
}

/// What was forgotten, or would be.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forgotten {
    /// How many stored notes.
    pub notes: usize,
    /// How many quarantined notes.
    pub quarantined: usize,
    /// How many cache entries.
    pub cache_entries: usize,
    /// The ids of them all.
    pub ids: Vec<String>,
}

/// What a selection holds at one moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Preview {
    /// What would be erased.
    #[serde(flatten)]
    pub records: Forgotten,
    /// Stands for exactly these records as they now are, in [`Memory::forget_previewed`].
    pub token: String,
}

impl Forgotten {
    fn add(&mut self, kind: Kind, row: &Checked) {
        match kind {
            Kind::Note => self.notes += 1,
            Kind::Quarantined => self.quarantined += 1,
            Kind::Cache => self.cache_entries += 1,
            Kind::Query | Kind::Key | Kind::Rejection => return,
        }
        self.ids.push(row.id().to_string());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.notes += other.notes;
        self.quarantined += other.quarantined;
        self.cache_entries += other.cache_entries;
        self.ids.extend(other.ids);
    }
}

/// The removals of one transaction.
#[derive(Default)]
pub(super) struct Erasure {
    forgotten: Forgotten,
    /// Whether the quarantine's file may have a line that must go.
    pub(super) touches_mirror: bool,
}

impl Erasure {
    pub(super) fn remove(
        &mut self,
        txn: &mut Txn,
        kind: Kind,
        row: &Checked,
        event: Event,
    ) -> Result<()> {
        self.touches_mirror |= kind == Kind::Quarantined || row.is_err();
        self.forgotten.add(kind, row);
        txn.remove(row, event)
    }
}

struct Selected {
    kind: Kind,
    revision: Revision,
}

impl Memory {
    /// What [`Memory::forget`] would erase, with a token that binds an erasure to it.
    pub fn preview(&self, selection: &Selection) -> Result<Preview> {
        let mut session = self.engine.store.read()?;
        let selected = self.select(&mut session, selection)?;
        let mut records = Forgotten::default();
        for Selected { kind, revision } in &selected {
            if let Some(row) = session.record(self.tenant(), *revision)? {
                records.add(*kind, &row);
            }
        }
        Ok(Preview { records, token: self.token_of(&selected) })
    }

    /// Erases the selection. Afterwards nothing in the data directory can decrypt it.
    pub fn forget(&self, selection: &Selection) -> Result<Forgotten> {
        self.forget_if(selection, None)
    }

    /// Erases the selection, unless a record has come, gone or changed since the [`Memory::preview`] that gave
    /// `token`. Then nothing is erased, and this is [`Error::Conflict`].
    pub fn forget_previewed(&self, selection: &Selection, token: &str) -> Result<Forgotten> {
        self.forget_if(selection, Some(token))
    }

    /// It leaves out what a preview does not list, such as the vectors of recent queries.
    fn token_of(&self, selected: &[Selected]) -> String {
        let listed = selected
            .iter()
            .filter(|one| matches!(one.kind, Kind::Note | Kind::Quarantined | Kind::Cache));
        let signer = listed
            .fold(self.hasher().signer("preview"), |signer, one| signer.number(one.revision.0));
        signer.hash().as_str().into()
    }

    fn forget_if(&self, selection: &Selection, token: Option<&str>) -> Result<Forgotten> {
        let by = match selection {
            Selection::Id(_) => "id",
            Selection::SourceRef(_) => "source_ref",
            Selection::Writer(..) => "writer",
            Selection::All if self.actor.subject().is_none() => "all",
            Selection::All | Selection::Subject(_) => "subject",
            Selection::Key(_) => "key",
        };
        self.erase(|txn, erasure| {
            let selected = self.select(txn, selection)?;
            if token.is_some_and(|token| token != self.token_of(&selected)) {
                let why = "the records have changed since the preview, so nothing was erased; preview them again";
                return Err(Error::Conflict(why.into()));
            }
            for Selected { kind, revision } in selected {
                if let Some(row) = txn.record(self.tenant(), revision)? {
                    let event = Event::new(&self.actor, "forgotten").with("by", by);
                    erasure.remove(txn, kind, &row, event)?;
                }
            }
            Ok(())
        })
    }

    /// Commits `remove`, and clears every copy of what it removed.
    pub(super) fn erase(
        &self,
        remove: impl FnOnce(&mut Txn, &mut Erasure) -> Result<()>,
    ) -> Result<Forgotten> {
        let mut erasure = Erasure::default();
        let mirror = &self.process.mirror;
        let staged = self.engine.store.write(self.tenant(), |txn| {
            remove(txn, &mut erasure)?;
            let is_stale = erasure.touches_mirror || mirror.is_behind(self.tenant());
            is_stale.then(|| mirror.stage_rewrite(txn, self.tenant())).transpose()
        })?;
        let published = staged.map_or(Ok(()), |staged| staged.publish());
        self.engine.store.erase_deleted()?;
        published.map(|()| erasure.forgotten)
    }

    fn select(&self, session: &mut Session, selection: &Selection) -> Result<Vec<Selected>> {
        let (hasher, pinned) = (self.hasher(), self.pinned());
        let within = Select { partition: pinned.as_ref(), ..Select::default() };
        let select = match selection {
            Selection::Id(id) => return Ok(vec![self.select_one(session, id)?]),
            Selection::SourceRef(source_ref) if source_ref.is_empty() => {
                return Err(Error::Invalid("source_ref is empty".into()));
            }
            Selection::SourceRef(source_ref) => {
                Select { source: Some(&hasher.source(source_ref)), ..within }
            }
            Selection::Writer(writer, since) => {
                check_name("writer", writer)?;
                Select { writer: Some(writer), since: *since, ..within }
            }
            Selection::All => within,
            Selection::Subject(subject) => Select {
                partition: Some(&self.actor.subject_of(hasher, Some(subject))?.partition),
                ..within
            },
            Selection::Key(key) => Select { lookup: Some(&hasher.key(key)), ..within },
        };
        self.actor.require(Role::Admin, "forget in bulk")?;
        let mut selected = Vec::new();
        for kind in Kind::FORGETTABLE {
            let revisions =
                session.all_revisions(self.tenant(), Select { kind: Some(kind), ..select })?;
            selected.extend(revisions.into_iter().map(|revision| Selected { kind, revision }));
        }
        Ok(selected)
    }

    fn select_one(&self, session: &mut Session, id: &str) -> Result<Selected> {
        self.actor.require(Role::Writer, "forget")?;
        let row = self.any_row(session, id, &[Kind::Note, Kind::Quarantined])?;
        self.require_own_subject(&row, "forget")?;
        let header = row.as_ref().ok().map(|record| &record.header);
        // A writer cannot take its own note out of review, and the evidence with it.
        let owner = header.filter(|note| note.kind == Kind::Note).map(|note| note.writer.as_str());
        self.actor.require_owner(owner, "forget another writer's note, or one in quarantine")?;
        Ok(Selected { kind: header.map_or(Kind::Note, |note| note.kind), revision: row.revision() })
    }
}
