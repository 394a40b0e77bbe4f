//! Reading records. Every query names its tenant, and every row comes back with its seal checked.

use std::fmt::Write;

use super::record::{COLUMNS, Checked, Kind, Record, place};
use super::sql::Param::{Int, Text};
use super::sql::{Connection, Nearest, Param, Row, Within};
use crate::embed::{Model, Vectors};
use crate::keyring::Keyring;
use crate::{Error, Page, Result};

pub(crate) struct Session<'a> {
    pub(super) db: Box<dyn Connection + 'a>,
    pub(super) keys: &'a Keyring,
}

/// Which of a tenant's records to read. Every condition that is set must hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Filter<'a> {
    pub(crate) kind: Option<Kind>,
    pub(crate) id: Option<&'a str>,
    pub(crate) revision: Option<i64>,
    pub(crate) scope: Option<&'a str>,
    pub(crate) lookup: Option<&'a str>,
    pub(crate) source: Option<&'a str>,
    pub(crate) writer: Option<&'a str>,
    pub(crate) since: Option<i64>,
    pub(crate) flagged: Option<bool>,
    pub(crate) shared: Option<bool>,
    pub(crate) expired_by: Option<i64>,
}

/// What a record takes of a quota, and until when.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub(crate) revision: i64,
    pub(crate) bytes: u64,
    pub(crate) expires_at: i64,
}

