//! Which records an erasure is of.

use std::path::Path;

use jiff::Timestamp;

use crate::auth::check_name;
use crate::crypto::Partition;
use crate::memory::body::Body;
use crate::memory::{Memory, file_mark};
use crate::runtime::files;
use crate::store::{Kind, Record, Revision, Select, Session, Stored};
use crate::{Error, Result, Role};

/// How many records one query reads, to see what is inside them.
const READ_AT_ONCE: usize = 256;

/// What to forget, within the actor's tenant, or within the subject that it is pinned to.
/// `Subject`, `SourceRef`, `Writer` and `All` reach cache entries too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Selection {
    /// One stored or quarantined note, with the copies of it that recall would show in its place.
    Id(String),
    /// Everything from a source, as it was given before any redaction. A file may be named by any
    /// path that leads to it.
    SourceRef(String),
    /// Everything by a writer, here or before an import, or only what it wrote at or after a time.
    Writer(String, Option<Timestamp>),
    /// Everything.
    All,
    /// Everything that belongs to a subject: notes, their history, and what is in quarantine.
    /// A nested subject takes those under it along.
    Subject(String),
    /// The stored and quarantined notes with a key, and their copies.
    Key(String),
}

#[derive(Clone, Copy)]
pub(super) struct Selected {
    pub(super) kind: Kind,
    pub(super) revision: Revision,
}

/// Finds records within the partitions that an actor's erasure covers.
struct Finder<'a, 's> {
    memory: &'a Memory,
    session: &'a mut Session<'s>,
    partitions: Vec<Option<Partition>>,
    selected: Vec<Selected>,
}

impl Memory {
    /// Each record once, by kind and then newest first. For [`Selection::Subject`], the actor must be pinned to it.
    pub(super) fn select(
        &self,
        session: &mut Session,
        selection: &Selection,
    ) -> Result<Vec<Selected>> {
        if !matches!(selection, Selection::Id(_)) {
            self.actor.require(Role::Admin, "forget in bulk")?;
        }
        let partitions = self.covered(session)?;
        let mut finder = Finder { memory: self, session, partitions, selected: Vec::new() };
        match selection {
            Selection::Id(id) => finder.by_id(id)?,
            Selection::Key(key) => finder.by_key(required("key", key)?)?,
            Selection::SourceRef(source_ref) => {
                finder.by_source(required("source_ref", source_ref)?)?
            }
            Selection::Writer(writer, since) => finder.by_writer(writer, *since)?,
            Selection::All | Selection::Subject(_) => {
                finder.add(&Kind::CONTENT, Select::default())?;
                // Any narrower erasure leaves them, or the answer that was wrong would be served again.
                finder.add(&[Kind::Rejection], Select::default())?;
            }
        }
        let mut selected = finder.selected;
        selected.sort_unstable_by_key(|one| (one.kind, std::cmp::Reverse(one.revision)));
        selected.dedup_by_key(|one| one.revision);
        Ok(selected)
    }
}

fn required<'a>(name: &str, value: &'a str) -> Result<&'a str> {
    if value.is_empty() { Err(Error::Invalid(format!("`{name}` is empty"))) } else { Ok(value) }
}

impl Finder<'_, '_> {
    fn find(&mut self, kinds: &[Kind], select: Select) -> Result<Vec<Selected>> {
        let mut found = Vec::new();
        for &kind in kinds {
            for partition in &self.partitions {
                let select = Select { kind: Some(kind), partition: partition.as_ref(), ..select };
                let revisions = self.session.all_revisions(self.memory.tenant(), select)?;
                found.extend(revisions.into_iter().map(|revision| Selected { kind, revision }));
            }
        }
        Ok(found)
    }

    fn add(&mut self, kinds: &[Kind], select: Select) -> Result<()> {
        let found = self.find(kinds, select)?;
        self.selected.extend(found);
        Ok(())
    }

    /// Visits those of `found` whose seal holds.
    fn read(
        &mut self,
        found: &[Selected],
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        for batch in found.chunks(READ_AT_ONCE) {
            let revisions: Vec<Revision> = batch.iter().map(|one| one.revision).collect();
            self.session.each_record(self.memory.tenant(), &revisions, |row| {
                row.map_or(Ok(()), &mut visit)
            })?;
        }
        Ok(())
    }

    fn add_with_copies(&mut self, found: &[Selected]) -> Result<()> {
        let mut notes = Vec::new();
        self.read(found, |record| {
            notes.push(record);
            Ok(())
        })?;
        for note in notes {
            self.selected
                .extend(self.memory.hidden_copies(self.session, &note)?.iter().map(Selected::from));
        }
        self.selected.extend(found);
        Ok(())
    }

