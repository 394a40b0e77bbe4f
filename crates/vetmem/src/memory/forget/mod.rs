//! Erasing notes, one at a time or all that belong to a subject, a source or a writer.

mod copies;
pub(super) mod erasure;
mod returning;
pub(super) mod selection;
mod steps;

use serde::Serialize;

use self::erasure::Forgotten;
use self::selection::{Selected, Selection};
use super::Memory;
use crate::store::{Cause, Event, Kind, Record, Stored};
use crate::{Error, Result};

/// What a selection holds at one moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Preview {
    /// What would be erased.
    #[serde(flatten)]
    pub records: Forgotten,
    /// The ids of the older notes that would be current again.
    pub current_again: Vec<String>,
    /// How many records with no text would go too: reports of wrong hits, and the vectors of queries.
    pub others: usize,
    /// Stands for exactly these records as they now are, in [`Memory::forget_previewed`].
    pub token: String,
}

impl Memory {
    /// What [`Memory::forget`] would erase, with a token that binds an erasure to it.
    pub fn preview(&self, selection: &Selection) -> Result<Preview> {
        let mut session = self.engine.store.read()?;
        let selected = self.narrowed_to(selection)?.select(&mut session, selection)?;
        let mut records = Forgotten::default();
        for Selected { kind, revision } in &selected {
            if let Some(row) = session.record(self.tenant(), *revision)? {
                records.add(*kind, &row);
            }
        }
        let returning = self.current_again(&mut session, &selected)?;
        let current_again = returning.iter().map(|older| older.id().to_string()).collect();
        let others = selected.len().saturating_sub(records.ids.len());
        Ok(Preview { records, current_again, others, token: self.token_of(&selected, &returning) })
    }

    /// Erases the selection. Afterwards nothing in the data directory can decrypt it. Unless it is
    /// the whole tenant, it leaves tombstones, so that no import or ingest brings it back unasked.
    pub fn forget(&self, selection: &Selection) -> Result<Forgotten> {
        self.narrowed_to(selection)?.forget_if(selection, None)
    }

    /// Erases the selection, unless a record has come, gone or changed since the
    /// [`Memory::preview`] that gave `token`. Then nothing is erased, and this is [`Error::Conflict`].
    pub fn forget_previewed(&self, selection: &Selection, token: &str) -> Result<Forgotten> {
        self.narrowed_to(selection)?.forget_if(selection, Some(token))
    }

    fn narrowed_to(&self, selection: &Selection) -> Result<Self> {
        let Selection::Subject(subject) = selection else { return Ok(self.clone()) };
        Ok(Self { actor: self.actor.narrowed_to(self.hasher(), subject)?, ..self.clone() })
    }

    /// It leaves out what a preview does not list, such as the vectors of recent queries.
    fn token_of(&self, selected: &[Selected], returning: &[Record]) -> String {
        let listed = selected
            .iter()
            .filter(|one| matches!(one.kind, Kind::Note | Kind::Quarantined | Kind::Cache));
        let revisions =
            listed.map(|one| one.revision).chain(returning.iter().map(Record::revision));
        let signer = revisions
            .fold(self.hasher().signer("preview"), |signer, revision| signer.number(revision.0));
        signer.hash().as_str().into()
    }

    fn forget_if(&self, selection: &Selection, token: Option<&str>) -> Result<Forgotten> {
        let is_everything = matches!(selection, Selection::All | Selection::Subject(_));
        let subject = self.pinned().filter(|_| is_everything && self.actor.subject().is_some());
        let by = match selection {
            Selection::Id(_) => "id",
            Selection::SourceRef(_) => "source_ref",
            Selection::Writer(..) => "writer",
            Selection::Key(_) => "key",
            Selection::All | Selection::Subject(_) if subject.is_some() => "subject",
            Selection::All | Selection::Subject(_) => "all",
        };
        let event = || Event::new(&self.actor, "forgotten").with("by", by);
        let is_of_source = matches!(selection, Selection::SourceRef(_));
        let cause = if is_of_source { Cause::SourceForgotten } else { Cause::Forgotten };
        let is_whole_tenant = is_everything && self.pinned().is_none();
        let mut forgotten = self.erase(|txn, erasure| {
            let selected = self.select(txn, selection)?;
            if let Some(token) = token && token != self.token_of(&selected, &self.current_again(txn, &selected)?) {
                let why = "the records have changed since the preview, so nothing was erased; preview them again";
                return Err(Error::Conflict(why.into()));
            }
            if is_whole_tenant && selected.len() > steps::STEP {
                txn.hide_all(&self.actor)?;
                erasure.touches_mirror = true;
                return self.take_step(txn, erasure).map(drop);
            }
            for &Selected { kind, revision } in &selected {
                let Some(row) = txn.record(self.tenant(), revision)? else { continue };
                if is_everything && subject.is_none() {
                    erasure.remove(txn, kind, &row, event())?;
                } else {
                    erasure.bury(txn, kind, &row, cause, event())?;
                }
            }
            match &subject {
                Some(subject) => txn.bury_subject(&subject.own, Event::new(&self.actor, "subject_erased")),
                // An answer that is on its way to the cache must learn of this.
                None if selected.is_empty() && !matches!(selection, Selection::Key(_)) => txn.log(None, event()),
                None => Ok(()),
            }
        })?;
        if is_whole_tenant {
            forgotten.merge(self.finish_erasure()?);
        }
        Ok(forgotten)
    }
}
