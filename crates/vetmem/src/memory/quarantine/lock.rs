//! The lock on the quarantine's file, which also lists whose lines are behind the store.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::runtime::files;

/// Whose lines. Several stores may share one file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Owner {
    pub(super) store: String,
    pub(super) tenant: String,
}

/// It is on a file of its own, as a rewrite swaps the mirror for another.
pub(super) struct Lock {
    pub(super) mirror: PathBuf,
    file: File,
    /// The owners with a change that is not published, which the file lists.
    behind: Vec<Owner>,
}

impl Lock {
    pub(super) fn take(mirror: &Path) -> io::Result<Self> {
        let mut file = files::private().read(true).open(lock_path(mirror))?;
        file.lock()?;
        let mut marks = Vec::new();
        file.read_to_end(&mut marks)?;
        Ok(Self { mirror: mirror.into(), file, behind: parse_owners(&marks) })
    }

    /// Says whether `owner` was behind already.
    pub(super) fn mark(&mut self, owner: &Owner) -> io::Result<bool> {
        if self.behind.contains(owner) {
            return Ok(true);
        }
        self.behind.push(owner.clone());
        self.save()?;
        self.file.sync_data().map(|()| false)
    }

    pub(super) fn unmark(&mut self, owner: &Owner) -> io::Result<()> {
        self.behind.retain(|behind| behind != owner);
        self.save()
    }

    fn save(&mut self) -> io::Result<()> {
        let marks: String = self.behind.iter().map(|owner| format!("{}\n", json!(owner))).collect();
        self.file.rewind()?;
        self.file.write_all(marks.as_bytes())?;
        self.file.set_len(marks.len() as u64)
    }
}

pub(super) fn lock_path(mirror: &Path) -> PathBuf {
    mirror.with_added_extension("lock")
}

pub(super) fn parse_owners(marks: &[u8]) -> Vec<Owner> {
    marks
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
