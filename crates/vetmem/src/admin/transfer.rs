//! A tenant's or a subject's records as rows of JSON, out of one store and into another.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::cache::{ExportedRejection, Put};
use crate::crypto::Spool;
use crate::memory::{Originals, Remembered, Status, Withheld};
use crate::store::RecordId;
use crate::{Actor, NewChat, NewEntry, NewNote, Result, Vetmem, parse_request};

/// What a row of an export holds.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RowKind {
    Note,
    Quarantined,
    Cache,
    Rejection,
}

#[derive(Deserialize)]
struct KindField {
    kind: Option<RowKind>,
}

/// A row of an export, ready to import.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Import {
    /// A stored or quarantined note.
    Note(Box<NewNote>),
    /// A chat, of which each turn is a note.
    Chat(Box<NewChat>),
    /// A cache entry.
    Entry(Box<NewEntry>),
    /// A report that two questions must not share an answer.
    Rejection(Box<ExportedRejection>),
}

/// What came of importing a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
#[non_exhaustive]
#[must_use = "the row may have been refused"]
pub enum Imported {
    /// It was a note.
    Note(Box<Remembered>),
    /// It was a cache entry, or a rejection.
    Entry(Put),
}

impl Import {
    /// Reads a row that [`Vetmem::export`] wrote. A row with no `kind` is a note.
    pub fn from_export(mut row: Value) -> Result<Self> {
        let kind = row.as_object_mut().and_then(|fields| fields.shift_remove("kind"));
        let KindField { kind } = parse_request(json!({ "kind": kind }))?;
        match kind {
            Some(RowKind::Cache) => return Ok(Self::Entry(NewEntry::from_export(row)?.into())),
            Some(RowKind::Rejection) => return Ok(Self::Rejection(Box::new(parse_request(row)?))),
            Some(RowKind::Quarantined) => row["status"] = json!(Status::Quarantined),
            Some(RowKind::Note) | None => {}
        }
        Ok(NewNote::from_export(row)?.into())
    }

    /// The same row, which an admin may import even if it was erased.
    #[must_use]
    pub fn restore(mut self, restore: bool) -> Self {
        match &mut self {
            Self::Note(note) => note.restore = restore,
            Self::Chat(_) => {}
            Self::Entry(entry) => entry.restore = restore,
            Self::Rejection(rejection) => rejection.restore = restore,
        }
        self
    }
}

impl From<NewNote> for Import {
    fn from(note: NewNote) -> Self {
        Self::Note(note.into())
    }
}

impl Vetmem {
    /// The tenant's notes at one moment, stored and quarantined, as rows of JSON. Each row has a
    /// `kind`: `note`, `quarantined` or `cache`.
    ///
    /// For an actor that is pinned to a subject, this is all that is kept about that subject,
    /// cache entries included.
    pub fn export(
        &self,
        actor: &Actor,
    ) -> Result<impl Iterator<Item = Result<Result<Value, Withheld>>> + use<>> {
        self.export_with(actor, Originals::Hidden)
    }

    /// As [`Vetmem::export`], with the originals of each note's own pseudonyms. It is audited.
    pub fn export_revealed(
        &self,
        actor: &Actor,
    ) -> Result<impl Iterator<Item = Result<Result<Value, Withheld>>> + use<>> {
        actor.require_reveal()?;
        self.export_with(actor, Originals::Revealed)
    }

    fn export_with(
        &self,
        actor: &Actor,
        originals: Originals,
    ) -> Result<impl Iterator<Item = Result<Result<Value, Withheld>>> + use<>> {
        let is_of_subject = actor.subject().is_some();
        let mut spool = Spool::new()?;
        let mut revealed = Vec::new();
        let mut session = self.engine.store.read()?;
        self.memory(actor).each_exported(&mut session, originals, |note| {
            spool.push(&note.map(|note| {
                revealed.extend(note.revealed);
                let kind = if note.status == Status::Stored {
                    RowKind::Note
                } else {
                    RowKind::Quarantined
                };
                with_kind(kind, note.fields)
            }))
        })?;
        if is_of_subject {
            self.cache(actor).each_exported(&mut session, |entry| {
                spool.push(&entry.map(|fields| with_kind(RowKind::Cache, fields)))
            })?;
        }
        drop(session);
        self.memory(actor).report_revealed(&revealed)?;
        rows_of(spool)
    }

    /// The live cache entries and the rejections of the tenant, or of the actor's subject, at one
    /// moment. Each row has the `kind` `cache` or `rejection`, and [`Vetmem::import`] reads it.
    pub fn export_cache(
        &self,
        actor: &Actor,
    ) -> Result<impl Iterator<Item = Result<Result<Value, Withheld>>> + use<>> {
        let mut spool = Spool::new()?;
        let mut session = self.engine.store.read()?;
        self.cache(actor).each_exported(&mut session, |entry| {
            spool.push(&entry.map(|fields| with_kind(RowKind::Cache, fields)))
        })?;
        self.cache(actor).each_exported_rejection(&mut session, |rejection| {
            spool.push(&rejection.map(|fields| with_kind(RowKind::Rejection, fields)))
        })?;
        rows_of(spool)
    }

    /// Puts rows through the controls as new writes by `actor`, and gives an outcome for each. It
    /// leaves out what the store has already, and what was erased.
    pub fn import(&self, actor: &Actor, rows: Vec<Import>) -> Vec<Result<Imported>> {
        let (memory, cache) = (self.memory(actor), self.cache(actor));
        let of_note = |outcome: Result<Remembered>| Ok(Imported::Note(outcome?.into()));
        let mut outcomes = Vec::with_capacity(rows.len());
        let mut rows = rows.into_iter().peekable();
        while let Some(row) = rows.next() {
            match row {
                // Notes that follow one another are embedded together.
                Import::Note(first) => {
                    let mut notes = vec![*first];
                    while let Some(Import::Note(next)) =
                        rows.next_if(|row| matches!(row, Import::Note(_)))
                    {
                        notes.push(*next);
                    }
                    outcomes.extend(memory.remember_many(notes).into_iter().map(of_note));
                }
                Import::Chat(chat) => outcomes.push(of_note(memory.remember_chat(*chat))),
                Import::Entry(entry) => outcomes.push(cache.put(*entry).map(Imported::Entry)),
                Import::Rejection(row) => {
                    outcomes.push(cache.import_rejection(*row).map(Imported::Entry))
                }
            }
        }
        outcomes
    }
}

fn with_kind(kind: RowKind, fields: Map<String, Value>) -> Map<String, Value> {
    [("kind".into(), json!(kind))].into_iter().chain(fields).collect()
}

fn rows_of(spool: Spool) -> Result<impl Iterator<Item = Result<Result<Value, Withheld>>>> {
    let rows = spool.into_rows::<Result<Value, RecordId>>()?;
    Ok(rows.map(|row| Ok(row?.map_err(|id| Withheld::bad_seal(&id)))))
}
