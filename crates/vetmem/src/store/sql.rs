//! The little that the store asks of a database, so that its queries are written once.
//!
//! Statements use `$1` placeholders. Every column is a 64-bit integer, text or bytes, and none is
//! ever null.

use std::borrow::Cow;
use std::path::Path;

use super::{Kind, Record};
use crate::Result;

#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// A value of the wrong type reads as empty. It then fails its seal, and not the whole query.
pub(super) trait Row {
    fn int(&self, column: usize) -> i64;
    fn text(&self, column: usize) -> Cow<'_, str>;
    fn bytes(&self, column: usize) -> &[u8];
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

pub(super) trait Connection {
    fn begin(&mut self, lock: Lock) -> Result<()>;
    /// Runs statements that take no parameters.
    fn run(&mut self, sql: &str) -> Result<()>;
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<()>;
    fn each(&mut self, sql: &str, params: &[Param], visit: &mut dyn FnMut(&dyn Row)) -> Result<()>;

    /// The database's own vector search. Without one, vectors are scanned in memory.
    fn vector_index(&mut self) -> Option<&mut dyn VectorIndex> {
        None
    }
}

impl dyn Connection + '_ {
    pub(super) fn rows<T>(
        &mut self,
        sql: &str,
        params: &[Param],
        mut read: impl FnMut(&dyn Row) -> T,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |row| rows.push(read(row)))?;
        Ok(rows)
    }
}

pub(super) trait Backend: Send + Sync {
    fn connect(&self) -> Result<Box<dyn Connection + '_>>;

    /// The statements that bring the format from each version to the next.
    fn migrations(&self) -> &'static [&'static str];

    /// Removes what deleted rows have left in the database's files.
    fn erase_deleted(&self) -> Result<()>;

    /// Writes a consistent copy into the empty file `to`.
    fn back_up(&self, to: &Path) -> Result<()>;
}

pub(super) trait VectorIndex {
    /// Gets ready for the vectors of a new model.
    fn prepare(&mut self, dimensions: usize) -> Result<()>;
    fn add(&mut self, record: &Record) -> Result<()>;
    fn remove(&mut self, tenant: &str, revision: i64) -> Result<()>;
    /// Whether it has exactly what [`VectorIndex::add`] gave it of `record`.
    fn holds(&mut self, record: &Record) -> Result<bool>;
    /// The revisions and cosines of the nearest passages.
    fn nearest(&mut self, search: Nearest, vector: &[f32]) -> Result<Vec<(i64, f32)>>;
}

/// The part of a tenant's records that a search covers.
#[derive(Clone, Copy)]
pub(crate) struct Within<'a> {
    pub(crate) kind: Kind,
    pub(crate) scope: Option<&'a str>,
    pub(crate) only_shared: bool,
}

impl Within<'_> {
    pub(crate) fn kind(kind: Kind) -> Self {
        Self { kind, scope: None, only_shared: false }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Nearest<'a> {
    pub(super) tenant: &'a str,
    pub(super) within: Within<'a>,
    pub(super) limit: usize,
    pub(super) exact: bool,
}
