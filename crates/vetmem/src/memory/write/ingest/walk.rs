//! Finds the files under some paths.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::report::{FileStatus, IngestedFile};
use crate::runtime::files::absolute;

pub(super) struct Found {
    /// As the user would write it.
    pub(super) path: PathBuf,
    /// The same however it was written.
    pub(super) absolute: PathBuf,
    /// As opposed to being found in a folder.
    pub(super) is_named: bool,
}

pub(super) enum Entry {
    File(Found),
    Unread(IngestedFile),
}

/// Each file once. With `may_be_gone`, a path that does not exist is no failure.
pub(super) fn entries(roots: &[PathBuf], may_be_gone: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut seen = HashSet::default();
    let named: HashSet<&Path> = roots.iter().map(PathBuf::as_path).collect();
    let unread =
        |path: &Path, status, why: &str| Entry::Unread(IngestedFile::unread(path, status, why));
    for root in roots.iter().filter(|root| !may_be_gone || root.exists()) {
        let base = match root.metadata().and_then(|_| absolute(root)) {
            Ok(base) => base,
            Err(cause) => {
                entries.push(unread(root, FileStatus::Failed, &cause.to_string()));
                continue;
            }
        };
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            match entry {
                Err(cause) => {
                    let why = cause.io_error().map_or(cause.to_string(), io::Error::to_string);
                    entries.push(unread(cause.path().unwrap_or(root), FileStatus::Failed, &why));
                }
                Ok(link) if link.depth() > 0 && link.path_is_symlink() => {
                    entries.push(unread(
                        link.path(),
                        FileStatus::Skipped,
                        "it is a link, which may lead anywhere",
                    ));
                }
                Ok(folder) if folder.path().is_dir() => {}
                Ok(file) => {
                    let inside = file.path().strip_prefix(root).unwrap_or(file.path());
                    let absolute: PathBuf = base.components().chain(inside.components()).collect();
                    if seen.insert(absolute.clone()) {
                        let is_named = named.contains(file.path());
                        entries.push(Entry::File(Found {
                            path: file.into_path(),
                            absolute,
                            is_named,
                        }));
                    }
                }
            }
        }
    }
    entries
}

/// Word and Excel keep a `~$` file beside each open one, and `node_modules` is other people's code.
fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"~$") || name == b"node_modules"
}

/// The absolute form of `root`, and the labels of everything in it, hidden or not.
pub(super) fn present(
    root: &Path,
    labels_of: impl Fn(&Path) -> [u64; 2],
) -> io::Result<(PathBuf, HashSet<u64>)> {
    let base = absolute(root)?;
    let mut labels = HashSet::default();
    if base.try_exists()? {
        for entry in WalkDir::new(&base) {
            labels.extend(labels_of(entry?.path()));
        }
    }
    Ok((base, labels))
}
