//! Reading records. Every query names its tenant, and every row comes back with its seal checked.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use jiff::Timestamp;

use super::backend::{Connection, Lock, Neighbour, VectorSearch};
use super::chain::{Chained, Head, retired_by};
use super::erasing::ERASURE_STARTED;
use super::ids::{Kind, Revision};
use super::meta;
use super::record::{Checked, Header, Record, sketch_binding};
use super::seal::{Part, RecordKey};
use super::select::{Clause, Select};
use super::sql::{Param, Row};
use crate::crypto::{Keyring, Partition};
use crate::models::{Model, Vectors};
use crate::{Error, Result};

const IS_SMALL: &str = "size <= 16384";

/// One transaction, which is rolled back when it is dropped.
pub(crate) struct Session<'a> {
    pub(super) db: Box<dyn Connection + 'a>,
    pub(super) keys: &'a Keyring,
    /// Whether it sees the rows that an erasure has hidden, and has yet to remove.
    pub(super) sees_hidden: bool,
}

/// What a record takes of a quota, and until when.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub(crate) revision: Revision,
    pub(crate) bytes: u64,
    pub(crate) expires_at: Timestamp,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) records: u64,
    pub(crate) bytes: u64,
}

/// The records that share a scope.
pub(crate) struct ScopeCount {
    pub(crate) newest: Revision,
    pub(crate) records: u64,
}

/// What one event means to whoever keeps a copy of the records in memory.
pub(crate) struct Change {
    pub(crate) head: Head,
    pub(crate) retires: Option<Revision>,
}

impl<'a> Session<'a> {
    pub(super) fn begin(
        mut db: Box<dyn Connection + 'a>,
        keys: &'a Keyring,
        lock: Lock,
    ) -> Result<Self> {
        db.begin(lock)?;
        Ok(Self { db, keys, sees_hidden: false })
    }

    /// The newest record that matches.
    pub(crate) fn find(&mut self, tenant: &str, select: Select) -> Result<Option<Checked>> {
        match self.revisions(tenant, select, 1)?.pop() {
            Some(revision) => self.record(tenant, revision),
            None => Ok(None),
        }
    }

    pub(crate) fn record(&mut self, tenant: &str, revision: Revision) -> Result<Option<Checked>> {
        let (secret, visible) = (self.db.dialect().secret, self.visible());
        let keys = self.keys;
        let sql = format!(
            "SELECT *, {secret} AS record_secret FROM records WHERE tenant = $1 AND revision = $2 AND {visible}"
        );
        let params = [Param::text(tenant), Param::revision(revision)];
        Ok(self.db.rows(&sql, &params, |row| Record::open(row, keys))?.pop())
    }

    /// Reads several records in one query, in any order, and holds one at a time.
    pub(crate) fn each_record(
        &mut self,
        tenant: &str,
        revisions: &[Revision],
        mut visit: impl FnMut(Checked) -> Result<()>,
    ) -> Result<()> {
        let keys = self.keys;
        self.each_among("*", "TRUE", tenant, revisions, |row| visit(Record::open(row, keys)))
    }

    /// Those of the records that are small enough to be held together, read in one query.
    pub(crate) fn small_records(
        &mut self,
        tenant: &str,
        revisions: &[Revision],
    ) -> Result<HashMap<Revision, Checked>> {
        let (keys, mut records) = (self.keys, HashMap::default());
        self.each_among("*", IS_SMALL, tenant, revisions, |row| {
            records.insert(row.revision("revision"), Record::open(row, keys));
            Ok(())
        })?;
        Ok(records)
    }

    /// As [`Session::each_record`], for the vectors alone. Broken ones are left out.
    pub(crate) fn each_vectors(
        &mut self,
        tenant: &str,
        revisions: &[Revision],
        mut visit: impl FnMut(Revision, Vectors),
    ) -> Result<()> {
        let keys = self.keys;
        self.each_among("revision, sealed_vectors", "TRUE", tenant, revisions, |row| {
            let revision = row.revision("revision");
            let key = RecordKey::derive(keys, tenant, revision, row.bytes("record_secret"))?;
            if let Some(bytes) = key.open(Part::Vectors, &[], row.bytes("sealed_vectors")) {
                visit(revision, Vectors::from_bytes(&bytes));
            }
            Ok(())
        })
    }

    fn each_among(
        &mut self,
        columns: &str,
        condition: &str,
        tenant: &str,
        revisions: &[Revision],
        mut visit: impl FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        let (secret, visible) = (self.db.dialect().secret, self.visible());
        let is_among = self.db.dialect().is_among;
        let sql = format!(
            "SELECT {columns}, {secret} AS record_secret FROM records \
             WHERE tenant = $1 AND revision {is_among} AND {condition} AND {visible}"
        );
        let numbers: Vec<i64> = revisions.iter().map(|revision| revision.0).collect();
        self.db.each(&sql, &[Param::text(tenant), Param::List(&numbers)], &mut visit)
    }

