//! The little that the store asks of a database, so that its queries are written once.
//!
//! Statements use `$1` placeholders. Every column is a 64-bit integer, text or bytes, and none is
//! ever null.

use std::borrow::Cow;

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
pub(super) enum Lock {
    /// Nothing: it reads one snapshot.
    Snapshot,
    /// Writing.
    Write,
}

pub(super) trait Connection {
    fn begin(&mut self, lock: Lock) -> Result<()>;
    /// Runs statements that take no parameters.
    fn run(&mut self, sql: &str) -> Result<()>;
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<()>;
    fn each(&mut self, sql: &str, params: &[Param], visit: &mut dyn FnMut(&dyn Row)) -> Result<()>;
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
}
