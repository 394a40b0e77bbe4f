//! The hashes by which a note is known again after it was erased.

use unicode_normalization::UnicodeNormalization;

use super::Memory;
use super::body::Body;
use crate::Result;
use crate::crypto::{Hasher, KeyedHash};
use crate::store::{Cause, FileMark, Kind, Marks, Record, Removed, Stored};

/// Case and spacing make no other text of it.
pub(super) fn of_text(hasher: Hasher, text: &str) -> KeyedHash {
    let folded = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfkc().collect::<String>().to_lowercase(),
    };
    let mut words = String::with_capacity(folded.len());
    folded.split_whitespace().for_each(|word| words.extend([word, " "]));
    hasher.signer("erased text").field(words).hash()
}

/// What knows a passage again although it was redacted to the text with the hash `kept`. Format 2
/// has no digest of its file, and an import none of its original text.
pub(super) fn of_passage(hasher: Hasher, file: &FileMark, kept: Option<&KeyedHash>) -> KeyedHash {
    match file.digests.first().zip(kept) {
        Some((path, kept)) => {
            hasher.signer("erased passage").field(path.to_le_bytes()).field(kept.as_str()).hash()
        }
        None => hasher.signer("erased passage").field(file.passage.to_le_bytes()).hash(),
    }
}

pub(super) fn of_file(hasher: Hasher, file: &FileMark) -> Option<KeyedHash> {
    Some(hasher.signer("erased file").field(file.digests.first()?.to_le_bytes()).hash())
}

impl Memory {
    /// What the tombstone of a note or a cache entry keeps of it.
    pub(super) fn marks_of(&self, record: &Record, cause: Cause) -> Result<Marks> {
        if record.header.kind == Kind::Cache {
            return Ok(Marks { content: [record.header.lookup.clone(), None], file: None });
        }
        let hasher = self.hasher();
        let text = record.body::<Body>()?.text;
        let kept = text.as_deref().map(|text| of_text(hasher, text));
        if cause == Cause::Rejected {
            return Ok(Marks { content: [record.facts.original.clone(), kept], file: None });
        }
        // Another person's note may have been redacted to the same text.
        let is_whole = text.is_some_and(|text| self.redacted_values(record, &text).is_none());
        let file = record.facts.file.as_ref();
        let passage = file.map(|file| of_passage(hasher, file, kept.as_ref()));
        let original = record.facts.original.clone().or(kept.filter(|_| is_whole));
        let file =
            file.filter(|_| cause == Cause::SourceForgotten).and_then(|file| of_file(hasher, file));
        Ok(Marks { content: [original, passage], file })
    }

    /// What tells a redacted note from one that reads the same. If its values are not known, it
    /// is a copy only of itself.
    pub(super) fn redacted_values<'a>(&self, record: &'a Record, text: &str) -> Option<&'a str> {
        let placeholder = &self.governance().pii.redact_placeholder;
        let looks_redacted = || {
            self.scanner().notes.has_placeholder(text)
                || (!placeholder.is_empty() && text.contains(placeholder))
        };
        match &record.facts.removed {
            Removed::Values(values) => Some(values.as_str()),
            Removed::Unknown if looks_redacted() => {
                let exported_id = record.header.other_lookup.as_ref().map(KeyedHash::as_str);
                exported_id.or(Some(record.id().as_str()))
            }
            Removed::Unknown | Removed::Nothing => None,
        }
    }
}