    /// The revisions of up to `limit` records, newest first. No seal has been checked.
    pub(crate) fn revisions(
        &mut self,
        tenant: &str,
        select: Select,
        limit: usize,
    ) -> Result<Vec<Revision>> {
        let Clause { sql, mut params } = select.clause(tenant, self);
        params.push(Param::int(i64::try_from(limit).unwrap_or(i64::MAX)));
        let sql = format!("SELECT revision {sql} ORDER BY revision DESC LIMIT ${}", params.len());
        self.db.rows(&sql, &params, |row| row.revision("revision"))
    }

    /// As [`Session::revisions`], with no limit.
    pub(crate) fn all_revisions(&mut self, tenant: &str, select: Select) -> Result<Vec<Revision>> {
        self.revisions(tenant, select, usize::MAX)
    }

    /// The stored notes that outdate another.
    pub(crate) fn superseders(&mut self, tenant: &str) -> Result<Vec<Revision>> {
        let index =
            if self.db.dialect().names_indexes { "INDEXED BY records_by_supersedes" } else { "" };
        let sql = format!(
            "SELECT revision FROM records {index} WHERE tenant = $1 AND supersedes IS NOT NULL AND kind = 'note'"
        );
        self.db.rows(&sql, &[Param::text(tenant)], |row| row.revision("revision"))
    }

    /// The partitions in which a record matches.
    pub(crate) fn partitions(&mut self, tenant: &str, select: Select) -> Result<Vec<Partition>> {
        let Clause { sql, params } = select.clause(tenant, self);
        let sql = format!("SELECT DISTINCT subject {sql}");
        self.db.rows(&sql, &params, |row| Partition::named(&row.text("subject")))
    }

    /// What the records written after the event `after` take. No seal has been checked.
    pub(crate) fn footprints(
        &mut self,
        tenant: &str,
        kind: Kind,
        after: Revision,
    ) -> Result<Vec<Footprint>> {
        let sql = &format!(
            "SELECT revision, size, expires_at FROM records \
             WHERE tenant = $1 AND kind = $2 AND revision > $3 AND {}",
            self.visible()
        );
        let params = [Param::text(tenant), Param::text(kind.name()), Param::revision(after)];
        self.db.rows(sql, &params, |row| Footprint {
            revision: row.revision("revision"),
            bytes: row.int("size").clamp(0, u32::MAX.into()) as u64,
            expires_at: row.time("expires_at").unwrap_or(Timestamp::MAX),
        })
    }

    /// How many records match, and their size in all.
    pub(crate) fn usage(&mut self, tenant: &str, select: Select) -> Result<Usage> {
        let Clause { sql, params } = select.clause(tenant, self);
        let sql = format!("SELECT count(*) AS records, CAST(sum(size) AS BIGINT) AS bytes {sql}");
        let read = |row: &dyn Row| Usage {
            records: row.int("records") as u64,
            bytes: row.int("bytes") as u64,
        };
        Ok(self.db.rows(&sql, &params, read)?.pop().unwrap_or_default())
    }

    pub(crate) fn count_by_scope(
        &mut self,
        tenant: &str,
        select: Select,
    ) -> Result<Vec<ScopeCount>> {
        let Clause { sql, params } = select.clause(tenant, self);
        let sql =
            format!("SELECT max(revision) AS newest, count(*) AS records {sql} GROUP BY scope");
        self.db.rows(&sql, &params, |row| ScopeCount {
            newest: row.revision("newest"),
            records: row.int("records") as u64,
        })
    }

    pub(crate) fn tenants(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT tenant FROM audit UNION SELECT tenant FROM audit_summaries \
                   UNION SELECT tenant FROM records UNION SELECT tenant FROM sketches ORDER BY 1";
        self.db.rows(sql, &[], |row| row.text("tenant"))
    }

