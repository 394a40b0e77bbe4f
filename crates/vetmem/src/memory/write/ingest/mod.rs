//! Keeps notes in step with files.
//!
//! Each passage is a note that carries its file's [`FileMark`]. So the store itself says what has
//! been done: a run stores the passages that it lacks, and then erases those that the file no longer
//! has. A run that is cut off loses nothing, and the next goes on from there.

mod file;
mod report;
mod walk;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use vetmem_guard::Trust;

pub use self::report::{
    FileStatus, IngestProgress, Ingested, IngestedFile, PassageCounts, Remark, RemarkKind,
};
use self::walk::Entry;
use crate::auth::check_name;
use crate::crypto::Partitions;
use crate::memory::{Body, Memory, file_mark};
use crate::runtime::time;
use crate::store::{Event, FileMark, Kind, Record, Revision, Select, Stored};
use crate::{Error, Result, Role};

/// Files and folders to read into notes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Ingest {
    /// In a folder, hidden files and links are passed over.
    pub paths: Vec<PathBuf>,
    /// Whom the notes belong to. Each subject has its own copy of a file.
    pub subject: Option<String>,
    /// Who is speaking in the files. The default is `unknown`, and `untrusted` for a tool's message
    /// in a chat. Without this or `domain`, a file that was ingested before keeps what it had.
    pub trust: Option<Trust>,
    /// The notes' topic, `general` by default.
    pub domain: Option<String>,
    /// When the files were written. A mail and a chat's turn have their own time.
    #[serde(default, deserialize_with = "time::deserialize")]
    pub at: Option<Timestamp>,
    /// Also forgets what was ingested from files under `paths` that are no longer there.
    #[serde(default)]
    pub prune: bool,
    /// Says what would be done, short of the anomaly gate, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Also takes in the passages that were erased.
    #[serde(default)]
    pub restore: bool,
}

impl Ingest {
    /// With the defaults.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        Self {
            paths,
            subject: None,
            trust: None,
            domain: None,
            at: None,
            prune: false,
            dry_run: false,
            restore: false,
        }
    }
}

/// One call of [`Memory::ingest`].
struct Run<'a> {
    memory: &'a Memory,
    request: &'a Ingest,
    subject: Partitions,
    watch: &'a mut dyn FnMut(&IngestProgress) -> ControlFlow<()>,
    files: usize,
    result: Ingested,
}

impl Memory {
    /// Reads documents, spreadsheets, mail and chats into notes. A second run skips what is
    /// unchanged and replaces what was edited. A refused passage or a broken file costs only
    /// itself, and is in the result. It needs an admin.
    pub fn ingest(&self, request: &Ingest) -> Result<Ingested> {
        self.ingest_with(request, |_| ControlFlow::Continue(()))
    }

    /// As [`Memory::ingest`], and tells `watch` how far it is, which may stop it.
    pub fn ingest_with(
        &self,
        request: &Ingest,
        mut watch: impl FnMut(&IngestProgress) -> ControlFlow<()>,
    ) -> Result<Ingested> {
        self.actor.require(Role::Admin, "ingest files")?;
        self.actor.trust_of(request.trust)?;
        request.domain.iter().try_for_each(|domain| check_name("domain", domain))?;
        let subject = self.actor.subject_of(self.hasher(), request.subject.as_deref())?;
        subject.check_for_writing()?;
        if request.paths.is_empty() || request.paths.iter().any(|path| path.as_os_str().is_empty())
        {
            return Err(Error::Invalid("give a file or a folder to ingest".into()));
        }
        if !request.dry_run {
            // One clear error, and not the same one for each passage.
            let embedded = self.engine.embedding.embed(self.tenant(), vec!["ready"])?;
            self.engine.store.read()?.check_model(&embedded.model)?;
        }
        let entries = walk::entries(&request.paths, request.prune);
        let files = entries.len();
        let result = Ingested::default();
        let mut run = Run {
            memory: self,
            request,
            subject: subject.partitions,
            watch: &mut watch,
            files,
            result,
        };
        for entry in entries {
            let outcome = match entry {
                Entry::File(found) => run.file(&found)?,
                Entry::Unread(outcome) => outcome,
            };
            run.finish(outcome);
            if run.result.interrupted {
                return Ok(run.result);
            }
        }
        if request.prune {
            request.paths.iter().try_for_each(|path| run.prune(path))?;
        }
        Ok(run.result)
    }
}

