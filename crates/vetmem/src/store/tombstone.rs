//! What an erasure leaves, so that an import or an ingest does not undo it.
//!
//! A record's tombstone takes its place and its id, and has keyed hashes of what it said. A
//! subject's tombstone stands in its partition, and has only the time.

use jiff::Timestamp;

use super::event::Event;
use super::ids::Kind;
use super::record::{Checked, Record, Stored};
use super::select::Select;
use super::session::Session;
use super::sql::Param;
use super::txn::Txn;
use crate::Result;
use crate::crypto::{Hasher, KeyedHash, Partition, Partitions};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Forgotten,
    /// With all of its source, so the older texts of its file are erased too.
    SourceForgotten,
    /// By a reviewer, so whoever sends the text again is held again.
    Rejected,
}

/// The hashes by which a record is known again.
#[derive(Default)]
pub(crate) struct Marks {
    pub(crate) content: [Option<KeyedHash>; 2],
    /// Of its file, if all of that is erased.
    pub(crate) file: Option<KeyedHash>,
}

/// A record on its way in, which may be one that was erased.
pub(crate) struct Suspect<'a> {
    /// Its id where it was exported.
    pub(crate) id: Option<&'a str>,
    /// When it was first written. A tombstone from before then is of another record.
    pub(crate) written_at: Option<Timestamp>,
    pub(crate) subject: &'a Partitions,
    pub(crate) marks: &'a [KeyedHash],
    /// Of the file that it was ingested from before it was exported.
    pub(crate) file: Option<KeyedHash>,
}

impl Hasher<'_> {
    /// One subject's erasure says nothing of another's text.
    fn in_partition(self, partition: &Partition, mark: &KeyedHash) -> KeyedHash {
        self.signer("tombstone").field(partition.name()).field(mark.as_str()).hash()
    }
}

impl Txn<'_> {
    /// Removes `record`, and leaves its tombstone.
    pub(crate) fn bury(
        &mut self,
        record: &Record,
        marks: Marks,
        cause: Cause,
        event: Event,
    ) -> Result<()> {
        let hasher = Hasher { keys: self.keys, tenant: &record.header.tenant };
        let mut tombstone = Record::new(event.actor, Kind::Tombstone, &())?;
        let header = &mut tombstone.header;
        header.id = record.id().clone();
        header.flagged = cause == Cause::Rejected;
        let in_partition = |mark: KeyedHash| hasher.in_partition(&record.header.partition, &mark);
        [header.lookup, header.other_lookup] = marks.content.map(|mark| mark.map(in_partition));
        // A turn of a chat is known by its other lookup, as is a note that was imported under a new id.
        header.source = marks.file.map(in_partition).or_else(|| record.header.other_lookup.clone());
        // An import can then link the notes on either side of it.
        header.supersedes = record.header.supersedes.clone();
        self.put(&mut tombstone, None, Some(record.revision()), event)
    }

    /// Notes that all of a subject's records until now are erased.
    pub(crate) fn bury_subject(&mut self, subject: &Partition, event: Event) -> Result<()> {
        let earlier = Select { partition: Some(subject), ..Select::kind(Kind::Tombstone) };
        let earlier = self.revisions(event.actor.tenant(), earlier, 1)?.pop();
        let mut tombstone = Record::new(event.actor, Kind::Tombstone, &())?;
        tombstone.header.partition = subject.clone();
        self.put(&mut tombstone, None, earlier, event)
    }
}

/// A tombstone whose seal is broken still counts.
impl Session<'_> {
    /// The tombstones that may be the suspect's own. With a `cause`, only those that have it.
    pub(crate) fn tombstones(
        &mut self,
        tenant: &str,
        suspect: &Suspect,
        cause: Option<Cause>,
    ) -> Result<Vec<Checked>> {
        let hasher = Hasher { keys: self.keys, tenant };
        let any = Select {
            flagged: cause.map(|cause| cause == Cause::Rejected),
            ..Select::kind(Kind::Tombstone)
        };
        let mut revisions = Vec::new();
        if let Some(id) = suspect.id.filter(|id| !id.contains('\0')) {
            revisions.extend(self.all_revisions(tenant, Select { id: Some(id), ..any })?);
            let by_exported_id =
                Select { source: Some(&hasher.exported_id(id)), since: suspect.written_at, ..any };
            revisions.extend(self.all_revisions(tenant, by_exported_id)?);
        }
        let later = Select { since: suspect.written_at, ..any };
        for partition in suspect.subject.iter() {
            if let Some(file) =
                suspect.file.as_ref().map(|file| hasher.in_partition(partition, file))
            {
                revisions
                    .extend(self.all_revisions(tenant, Select { source: Some(&file), ..later })?);
            }
            for mark in suspect.marks.iter().map(|mark| hasher.in_partition(partition, mark)) {
                revisions
                    .extend(self.all_revisions(tenant, Select { lookup: Some(&mark), ..later })?);
                revisions.extend(
                    self.all_revisions(tenant, Select { other_lookup: Some(&mark), ..later })?,
                );
            }
        }
        revisions.sort_unstable();
        revisions.dedup();
        revisions
            .into_iter()
            .filter_map(|revision| self.record(tenant, revision).transpose())
            .collect()
    }

    /// Whether the whole subject was erased at `time` or later.
    pub(crate) fn is_subject_erased_since(
        &mut self,
        tenant: &str,
        subject: &Partitions,
        time: Timestamp,
    ) -> Result<bool> {
        let select =
            Select { within: Some(subject), since: Some(time), ..Select::kind(Kind::Tombstone) };
        Ok(subject.own != Partition::Common && !self.revisions(tenant, select, 1)?.is_empty())
    }

    /// Whether a writer, a source or the whole tenant was erased at `time` or later.
    pub(crate) fn has_bulk_erasure_since(&mut self, tenant: &str, time: Timestamp) -> Result<bool> {
        let sql = r#"SELECT 1 FROM audit WHERE tenant = $1 AND action = 'forgotten'
            AND seq > coalesce((SELECT seq FROM audit WHERE tenant = $1 AND at < $2 ORDER BY seq DESC LIMIT 1), 0)
            AND (detail LIKE '%"by":"all"%' OR detail LIKE '%"by":"writer"%' OR detail LIKE '%"by":"source_ref"%')
            LIMIT 1"#;
        Ok(!self.db.rows(sql, &[Param::text(tenant), Param::time(time)], |_| ())?.is_empty())
    }
}
