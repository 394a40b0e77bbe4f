//! What ties a note to the file that it was ingested from, here and after a move.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use vetmem_guard::Trust;

use crate::crypto::Hasher;
use crate::runtime::files;
use crate::store::FileMark;

/// A [`FileMark`] as an export has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportedFile {
    /// Of the file's path and then of each of its folders.
    digests: Vec<PathDigest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trust: Option<Trust>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PathDigest(#[serde(with = "hex")] [u8; 8]);

/// All that would make a passage's note another.
pub(super) struct PassageContent<'a> {
    /// Without its heading.
    pub(super) text: &'a str,
    pub(super) metadata: &'a Value,
    pub(super) trust: Trust,
    pub(super) domain: &'a str,
}

impl PassageContent<'_> {
    pub(super) fn digest(&self, hasher: Hasher) -> u64 {
        let rest = json!([self.metadata, self.trust, self.domain]);
        hasher.signer("passage").field(self.text).field(rest.to_string()).short()
    }
}

/// What stands for a path: in a note that was ingested here, and in one that was imported.
pub(super) fn labels(hasher: Hasher, absolute: &Path) -> [u64; 2] {
    [label(hasher, absolute), imported_label(hasher, digest(absolute))]
}

fn label(hasher: Hasher, absolute: &Path) -> u64 {
    hasher.signer("path").field(absolute.as_os_str().as_encoded_bytes()).short()
}

fn imported_label(hasher: Hasher, digest: u64) -> u64 {
    hasher.signer("path digest").field(digest.to_be_bytes()).short()
}

fn digest(absolute: &Path) -> u64 {
    let hash = Sha256::digest(absolute.as_os_str().as_encoded_bytes());
    u64::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

/// The mark of a file, short of its passage.
pub(super) fn of_path(hasher: Hasher, absolute: &Path, stated_trust: Option<Trust>) -> FileMark {
    FileMark {
        path: label(hasher, absolute),
        folders: absolute.ancestors().skip(1).map(|folder| label(hasher, folder)).collect(),
        passage: 0,
        stated_trust,
        digests: absolute.ancestors().map(digest).collect(),
    }
}

impl ExportedFile {
    /// Format 2 kept no digests. They can be had if `source_ref` still leads to the same file.
    pub(super) fn of(hasher: Hasher, mark: &FileMark, source_ref: Option<&str>) -> Option<Self> {
        let mut digests = mark.digests.clone();
        if digests.is_empty() {
            let found = of_path(hasher, &files::absolute(Path::new(source_ref?)).ok()?, None);
            digests = (found.path == mark.path).then_some(found.digests)?;
        }
        let digests = digests.into_iter().map(|digest| PathDigest(digest.to_be_bytes())).collect();
        Some(Self { digests, trust: mark.stated_trust })
    }

    /// `note` has the text with its heading, as an export gives it.
    pub(super) fn to_mark(&self, hasher: Hasher, note: PassageContent) -> Option<FileMark> {
        let digests: Vec<u64> =
            self.digests.iter().map(|digest| u64::from_be_bytes(digest.0)).collect();
        let mut labels = digests.iter().map(|&digest| imported_label(hasher, digest));
        let heading = note.metadata["heading"].as_str();
        let text =
            heading.and_then(|heading| note.text.strip_prefix(heading)?.strip_prefix("\n\n"));
        Some(FileMark {
            path: labels.next()?,
            folders: labels.collect(),
            passage: PassageContent { text: text.unwrap_or(note.text), ..note }.digest(hasher),
            stated_trust: self.trust,
            digests,
        })
    }
}
