//! Notes as rows of JSON, out of one store and into another.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::browse::as_kept;
use super::{Memory, NewNote, Note, Origin, Status, Withheld};
use crate::store::{Filter, Kind};
use crate::{Result, Role, parse_request};

/// What an exported row has beyond the fields of a new note.
#[derive(Deserialize)]
struct History {
    status: Option<Status>,
    writer: Option<String>,
    created_at: Option<Timestamp>,
    origin: Option<Origin>,
}

impl NewNote {
    /// Reads a row that [`Memory::export`] wrote. Remembering it records the importer as writer,
    /// keeps the first writer as its [`Origin`], and leaves a quarantined note in quarantine.
    pub fn from_export(mut row: Value) -> Result<Self> {
        let mut history = serde_json::Map::new();
        for name in ["id", "tenant", "anomaly", "status", "writer", "created_at", "origin"] {
            history.extend(row.as_object_mut().and_then(|fields| fields.shift_remove_entry(name)));
        }
        let History { status, writer, created_at, origin } = parse_request(history.into())?;
        Ok(Self {
            origin: origin.or(writer.map(|writer| Origin { writer, created_at })),
            arrives_quarantined: status.is_some_and(|status| status != Status::Stored),
            ..parse_request(row)?
        })
    }
}

impl Memory {
    /// Every stored and quarantined note as it is kept, oldest first, read one at a time.
    pub fn export(&self) -> Result<impl Iterator<Item = Result<Result<Note, Withheld>>>> {
        self.actor.require(Role::Admin, "export")?;
        let mut revisions = Vec::new();
        for kind in [Kind::Note, Kind::Quarantined] {
            revisions.extend(self.engine.store.read()?.revisions(
                self.tenant(),
                Filter::kind(kind),
                usize::MAX,
            )?);
        }
        revisions.sort_unstable();
        Ok(revisions.into_iter().filter_map(|revision| self.export_one(revision).transpose()))
    }

    fn export_one(&self, revision: i64) -> Result<Option<Result<Note, Withheld>>> {
        let Some(row) = self.engine.store.read()?.at_revision(self.tenant(), revision)? else {
            return Ok(None);
        };
        let mut note = as_kept(&row)?;
        if let (Ok(note), Ok(record)) = (&mut note, &row) {
            self.keep_distinct("key", &mut note.key, &record.lookup);
            self.keep_distinct("source", &mut note.source_ref, &record.source);
        }
        Ok(Some(note))
    }

    /// Two keys that were redacted to the same text would merge on import, so each gets a part of
    /// its keyed hash.
    fn keep_distinct(&self, purpose: &str, shown: &mut Option<String>, hash: &str) {
        if let Some(shown) = shown
            && self.hasher().exact(purpose, Some(shown)) != hash
        {
            shown.push_str("#k");
            shown.extend(hash.chars().take(16));
        }
    }
}
