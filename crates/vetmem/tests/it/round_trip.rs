//! What must hold of importing any row. The fuzz target uses this too.

use serde_json::{Value, json};
use vetmem::{Error, Import, Memory, NewNote};

/// A row is refused as invalid, blocked, or kept in a form that can be read back and imported.
pub(crate) fn check(memory: &Memory, row: Value) {
    match exported_note(row).and_then(|note| memory.remember(note)) {
        Err(error) => assert_eq!(error.code(), "invalid_input"),
        Ok(remembered) => {
            let Some(id) = remembered.id else { return };
            let kept = memory.inspect(&id).unwrap();
            assert_eq!(kept.status, remembered.status);
            assert_eq!(exported_note(json!(kept)).unwrap().text, kept.text);
        }
    }
}

/// The note in a row of an export.
pub(crate) fn exported_note(row: Value) -> vetmem::Result<NewNote> {
    match Import::from_export(row)? {
        Import::Note(note) => Ok(*note),
        _ => Err(Error::Invalid("the row is no note".into())),
    }
}
