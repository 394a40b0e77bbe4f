//! What came of ingesting.

use std::path::Path;

use serde::Serialize;
use vetmem_guard::Findings;

/// What came of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use = "passages may have been refused, and files may have failed"]
pub struct Ingested {
    /// Of all the files together.
    #[serde(flatten)]
    pub passages: PassageCounts,
    /// Each file, in the order that they were read.
    pub files: Vec<IngestedFile>,
    /// Whether it was told to stop.
    pub interrupted: bool,
}

/// What became of some passages.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PassageCounts {
    /// New or edited, and now notes.
    pub stored: usize,
    /// Those of the stored ones in which something was redacted.
    pub redacted: usize,
    /// Already in the store, or in its quarantine.
    pub unchanged: usize,
    /// Erased, as the file no longer has them.
    pub removed: usize,
    /// Left out, as they were forgotten or rejected earlier.
    pub erased: usize,
    /// Blocked by a control.
    pub refused: usize,
    /// Held for review, with any stored notes that a flood took along.
    pub quarantined: usize,
    /// Parts that could not be read or embedded.
    pub failed: usize,
    /// Pieces of text that a reader would not see, which are never stored.
    pub hidden: usize,
}

impl PassageCounts {
    pub(super) fn add(&mut self, more: &Self) {
        self.stored += more.stored;
        self.redacted += more.redacted;
        self.unchanged += more.unchanged;
        self.removed += more.removed;
        self.erased += more.erased;
        self.refused += more.refused;
        self.quarantined += more.quarantined;
        self.failed += more.failed;
        self.hidden += more.hidden;
    }
}

/// What came of one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IngestedFile {
    /// Its path, which is its notes' `source_ref`.
    pub path: String,
    /// Whether it was read.
    pub status: FileStatus,
    /// Why it was skipped, or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What became of its passages.
    #[serde(flatten)]
    pub passages: PassageCounts,
    /// The first hundred things that were left out or held, and why.
    pub remarks: Vec<Remark>,
}

impl IngestedFile {
    pub(super) fn new(path: String, status: FileStatus) -> Self {
        Self { path, status, reason: None, passages: PassageCounts::default(), remarks: Vec::new() }
    }

    pub(super) fn unread(path: &Path, status: FileStatus, why: &str) -> Self {
        Self { reason: Some(why.into()), ..Self::new(path.display().to_string(), status) }
    }
}

/// Whether a file was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FileStatus {
    /// It was.
    Read,
    /// It is not a kind of file that is read, or has no text.
    Skipped,
    /// It is broken, or past a limit. Any notes from an earlier run stay.
    Failed,
    /// It is gone, and now so are its notes.
    Pruned,
}

/// A part of a file that did not become a note.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// What became of it.
    pub kind: RemarkKind,
    /// Where it is, in words: "page 3, under Returns".
    pub place: String,
    /// Why.
    pub reason: String,
    /// What the controls found. Spans are of the passage.
    #[serde(flatten)]
    pub findings: Findings,
}

/// What became of a part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RemarkKind {
    /// A control blocked it.
    Refused,
    /// It waits for review.
    Quarantined,
    /// A reader would not see it, and it reads as an injection.
    Hidden,
    /// It could not be read or embedded.
    Failed,
    /// It is an attachment of a kind that is not read.
    Skipped,
}

/// How far a run is.
#[derive(Debug)]
#[non_exhaustive]
pub struct IngestProgress<'a> {
    /// The file at hand.
    pub path: &'a str,
    /// How many files are done.
    pub files_done: usize,
    /// How many there are, besides any that are pruned.
    pub files: usize,
    /// How many of this file's new passages are done.
    pub passages_done: usize,
    /// How many it has.
    pub passages: usize,
    /// What came of it, once it is done.
    pub finished: Option<&'a IngestedFile>,
}
