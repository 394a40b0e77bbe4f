//! Reads files.

use vetmem_files::{Document, Error};

pub(crate) use crate::samples::*;

pub(crate) fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Document, Error> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), bytes)?;
    vetmem_files::read(&folder.path().join(name))
}

pub(crate) fn read(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    try_read(name, bytes).unwrap()
}

pub(crate) fn error(name: &str, bytes: impl AsRef<[u8]>) -> String {
    try_read(name, bytes).unwrap_err().to_string()
}

/// Each passage after its headings.
pub(crate) fn shown(document: &Document) -> Vec<String> {
    let passages = document.passages.iter();
    passages
        .map(|passage| format!("{}|{}", passage.place.headings.join(">"), passage.text))
        .collect()
}

pub(crate) fn hidden(document: &Document) -> String {
    document.hidden.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n")
}