    fn by_id(&mut self, id: &str) -> Result<()> {
        let memory = self.memory;
        memory.actor.require(Role::Writer, "forget")?;
        let row =
            memory.any_row(self.session, required("id", id)?, &[Kind::Note, Kind::Quarantined])?;
        memory.require_own_subject(&row, "forget")?;
        let kind = row.as_ref().map_or(Kind::Note, |note| note.header.kind);
        // A writer cannot take its own note out of review, and the evidence with it.
        let owners = row.iter().filter(|_| kind == Kind::Note).flat_map(Record::owners);
        memory.actor.require_owner(owners, "forget another writer's note, or one in quarantine")?;
        self.add_with_copies(&[Selected { kind, revision: row.revision() }])
    }

    fn by_key(&mut self, key: &str) -> Result<()> {
        let with_key = Select { lookup: Some(&self.memory.hasher().key(key)), ..Select::default() };
        let found = self.find(&[Kind::Note, Kind::Quarantined], with_key)?;
        self.add_with_copies(&found)
    }

    fn by_source(&mut self, source_ref: &str) -> Result<()> {
        let hasher = self.memory.hasher();
        let named = self.find(
            &Kind::CONTENT,
            Select { source: Some(&hasher.source(source_ref)), ..Select::default() },
        )?;
        // A file's passages may have come in under several spellings of its path.
        let absolute = files::absolute(Path::new(source_ref)).ok();
        let mut labels: Vec<u64> =
            absolute.iter().flat_map(|path| file_mark::labels(hasher, path)).collect();
        self.read(&named, |record| {
            labels.extend(record.facts.file.map(|file| file.path));
            Ok(())
        })?;
        self.selected.extend(named);
        labels.sort_unstable();
        labels.dedup();
        for label in labels {
            let passages = Select { other_lookup: Some(&hasher.file(label)), ..Select::default() };
            self.add(&[Kind::Note, Kind::Quarantined], passages)?;
        }
        let file = absolute.filter(|path| path.is_file());
        file.map_or(Ok(()), |file| self.by_other_spellings(Path::new(source_ref), &file))
    }

    /// A note that holds a whole file has only its path as it was typed.
    fn by_other_spellings(&mut self, given: &Path, absolute: &Path) -> Result<()> {
        // A relative path may be another folder's file, so an absolute one does not stand for it.
        let here = files::absolute(Path::new(".")).ok().filter(|_| given.is_relative());
        let relative = here.and_then(|here| absolute.strip_prefix(here).ok());
        let relative =
            relative.into_iter().flat_map(|path| [path.into(), Path::new(".").join(path)]);
        let mut whole_files = Vec::new();
        for spelling in relative.chain([absolute.into()]) {
            let source = self.memory.hasher().source(&spelling.display().to_string());
            let found = self.find(
                &[Kind::Note, Kind::Quarantined],
                Select { source: Some(&source), ..Select::default() },
            )?;
            self.read(&found, |record| {
                whole_files.extend(record.facts.file.is_none().then(|| Selected::from(&record)));
                Ok(())
            })?;
        }
        self.selected.extend(whole_files);
        Ok(())
    }

    fn by_writer(&mut self, writer: &str, since: Option<Timestamp>) -> Result<()> {
        check_name("writer", writer)?;
        self.add(&Kind::CONTENT, Select { writer: Some(writer), since, ..Select::default() })?;
        // The first writer of an imported record is encrypted with it, so each must be read.
        let all = self.find(
            &[Kind::Note, Kind::Quarantined, Kind::Cache],
            Select { since, ..Select::default() },
        )?;
        let mut imported = Vec::new();
        self.read(&all, |record| {
            let origin = match record.header.kind {
                Kind::Cache => None,
                _ => record.body::<Body>()?.origin,
            };
            let first_writer = origin.as_ref().map_or(record.author(), |origin| &origin.writer);
            let written_at = origin.as_ref().and_then(|origin| origin.created_at);
            if first_writer == writer && written_at.zip(since).is_none_or(|(at, since)| at >= since)
            {
                imported.push(Selected::from(&record));
            }
            Ok(())
        })?;
        self.selected.extend(imported);
        Ok(())
    }
}

impl From<&Record> for Selected {
    fn from(record: &Record) -> Self {
        Self { kind: record.header.kind, revision: record.revision() }
    }
}