impl<'a> Filter<'a> {
    pub(crate) fn kind(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    fn clause(self, tenant: &'a str) -> (String, Vec<Param<'a>>) {
        // With a lookup at hand, SQLite's planner must not be drawn to the index on kinds.
        let kind = if self.lookup.or(self.id).is_some() { "kind || '' =" } else { "kind =" };
        let conditions = [
            ("tenant =", Some(Text(tenant))),
            (kind, self.kind.map(|kind| Text(kind.name()))),
            ("id =", self.id.map(Text)),
            ("revision =", self.revision.map(Int)),
            ("scope =", self.scope.map(Text)),
            ("lookup =", self.lookup.map(Text)),
            ("source =", self.source.map(Text)),
            ("writer =", self.writer.map(Text)),
            ("shared =", self.shared.map(|shared| Int(shared.into()))),
            ("expires_at <=", self.expired_by.map(Int)),
            ("created_at >=", self.since.map(Int)),
            ("flagged =", self.flagged.map(|flagged| Int(flagged.into()))),
        ];
        let (mut sql, mut params) = (String::new(), Vec::new());
        for (test, param) in conditions.into_iter().filter_map(|(test, it)| Some((test, it?))) {
            params.push(param);
            let joiner = if sql.is_empty() { "WHERE" } else { " AND" };
            let _ = write!(sql, "{joiner} {test} ${}", params.len());
        }
        (sql, params)
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(db: Box<dyn Connection + 'a>, keys: &'a Keyring) -> Self {
        Self { db, keys }
    }

    /// The record that an id, a lookup or a revision names.
    pub(crate) fn find(&mut self, tenant: &str, filter: Filter) -> Result<Option<Checked>> {
        let (clause, params) = filter.clause(tenant);
        Ok(self.select(&format!("{clause} LIMIT 1"), &params)?.pop())
    }

    pub(crate) fn at_revision(&mut self, tenant: &str, revision: i64) -> Result<Option<Checked>> {
        self.find(tenant, Filter { revision: Some(revision), ..Filter::default() })
    }

    /// A record's vectors without its seal checked, which are good only for ranking it.
    pub(crate) fn vectors(&mut self, tenant: &str, revision: i64) -> Result<Option<Vectors>> {
        let sql = "SELECT vectors FROM records WHERE tenant = $1 AND revision = $2";
        let read = |row: &dyn Row| Vectors::from_bytes(row.bytes(0));
        Ok(self.db.rows(sql, &[Text(tenant), Int(revision)], read)?.pop())
    }

    /// A page of records, newest first, and the cursor of the next.
    pub(crate) fn page(
        &mut self,
        tenant: &str,
        filter: Filter,
        page: Page,
    ) -> Result<(Vec<Checked>, Option<i64>)> {
        let (below, limit) = page.bounds()?;
        let (clause, mut params) = filter.clause(tenant);
        params.extend([Int(below), Int(limit)]);
        let (below, limit) = (params.len() - 1, params.len());
        let tail =
            format!("{clause} AND revision < ${below} ORDER BY revision DESC LIMIT ${limit}");
        let mut rows = self.select(&tail, &params)?;
        let next = page.cut(&mut rows, |row| place(row).1);
        Ok((rows, next))
    }

    fn select(&mut self, tail: &str, params: &[Param]) -> Result<Vec<Checked>> {
        let sql = format!(
            "SELECT {COLUMNS}, (SELECT sketch FROM sketches s WHERE s.tenant = records.tenant \
             AND s.kind = records.kind AND s.revision = records.revision) FROM records {tail}"
        );
        let keys = self.keys;
        self.db.rows(&sql, params, |row| Record::check(row, keys))
    }

    /// The revisions of up to `limit` records, newest first. No seal has been checked.
    pub(crate) fn revisions(
        &mut self,
        tenant: &str,
        filter: Filter,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let (clause, mut params) = filter.clause(tenant);
        params.push(Int(limit.try_into().unwrap_or(i64::MAX)));
        let limit = params.len();
        let sql =
            format!("SELECT revision FROM records {clause} ORDER BY revision DESC LIMIT ${limit}");
        self.db.rows(&sql, &params, |row| row.int(0))
    }

    /// What the records written after the event `after`, and up to `head`, take. No seal has been
    /// checked.
    pub(crate) fn footprints(
        &mut self,
        (tenant, kind): (&str, Kind),
        (after, head): (i64, i64),
    ) -> Result<Vec<Footprint>> {
        let sql = "SELECT revision, size, expires_at FROM records WHERE tenant = $1 AND kind = $2 \
                   AND revision > $3 AND revision <= $4";
        let read = |row: &dyn Row| Footprint {
            revision: row.int(0),
            bytes: row.int(1).clamp(0, u32::MAX.into()) as u64,
            expires_at: row.int(2),
        };
        self.db.rows(sql, &[Text(tenant), Text(kind.name()), Int(after), Int(head)], read)
    }

    /// Whether a record that was read earlier has been neither replaced nor removed.
    pub(crate) fn holds(&mut self, record: &Record) -> Result<bool> {
        let sql = "SELECT 1 FROM records WHERE tenant = $1 AND revision = $2 AND seal = $3";
        let params = [Text(&record.tenant), Int(record.revision), Param::Bytes(&record.seal)];
        Ok(!self.db.rows(sql, &params, |_| ())?.is_empty())
    }

    /// How many records match, and their size in all.
    pub(crate) fn usage(&mut self, tenant: &str, filter: Filter) -> Result<(u64, u64)> {
        let (clause, params) = filter.clause(tenant);
        let sql = format!(
            "SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM records {clause}"
        );
        let totals = self.db.rows(&sql, &params, |row| (row.int(0) as u64, row.int(1) as u64))?;
        Ok(totals.first().copied().unwrap_or_default())
    }

    pub(crate) fn count_by_scope(
        &mut self,
        tenant: &str,
        kind: Kind,
    ) -> Result<Vec<(String, u64)>> {
        let (clause, params) = Filter::kind(kind).clause(tenant);
        let sql = format!("SELECT scope, count(*) FROM records {clause} GROUP BY scope");
        self.db.rows(&sql, &params, |row| (row.text(0).into_owned(), row.int(1) as u64))
    }

    pub(crate) fn tenants(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT tenant FROM audit UNION SELECT tenant FROM records \
                   UNION SELECT tenant FROM sketches ORDER BY 1";
        self.db.rows(sql, &[], |row| row.text(0).into_owned())
    }

    /// The sketches written by the events after `after` and up to `head`, oldest first.
    pub(crate) fn sketches(
        &mut self,
        (tenant, kind): (&str, Kind),
        (after, head): (i64, i64),
        mut visit: impl FnMut(i64, &[u8]),
    ) -> Result<()> {
        let sql = "SELECT revision, sketch FROM sketches WHERE tenant = $1 AND kind = $2 \
                   AND revision > $3 AND revision <= $4 ORDER BY revision";
        let params = [Text(tenant), Text(kind.name()), Int(after), Int(head)];
        self.db.each(sql, &params, &mut |row| visit(row.int(0), row.bytes(1)))
    }

    /// The revisions that those events deleted or replaced.
    pub(crate) fn retired(&mut self, tenant: &str, (after, head): (i64, i64)) -> Result<Vec<i64>> {
        let sql = "SELECT retires FROM audit WHERE tenant = $1 AND seq > $2 AND seq <= $3 AND retires <> 0";
        self.db.rows(sql, &[Text(tenant), Int(after), Int(head)], |row| row.int(0))
    }

    /// Fails if the seal key has been renewed since this process opened the store.
    pub(crate) fn check_seal_key(&mut self) -> Result<()> {
        super::setup::check_seal_key(&mut *self.db, self.keys)
    }

    /// The model that the store's vectors come from, once it has any.
    pub(crate) fn model(&mut self) -> Result<Option<String>> {
        super::setup::meta(&mut *self.db, "model")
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

    /// The database's nearest passages to `vector`, among `count` records.
    pub(crate) fn nearest(
        &mut self,
        tenant: &str,
        within: Within,
        vector: &[f32],
        count: usize,
    ) -> Result<Vec<(i64, f32)>> {
        /// How many passages are asked for.
        const LIMIT: usize = 200;
        /// The index is one graph for all tenants, in which a small one's rows are hard to reach.
        /// Scanning this many is quick, and exact.
        const MAX_SCANNED: usize = 5000;

        let Some(index) = self.db.vector_index().filter(|_| count > 0) else {
            return Ok(Vec::new());
        };
        let search = Nearest { tenant, within, limit: LIMIT, exact: count <= MAX_SCANNED };
        match index.nearest(search, vector)? {
            short if short.len() < LIMIT && !search.exact => {
                index.nearest(Nearest { exact: true, ..search }, vector)
            }
            found => Ok(found),
        }
    }
}
