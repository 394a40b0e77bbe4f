//! Erasing notes, one at a time or all that a source or a writer put in.

use jiff::Timestamp;
use serde::Serialize;

use super::Memory;
use crate::actor::check_name;
use crate::store::{Checked, Event, Filter, Kind, Session, Txn, place};
use crate::{Error, Result, Role};

const FORGETTABLE: [Kind; 4] = [Kind::Note, Kind::Quarantined, Kind::Cache, Kind::Query];

/// What to forget, within one tenant. All but `Id` reach its cache entries too.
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

impl Forgotten {
    pub(super) fn of(records: impl IntoIterator<Item = (Kind, String)>) -> Self {
        let mut forgotten = Self::default();
        records.into_iter().for_each(|(kind, id)| forgotten.add(kind, id));
        forgotten
    }

    fn add(&mut self, kind: Kind, id: String) {
        match kind {
            Kind::Note => self.notes += 1,
            Kind::Quarantined => self.quarantined += 1,
            Kind::Cache => self.cache_entries += 1,
            Kind::Query | Kind::Key => return,
        }
        self.ids.push(id);
    }
}

impl Memory {
    /// What [`Memory::forget`] would erase.
    pub fn preview_forget(&self, selection: &Selection) -> Result<Forgotten> {
        let mut session = self.engine.store.read()?;
        let mut forgotten = Forgotten::default();
        for (kind, revision) in self.select(&mut session, selection)? {
            if let Some(row) = session.at_revision(self.tenant(), revision)? {
                forgotten.add(kind, place(&row).0.into());
            }
        }
        Ok(forgotten)
    }

    /// Erases the selection. Afterwards its text is in no file of the data directory, which on
    /// SQLite means that the database is rewritten.
    pub fn forget(&self, selection: &Selection) -> Result<Forgotten> {
        let by = match selection {
            Selection::Id(_) => "id",
            Selection::SourceRef(_) => "source_ref",
            Selection::Writer(..) => "writer",
            Selection::All => "all",
        };
        self.erase(|txn| {
            let mut forgotten = Forgotten::default();
            for (kind, revision) in self.select(txn, selection)? {
                if let Some(row) = txn.at_revision(self.tenant(), revision)? {
                    txn.remove(&row, Event::new(&self.actor, "forgotten").with("by", by))?;
                    forgotten.add(kind, place(&row).0.into());
                }
            }
            Ok(forgotten)
        })
    }

    /// Commits `remove`, and clears every copy of what it removed.
    pub(super) fn erase(
        &self,
        remove: impl FnOnce(&mut Txn) -> Result<Forgotten>,
    ) -> Result<Forgotten> {
        let forgotten = self.engine.store.write(self.tenant(), |txn| {
            let forgotten = remove(txn)?;
            self.prune_mirror(txn).map(|()| forgotten)
        })?;
        self.engine.store.erase_deleted()?;
        Ok(forgotten)
    }

    fn select(&self, session: &mut Session, selection: &Selection) -> Result<Vec<(Kind, i64)>> {
        let source;
        let filter = match selection {
            Selection::Id(id) => return self.select_one(session, id).map(|one| vec![one]),
            Selection::SourceRef(source_ref) if source_ref.is_empty() => {
                return Err(Error::Invalid("source_ref is empty".into()));
            }
            Selection::SourceRef(source_ref) => {
                source = self.hasher().exact("source", Some(source_ref));
                Filter { source: Some(&source), ..Filter::default() }
            }
            Selection::Writer(writer, since) => {
                check_name("writer", writer)?;
                Filter {
                    writer: Some(writer),
                    since: since.map(|it| it.as_microsecond()),
                    ..Filter::default()
                }
            }
            Selection::All => Filter::default(),
        };
        self.actor.require(Role::Admin, "forget in bulk")?;
        let mut selected = Vec::new();
        for kind in FORGETTABLE {
            let revisions = session.revisions(
                self.tenant(),
                Filter { kind: Some(kind), ..filter },
                usize::MAX,
            )?;
            selected.extend(revisions.into_iter().map(|revision| (kind, revision)));
        }
        Ok(selected)
    }

    fn select_one(&self, session: &mut Session, id: &str) -> Result<(Kind, i64)> {
        self.actor.require(Role::Writer, "forget")?;
        let row: Checked = self.row(session, id, &[Kind::Note, Kind::Quarantined])?;
        let record = row.as_ref().ok();
        // A writer cannot take its own note out of review, and the evidence with it.
        let owner = record.filter(|it| it.kind == Kind::Note).map(|it| it.writer.as_str());
        self.actor.require_owner(owner, "forget another writer's note, or one in quarantine")?;
        Ok((record.map_or(Kind::Note, |record| record.kind), place(&row).1))
    }
}
