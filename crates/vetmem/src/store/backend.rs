//! The little that the store asks of a database, so that its queries are written once.

use std::fs::File;
use std::path::Path;

use super::ids::{Kind, Revision};
use super::record::Record;
use super::sql::{Column, Param, Row};
use crate::Result;
use crate::crypto::{KeyedHash, Partition};

pub(super) trait Backend: Send + Sync {
    fn connect(&self) -> Result<Box<dyn Connection + '_>>;

    /// Removes the destroyed secrets of deleted records from the database's log.
    fn erase_deleted(&self) -> Result<()>;

    /// Removes all that dropped tables have left behind. It takes as long as the store is large.
    fn erase_dropped(&self) -> Result<()>;

    /// A consistent copy, in a file of `folder` that has no name and so goes with this process.
    fn snapshot_in(&self, folder: &Path) -> Result<File>;
}

/// What a transaction must keep others from doing.
#[derive(Clone, Copy)]
pub(super) enum Lock<'a> {
    /// Nothing: it reads one snapshot.
    Snapshot,
    /// Writing for this tenant.
    Tenant(&'a str),
    /// Writing at all.
    Store,
}

/// The SQL in which the two databases differ.
pub(super) struct Dialect {
    /// Makes the audit trail's table, which every format has had.
    pub(super) audit_schema: &'static str,
    /// Makes the other tables.
    pub(super) schema: &'static str,
    /// Moves format 1's records to `old_records` and `old_sketches`, out of the schema's way.
    pub(super) set_aside_format_1: &'static str,
    /// The secret of a row of `records` or `sketches`.
    pub(super) secret: &'static str,
    /// Follows a column, and holds if its value is in the [`Param::List`] `$2`.
    pub(super) is_among: &'static str,
    /// Whether a query must name its index, as the planner has no statistics.
    pub(super) names_indexes: bool,
    /// Whether a connection may have a [`VectorIndex`].
    pub(super) may_search_vectors: bool,
}

pub(super) trait Connection {
    fn dialect(&self) -> &'static Dialect;
    /// The transaction is rolled back if the connection is dropped before its commit.
    fn begin(&mut self, lock: Lock) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    /// Runs statements that take no parameters.
    fn run(&mut self, sql: &str) -> Result<()>;
    fn each(&mut self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<()>;

    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.each(sql, params, &mut |_| Ok(()))
    }

    /// Keeps a new record's secret, and gives the column by which its rows find it.
    fn keep_secret<'s>(&mut self, secret: &'s [u8]) -> Result<Column<'s>>;

    /// Destroys the secret of a record that is about to be deleted.
    fn destroy_secret(&mut self, tenant: &str, revision: Revision) -> Result<()>;

    /// Destroys the secrets of records that were deleted behind the store's back.
    fn destroy_stray_secrets(&mut self) -> Result<()>;

    /// Tells the planner that the tables have been filled.
    fn analyse(&mut self) -> Result<()> {
        Ok(())
    }

    /// The database's own vector search. Without one, vectors are scanned in memory.
    fn vector_index(&mut self) -> Option<&mut dyn VectorIndex> {
        None
    }
}

pub(super) type Visit<'a> = dyn FnMut(&dyn Row) -> Result<()> + 'a;

impl dyn Connection + '_ {
    pub(super) fn rows<T>(
        &mut self,
        sql: &str,
        params: &[Param],
        mut read: impl FnMut(&dyn Row) -> T,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |row| {
            rows.push(read(row));
            Ok(())
        })?;
        Ok(rows)
    }

    pub(super) fn insert(&mut self, table: &str, columns: &[Column]) -> Result<()> {
        let (names, values): (Vec<&str>, Vec<Param>) = columns.iter().copied().unzip();
        let placeholders: Vec<String> = (1..=names.len()).map(|at| format!("${at}")).collect();
        let (names, placeholders) = (names.join(", "), placeholders.join(", "));
        self.execute(&format!("INSERT INTO {table} ({names}) VALUES ({placeholders})"), &values)
    }
}

pub(super) trait VectorIndex {
    /// Makes its table.
    fn create(&mut self) -> Result<()>;

    /// Gets ready for the vectors of a new model.
    fn prepare(&mut self, dimensions: usize) -> Result<()>;

    fn add(&mut self, record: &Record) -> Result<()>;
    fn remove(&mut self, tenant: &str, revision: Revision) -> Result<()>;
    /// Whether it has exactly what [`VectorIndex::add`] gave it of `record`.
    fn holds(&mut self, record: &Record) -> Result<bool>;
    /// The nearest records, each once.
    fn nearest(&mut self, search: &VectorSearch) -> Result<Vec<Neighbour>>;
}

/// A search of one partition's records by the database.
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only PostgreSQL reads it"))]
pub(crate) struct VectorSearch<'a> {
    pub(crate) tenant: &'a str,
    pub(crate) kind: Kind,
    pub(crate) partition: &'a Partition,
    pub(crate) scope: Option<&'a KeyedHash>,
    pub(crate) only_shared: bool,
    pub(crate) vector: &'a [f32],
    /// How many records there are to search.
    pub(crate) among: usize,
    /// How many are wanted.
    pub(crate) limit: usize,
}

pub(crate) struct Neighbour {
    pub(crate) revision: Revision,
    /// Of its nearest passage.
    pub(crate) cosine: f32,
}
