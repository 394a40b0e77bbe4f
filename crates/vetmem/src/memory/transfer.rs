//! Notes as rows of JSON, out of one store and into another.

use foldhash::HashSet;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use vetmem_guard::Trust;

use super::write::new_note::Exported;
use super::{Memory, NewNote, Note, Origin, Status};
use crate::crypto::Hasher;
use crate::runtime::time;
use crate::store::{Checked, Expiry, Kind, RecordId, ResultSize, Select, Session, Stored};
use crate::{Result, Role, parse_request};

const EXPORTED: [Kind; 2] = [Kind::Note, Kind::Quarantined];

/// What an exported row has beyond the fields of a new note.
#[derive(Deserialize)]
struct Extra {
    id: Option<Value>,
    status: Option<Status>,
    writer: Option<String>,
    created_at: Option<Timestamp>,
    expires_at: Option<Timestamp>,
    origin: Option<Origin>,
}

const EXTRA: [&str; 14] = [
    "id",
    "status",
    "writer",
    "created_at",
    "expires_at",
    "origin",
    "tenant",
    "anomaly",
    "superseded_by",
    "held_by",
    "flood",
    "key_alias",
    "source_alias",
    "subject_alias",
];

impl NewNote {
    /// Reads a row of an export. Remembering it records the importer as writer,
    /// keeps the first writer as its [`Origin`], and leaves a quarantined note in quarantine.
    pub(crate) fn from_export(mut row: Value) -> Result<Self> {
        let mut extra = Map::new();
        if let Some(fields) = row.as_object_mut() {
            extra.extend(EXTRA.iter().filter_map(|name| fields.shift_remove_entry(*name)));
        }
        let Extra { id, status, writer, created_at, expires_at, origin } =
            parse_request(extra.into())?;
        let note: Self = parse_request(row)?;
        let origin = origin.or(writer.map(|writer| Origin { writer, created_at }));
        let at = note.at.or(origin.as_ref().and_then(|origin| origin.created_at));
        let lifetime = expires_at.zip(created_at).map(|(end, start)| end.duration_since(start));
        let exported = Exported {
            id: id.as_ref().and_then(Value::as_str).map(String::from),
            origin,
            expires_at,
            was_quarantined: status.is_some_and(|status| status != Status::Stored),
        };
        let ttl_s = note.ttl_s.or(lifetime.map(|lifetime| lifetime.as_secs_f64().max(0.0)));
        Ok(Self { at, ttl_s, exported: Some(exported), ..note })
    }
}

impl Note {
    /// Its row in an export. A field that says nothing new is left out.
    pub(crate) fn to_row(&self) -> Map<String, Value> {
        let first_written = self.origin.as_ref().and_then(|origin| origin.created_at);
        let Ok(Value::Object(mut row)) = serde_json::to_value(self) else { return Map::new() };
        row.retain(|name, _| match name.as_str() {
            "subject" => self.subject.is_some(),
            "trust" => self.trust != Trust::default(),
            "at" => self.at != first_written.unwrap_or(self.created_at),
            "flood" | "key_alias" | "source_alias" | "subject_alias" => false,
            _ => true,
        });
        row
    }
}

impl Memory {
    /// Visits each note, or the id of one whose seal is broken. A note comes after the one that
    /// it outdates, so that an import can link them again.
    pub(crate) fn each_exported(
        &self,
        session: &mut Session,
        mut visit: impl FnMut(Result<Note, RecordId>) -> Result<()>,
    ) -> Result<()> {
        self.actor.require(Role::Admin, "export")?;
        let now = time::now();
        let pinned = self.pinned();
        let mut revisions = Vec::new();
        for kind in EXPORTED {
            let partition = pinned.as_ref();
            let expiry = Some(Expiry::LiveAt(now));
            let select = Select { partition, expiry, ..Select::kind(kind) };
            revisions.extend(session.all_revisions(self.tenant(), select)?);
        }
        revisions.sort_unstable();

        let mut done = HashSet::default();
        let mut room = ResultSize::of(&self.actor);
        let mut waiting: Vec<_> = revisions.into_iter().rev().collect();
        while let Some(revision) = waiting.pop() {
            let row = session.record(self.tenant(), revision)?;
            let Some(row) = row.filter(|_| !done.contains(&revision)) else { continue };
            let outdated = match &row {
                Ok(record) => self.outdated_by(session, record, &EXPORTED, now)?,
                Err(_) => None,
            };
            match outdated.as_ref().map(Stored::revision) {
                Some(older) if !done.contains(&older) => waiting.extend([revision, older]),
                older => {
                    done.insert(revision);
                    room.require(&row, "export a subject at a time, or use the command line")?;
                    visit(self.exported(session, &row, older.is_some())?)?;
                }
            }
        }
        Ok(())
    }

    fn exported(
        &self,
        session: &mut Session,
        row: &Checked,
        outdates_a_note: bool,
    ) -> Result<Result<Note, RecordId>> {
        let Ok(record) = row else { return Ok(Err(row.id().clone())) };
        let header = &record.header;
        let hasher = self.hasher();
        let mut note = self.read_note(record)?;
        note.supersedes = note.supersedes.filter(|_| outdates_a_note);
        hasher.keep_distinct(&mut note.key, header.lookup.as_ref(), Hasher::key);
        let source = header.source.as_ref();
        hasher.keep_distinct(&mut note.source_ref, source, Hasher::source);
        note.subject = self.actor.name_for_export(hasher, &header.partition, note.subject);
        self.with_successor(session, row, Ok(note))
    }
}