    /// The tenants that have a record which expired by `now`.
    pub(crate) fn tenants_with_expired(&mut self, now: Timestamp) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM records WHERE expires_at <= $1";
        self.db.rows(sql, &[Param::time(now)], |row| row.text("tenant"))
    }

    pub(crate) fn tenants_with_quarantined(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM records WHERE kind = 'quarantined'";
        self.db.rows(sql, &[], |row| row.text("tenant"))
    }

    /// The sketches of one index among `revisions`, oldest first. One whose
    /// seal is broken comes as `None`.
    pub(crate) fn each_sketch(
        &mut self,
        tenant: &str,
        kind: Kind,
        partition: &Partition,
        revisions: RangeInclusive<Revision>,
        mut visit: impl FnMut(Revision, Option<Vec<u8>>),
    ) -> Result<()> {
        let (secret, visible) = (self.db.dialect().secret, self.visible());
        let keys = self.keys;
        let sql = format!(
            "SELECT revision, {secret} AS record_secret, sealed_sketch FROM sketches WHERE tenant \
             = $1 AND kind = $2 AND subject = $3 AND revision BETWEEN $4 AND $5 AND {visible} ORDER BY revision"
        );
        let params = [
            Param::text(tenant),
            Param::text(kind.name()),
            Param::text(partition.name()),
            Param::revision(*revisions.start()),
            Param::revision(*revisions.end()),
        ];
        let binding = sketch_binding(kind, partition);
        self.db.each(&sql, &params, &mut |row| {
            let revision = row.revision("revision");
            let key = RecordKey::derive(keys, tenant, revision, row.bytes("record_secret"))?;
            visit(revision, key.open(Part::Sketch, &binding, row.bytes("sealed_sketch")));
            Ok(())
        })
    }

    /// A record's sketch, if it has one whose seal holds.
    pub(super) fn sketch(&mut self, header: &Header) -> Result<Option<Vec<u8>>> {
        let Header { tenant, kind, partition, revision, .. } = header;
        let mut found = None;
        self.each_sketch(tenant, *kind, partition, *revision..=*revision, |_, sketch| {
            found = sketch;
        })?;
        Ok(found)
    }

    pub(crate) fn head(&mut self, tenant: &str) -> Result<Head> {
        let sql = "SELECT seq, mac FROM audit WHERE tenant = $1 ORDER BY seq DESC LIMIT 1";
        Ok(self.db.rows(sql, &[Param::text(tenant)], Head::read)?.pop().unwrap_or_default())
    }

    /// The first `limit` events after `since`, or `None` if the trail does not hold that moment:
    /// it was pruned, or the store was restored from a backup, or this snapshot is older.
    /// It is also `None` if an erasure has hidden everything since.
    pub(crate) fn changes_since(
        &mut self,
        tenant: &str,
        since: Head,
        limit: usize,
    ) -> Result<Option<Vec<Change>>> {
        let sql = "SELECT seq, mac, retires, action FROM audit WHERE tenant = $1 AND seq >= $2 ORDER BY seq LIMIT $3";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX).saturating_add(1);
        let params = [Param::text(tenant), Param::revision(since.seq), Param::int(limit)];
        let mut is_all_hidden = false;
        let read = |row: &dyn Row| {
            is_all_hidden |= row.revision("seq") > since.seq
                && row.optional_text("action").as_deref() == Some(ERASURE_STARTED);
            Change { head: Head::read(row), retires: retired_by(row) }
        };
        let mut changes = self.db.rows(sql, &params, read)?.into_iter();
        Ok(changes
            .next()
            .filter(|first| first.head == since && !is_all_hidden)
            .map(|_| changes.collect()))
    }

    /// Every row of one table of the tenant's chain, in order.
    pub(super) fn each_chained<T: Chained>(
        &mut self,
        tenant: &str,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let sql = format!("SELECT * FROM {} WHERE tenant = $1 ORDER BY seq", T::TABLE);
        self.db.each(&sql, &[Param::text(tenant)], &mut |row| visit(T::read(row)))
    }

    pub(crate) fn last_use(&mut self, key_id: &str) -> Result<Option<Timestamp>> {
        Ok(meta::get(&mut *self.db, &meta::last_use_of(key_id))?.and_then(|time| time.parse().ok()))
    }

    /// Fails, or waits, if any table that a request needs cannot be read.
    pub(crate) fn touch_tables(&mut self) -> Result<()> {
        let passages = self.searches_vectors().then_some("passages");
        let mut tables = ["records", "sketches", "audit"].into_iter().chain(passages);
        tables.try_for_each(|table| self.db.execute(&format!("SELECT 1 FROM {table} LIMIT 1"), &[]))
    }

    /// Of every tenant.
    pub(crate) fn count_quarantined(&mut self) -> Result<u64> {
        let sql = "SELECT count(*) AS held FROM records WHERE kind = 'quarantined'";
        Ok(self.db.rows(sql, &[], |row| row.int("held") as u64)?.pop().unwrap_or_default())
    }

    pub(crate) fn totals(&mut self, tenant: &str) -> Result<Option<String>> {
        meta::get(&mut *self.db, &meta::totals_of(tenant))
    }

    /// Fails if the seal key has been renewed since this process opened the store.
    pub(crate) fn check_seal_key(&mut self) -> Result<()> {
        meta::check_seal_key(&mut *self.db, self.keys)
    }

    /// The model that the store's vectors come from, once it has any.
    pub(crate) fn model(&mut self) -> Result<Option<String>> {
        meta::get(&mut *self.db, "model")
    }

    /// Whether the store has a model yet. It is an error if that is not `model`.
    pub(crate) fn check_model(&mut self, model: &Model) -> Result<bool> {
        match (self.model()?, model.to_string()) {
            (Some(stored), configured) if stored != configured => {
                Err(Error::ModelMismatch { stored, configured })
            }
            (stored, _) => Ok(stored.is_some()),
        }
    }

    pub(crate) fn searches_vectors(&mut self) -> bool {
        self.db.vector_index().is_some()
    }

    pub(crate) fn nearest(&mut self, search: &VectorSearch) -> Result<Vec<Neighbour>> {
        self.db.vector_index().map_or(Ok(Vec::new()), |index| index.nearest(search))
    }
}
