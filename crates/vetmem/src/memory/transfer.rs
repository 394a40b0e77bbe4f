//! Notes as rows of JSON, out of one store and into another.

use foldhash::HashSet;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use vetmem_guard::Trust;
use vetmem_guard::anomaly::{Decision, Mode};

use super::file_mark::ExportedFile;
use super::write::new_note::{Claims, Exported, Review};
use super::{Memory, NewNote, Note, Origin, Status};
use crate::auth::check_name;
use crate::crypto::Hasher;
use crate::runtime::time;
use crate::store::{Checked, Expiry, Kind, Record, RecordId, ResultSize, Select, Session, Stored};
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
    review: Option<Review>,
    superseded_by: Option<String>,
    held_by: Option<String>,
    anomaly: Option<Decision>,
    file: Option<ExportedFile>,
}

const EXTRA: [&str; 16] = [
    "review",
    "file",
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
        let Extra {
            id,
            status,
            writer,
            created_at,
            expires_at,
            origin,
            review,
            superseded_by,
            held_by,
            anomaly,
            file,
        } = parse_request(extra.into())?;
        let note: Self = parse_request(row)?;
        let origin = origin.or(writer.map(|writer| Origin { writer, created_at }));
        let at = note.at.or(origin.as_ref().and_then(|origin| origin.created_at));
        let lifetime = expires_at.zip(created_at).map(|(end, start)| end.duration_since(start));
        held_by.iter().try_for_each(|rule| check_name("held_by", rule))?;
        let review = review.or(implied_review(held_by.as_deref(), anomaly.as_ref()));
        let exported = Exported {
            claims: Claims { review, superseded_by, held_by, anomaly, file },
            id: id.as_ref().and_then(Value::as_str).map(String::from),
            origin,
            expires_at,
            was_quarantined: status.is_some_and(|status| status != Status::Stored),
        };
        let ttl_s = note.ttl_s.or(lifetime.map(|lifetime| lifetime.as_secs_f64().max(0.0)));
        Ok(Self { at, ttl_s, exported: Some(exported), ..note })
    }
}

/// What a reviewer must have decided, if a stored note was once held for these.
fn implied_review(held_by: Option<&str>, anomaly: Option<&Decision>) -> Option<Review> {
    let by_gate =
        anomaly.filter(|decision| decision.action != Mode::Audit).map(|_| Review::Released);
    held_by.map(|_| Review::Approved).or(by_gate)
}

/// Whether an export gives the originals of pseudonyms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Originals {
    Hidden,
    Revealed,
}

/// A note as an export has it.
pub(crate) struct ExportedNote {
    pub(crate) status: Status,
    pub(crate) fields: Map<String, Value>,
    /// Its id, if originals were put back in it.
    pub(crate) revealed: Option<RecordId>,
}

impl Note {
    /// Its row in an export. A field that says nothing new is left out.
    fn to_row(&self) -> Map<String, Value> {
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
        originals: Originals,
        mut visit: impl FnMut(Result<ExportedNote, RecordId>) -> Result<()>,
    ) -> Result<()> {
        self.actor.require(Role::Admin, "export")?;
        let now = time::now();
        let mut revisions = Vec::new();
        for partition in self.covered(session)? {
            for kind in EXPORTED {
                let expiry = Some(Expiry::LiveAt(now));
                let select = Select { partition: partition.as_ref(), expiry, ..Select::kind(kind) };
                revisions.extend(session.all_revisions(self.tenant(), select)?);
            }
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
                _ => {
                    done.insert(revision);
                    room.require(&row, "export a subject at a time, or use the command line")?;
                    visit(self.exported(session, &row, outdated.as_ref(), originals)?)?;
                }
            }
        }
        Ok(())
    }

    fn exported(
        &self,
        session: &mut Session,
        row: &Checked,
        outdated: Option<&Checked>,
        originals: Originals,
    ) -> Result<Result<ExportedNote, RecordId>> {
        let Ok(record @ Record { header, facts, .. }) = row else {
            return Ok(Err(row.id().clone()));
        };
        let hasher = self.hasher();
        let mut note = self.read_note(record)?;
        let is_revealed = originals == Originals::Revealed && self.reveal(record, &mut note)?;
        let file = facts
            .file
            .as_ref()
            .and_then(|mark| ExportedFile::of(hasher, mark, note.source_ref.as_deref()));
        note.supersedes = outdated.map(|older| older.id().to_string());
        note.superseded_by = self
            .successors(session, record, time::now())?
            .first()
            .map(|newer| newer.id().to_string());
        hasher.keep_distinct(&mut note.key, header.lookup.as_ref(), Hasher::key);
        hasher.keep_distinct(&mut note.source_ref, header.source.as_ref(), Hasher::source);
        note.subject = self.actor.name_for_export(hasher, &header.partition, note.subject);

        let mut fields = note.to_row();
        let review = record.was_released().then_some(if facts.is_approved {
            Review::Approved
        } else {
            Review::Released
        });
        let review = review
            .filter(|_| review != implied_review(facts.held_by.as_deref(), facts.anomaly.as_ref()));
        fields.extend(review.map(|review| ("review".into(), json!(review))));
        fields.extend(file.map(|file| ("file".into(), json!(file))));
        Ok(Ok(ExportedNote {
            status: note.status,
            fields,
            revealed: is_revealed.then(|| header.id.clone()),
        }))
    }
}