impl Run<'_> {
    fn tell(
        &mut self,
        path: &str,
        passages_done: usize,
        passages: usize,
        finished: Option<&IngestedFile>,
    ) {
        let files_done = self.result.files.len() + usize::from(finished.is_some());
        let files = self.files;
        let progress =
            IngestProgress { path, files_done, files, passages_done, passages, finished };
        self.result.interrupted |= (self.watch)(&progress).is_break();
    }

    fn finish(&mut self, file: IngestedFile) {
        self.tell(&file.path, 0, 0, Some(&file));
        self.result.passages.add(&file.passages);
        self.result.files.push(file);
    }

    /// Visits the stored and quarantined notes that came from files, and that `select` picks.
    fn each_passage(
        &self,
        select: Select,
        mut visit: impl FnMut(&Record, &FileMark) -> Result<()>,
    ) -> Result<()> {
        let mut session = self.memory.engine.store.read()?;
        let tenant = self.memory.tenant();
        for kind in [Kind::Note, Kind::Quarantined] {
            let select = Select { kind: Some(kind), within: Some(&self.subject), ..select };
            for revisions in session.all_revisions(tenant, select)?.chunks(256) {
                session.each_record(tenant, revisions, |row| {
                    let Ok(record) = row else { return Ok(()) };
                    record.facts.file.iter().try_for_each(|mark| visit(&record, mark))
                })?;
            }
        }
        Ok(())
    }

    fn prune(&mut self, root: &Path) -> Result<()> {
        let labels = |path: &Path| file_mark::labels(self.memory.hasher(), path);
        // What cannot be listed has been reported, and may well be there.
        let Ok((absolute, present)) = walk::present(root, labels) else {
            return Ok(());
        };
        let root_labels = labels(&absolute);
        let mut gone = BTreeMap::<u64, (String, Vec<Revision>)>::new();
        self.each_passage(Select::default(), |record, mark| {
            let is_inside =
                root_labels.iter().any(|root| mark.path == *root || mark.folders.contains(root));
            if is_inside && !present.contains(&mark.path) {
                let (shown, revisions) = gone.entry(mark.path).or_default();
                *shown = record.body::<Body>()?.source_ref.unwrap_or_default();
                revisions.push(record.revision());
            }
            Ok(())
        })?;
        let mut gone: Vec<_> = gone.into_values().collect();
        gone.sort();
        if gone.is_empty() && !root.exists() {
            self.finish(IngestedFile::unread(
                root,
                FileStatus::Failed,
                "there is no such file, and no note from it",
            ));
        }
        for (shown, revisions) in gone {
            let mut file = IngestedFile::new(shown, FileStatus::Pruned);
            file.passages.removed = self.remove(&revisions, "prune")?;
            self.finish(file);
        }
        Ok(())
    }

    /// Erases these notes, and says how many there were.
    fn remove(&self, revisions: &[Revision], by: &'static str) -> Result<usize> {
        let memory = self.memory;
        // A few at a time, as other tenants wait for the store.
        for batch in revisions.chunks(256).filter(|_| !self.request.dry_run) {
            memory.erase(|txn, erasure| {
                for &revision in batch {
                    let Some(row) = txn.record(memory.tenant(), revision)? else { continue };
                    let kind = row.as_ref().map_or(Kind::Note, |record| record.header.kind);
                    erasure.remove(
                        txn,
                        kind,
                        &row,
                        Event::new(&memory.actor, "forgotten").with("by", by),
                    )?;
                }
                Ok(())
            })?;
        }
        Ok(revisions.len())
    }
}
