//! Reads a ZettelForge data directory, without changing it.

use std::collections::HashMap;
use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Map, Value, json};

use super::new_note::Exported;
use crate::memory::{NewNote, Origin};
use crate::{Error, Result};

/// Each field's column in the database, and its place in the older `notes.jsonl`.
const FIELDS: [(&str, &str); 15] = [
    ("id", "/id"),
    ("created_at", "/created_at"),
    ("content_raw", "/content/raw"),
    ("content_source_type", "/content/source_type"),
    ("content_source_ref", "/content/source_ref"),
    ("domain", "/metadata/domain"),
    ("keywords", "/semantic/keywords"),
    ("tags", "/semantic/tags"),
    ("entities", "/semantic/entities"),
    ("tier", "/metadata/tier"),
    ("importance", "/metadata/importance"),
    ("confidence", "/metadata/confidence"),
    ("tlp", "/metadata/tlp"),
    ("vuln_meta", "/metadata/vuln"),
    ("superseded_by", "/links/superseded_by"),
];

const JSON_COLUMNS: [&str; 4] = ["keywords", "tags", "entities", "vuln_meta"];

type Fields = Map<String, Value>;

/// The notes in a ZettelForge data directory, oldest first, ready to remember. Each has the key
/// `zettelforge:<its id>`, so importing twice makes no copies.
pub fn read_zettelforge(dir: &Path) -> Result<Vec<NewNote>> {
    let database = dir.join("zettelforge.db");
    let lines = dir.join("notes.jsonl");
    let mut rows = if database.is_file() {
        let unreadable = |cause| Error::Invalid(format!("{}: {cause}", database.display()));
        read_database(&database).map_err(unreadable)?
    } else if lines.is_file() {
        read_lines(&lines)?
    } else {
        let dir = dir.display();
        return Err(Error::Invalid(format!("{dir} has neither zettelforge.db nor notes.jsonl")));
    };
    let order = |row: &Fields| ["created_at", "id"].map(|name| row.get(name).map(Value::to_string));
    rows.sort_by_cached_key(order);
    Ok(rows.into_iter().map(to_note).collect())
}

fn read_database(path: &Path) -> rusqlite::Result<Vec<Fields>> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = connection.prepare("SELECT * FROM notes")?;
    statement.column_index("content_raw")?;
    let rows = statement.query_map([], |row| {
        let field = |&(name, _): &(&str, &str)| {
            let value = match row.get_ref(name).ok()? {
                ValueRef::Integer(number) => json!(number),
                ValueRef::Real(number) => json!(number),
                ValueRef::Text(json) if JSON_COLUMNS.contains(&name) => {
                    serde_json::from_slice(json).ok()?
                }
                ValueRef::Text(text) => json!(String::from_utf8_lossy(text)),
                ValueRef::Null | ValueRef::Blob(_) => return None,
            };
            Some((name.to_owned(), value))
        };
        Ok(FIELDS.iter().filter_map(field).collect())
    })?;
    rows.collect()
}

fn read_lines(path: &Path) -> Result<Vec<Fields>> {
    let text = vetmem_guard::read_text(path).map_err(Error::io(path))?;
    // A later line with the same id is a newer version of the note.
    let mut by_id = HashMap::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("{}:{number}: {cause}", path.display()))
        };
        let note: Value = serde_json::from_str(line).map_err(|cause| invalid(&cause))?;
        let id = note["id"].as_str().filter(|_| note["content"]["raw"].is_string());
        let id = id.ok_or_else(|| invalid(&"a note needs `id` and `content.raw`"))?;
        let field = |&(name, pointer): &(&str, &str)| {
            Some((name.to_owned(), note.pointer(pointer)?.clone()))
        };
        by_id.insert(id.to_owned(), FIELDS.iter().filter_map(field).collect());
    }
    Ok(by_id.into_values().collect())
}

fn to_note(mut fields: Fields) -> NewNote {
    fields.retain(|_, value| !value.is_null() && *value != "" && *value != json!([]));
    let mut take = |name| fields.shift_remove(name)?.as_str().map(String::from);
    // ZettelForge writes local time with no zone.
    let in_local_time = |time: String| {
        let local = || TimeZone::system().to_timestamp(time.parse::<DateTime>()?);
        time.parse().or_else(|_| local()).ok()
    };
    let created_at = take("created_at").and_then(in_local_time);
    let origin = Some(Origin { writer: "zettelforge".into(), created_at });
    let note = NewNote {
        key: take("id").map(|id| format!("zettelforge:{id}")),
        domain: take("domain"),
        source_type: take("content_source_type"),
        source_ref: take("content_source_ref"),
        at: created_at,
        exported: Some(Exported { origin, ..Exported::default() }),
        ..NewNote::new(take("content_raw").unwrap_or_default())
    };
    note.metadata(fields.into())
}
