//! The shared store: PostgreSQL, with pgvector doing the vector search.

mod conninfo;
mod link;
mod tls;
mod vectors;

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use r2d2::ManageConnection;
use tokio_postgres::types::ToSql;

use self::link::{CONNECT_TIMEOUT, Connector, Link};
use super::backend::{Backend, Connection, Dialect, Lock, VectorIndex, Visit};
use super::ids::Revision;
use super::meta;
use super::setup::Opening;
use super::sql::{Column, Param, Row};
use crate::config::StoreConfig;
use crate::{Error, Result};

/// An upgrade or a copy has statements that take as long as the store is large.
const PATIENCE_WITH_THE_WHOLE_STORE: Duration = Duration::from_hours(24);

/// Our advisory locks: one on the whole store, and a space of them by tenant.
const LOCK_SPACE: i32 = i32::from_be_bytes(*b"vetm");

const DIALECT: Dialect = Dialect {
    audit_schema: include_str!("../schema/postgres_audit.sql"),
    schema: concat!(include_str!("../schema/postgres.sql"), include_str!("../schema/indexes.sql")),
    set_aside_format_1: concat!(
        include_str!("../schema/set_aside_format_1.sql"),
        "ALTER INDEX records_pkey RENAME TO old_records_pkey;",
        "ALTER INDEX sketches_pkey RENAME TO old_sketches_pkey;",
    ),
    secret: "secret",
    is_among: "= ANY ($2)",
    names_indexes: false,
};

pub(super) struct Postgres(r2d2::Pool<Connector>);

impl Postgres {
    pub(super) fn new(url: &str, settings: &StoreConfig, opening: Opening) -> Result<Self> {
        let connector = Connector::new(url, settings)?;
        // The pool would retry a wrong password until its timeout.
        let mut first = connector.connect()?;
        if opening == Opening::Existing && !has_store(&mut first, connector.schema.as_deref())? {
            return Err(Error::NotFound("there is no store in the database of store.url".into()));
        }
        connector.schema.iter().try_for_each(|schema| make_schema(&mut first, schema))?;
        let pool = r2d2::Pool::builder().max_size(settings.pool_size).min_idle(Some(0));
        let pool = pool
            .connection_timeout(2 * CONNECT_TIMEOUT)
            .error_handler(Box::new(r2d2::NopErrorHandler));
        Ok(Self(pool.build_unchecked(connector)))
    }
}

fn has_store(link: &mut Link, schema: Option<&str>) -> Result<bool> {
    let table = schema.map_or("meta".into(), |schema| format!("\"{schema}\".meta"));
    let mut is_there = false;
    link.query("SELECT 1 WHERE to_regclass($1) IS NOT NULL", &[&table], |_| {
        is_there = true;
        Ok(())
    })?;
    Ok(is_there)
}

/// The extension's schema is on the search path too, and may hold another store. With a `meta` of
/// its own, this one is never taken for that.
fn make_schema(link: &mut Link, schema: &str) -> Result<()> {
    link.run(&format!(
        "DO $$ BEGIN IF to_regclass('\"{schema}\".meta') IS NULL THEN
            PERFORM pg_advisory_xact_lock({LOCK_SPACE});
            SET LOCAL search_path TO DEFAULT;
            CREATE EXTENSION IF NOT EXISTS vector;
            IF to_regnamespace('\"{schema}\"') IS NULL THEN CREATE SCHEMA \"{schema}\"; END IF;
            SET LOCAL search_path TO \"{schema}\";
            {};
        END IF; END $$",
        meta::SCHEMA
    ))
}

impl Backend for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection + '_>> {
        let link = self
            .0
            .get()
            .map_err(|cause| Error::Store(format!("no connection to PostgreSQL: {cause}")))?;
        Ok(Box::new(Pooled { link, is_in_transaction: false }))
    }

    /// The server's files and log are its administrator's to clear.
    fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }

    /// A dropped table's files are deleted, but the planner's samples of its text are dead rows.
    /// For a role that does not own the database, PostgreSQL skips this with a warning.
    fn erase_dropped(&self) -> Result<()> {
        self.connect()?.run("VACUUM FULL pg_catalog.pg_statistic")
    }

    fn snapshot_in(&self, _: &Path) -> Result<File> {
        Err(Error::Invalid("this store is in PostgreSQL; back it up with pg_dump".into()))
    }
}

struct Pooled {
    link: r2d2::PooledConnection<Connector>,
    is_in_transaction: bool,
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if self.is_in_transaction {
            // It fails only if the server is gone, and then the pool drops the connection.
            let _ = self.run("ROLLBACK");
        }
    }
}

impl Connection for Pooled {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, lock: Lock) -> Result<()> {
        // A writer must see what the holder of the lock before it committed.
        const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
        self.is_in_transaction = true;
        match lock {
            Lock::Snapshot => self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Lock::Store => {
                self.link.patience = PATIENCE_WITH_THE_WHOLE_STORE;
                let unhurried = "SET LOCAL statement_timeout = 0";
                self.run(&format!(
                    "{WRITE}; {unhurried}; SELECT pg_advisory_xact_lock({LOCK_SPACE})"
                ))
            }
            Lock::Tenant(tenant) => {
                self.run(&format!("{WRITE}; SELECT pg_advisory_xact_lock_shared({LOCK_SPACE})"))?;
                self.link.query(
                    "SELECT pg_advisory_xact_lock($1, hashtext($2))",
                    &[&LOCK_SPACE, &tenant],
                    |_| Ok(()),
                )
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")?;
        self.is_in_transaction = false;
        Ok(())
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.link.run(sql)
    }

    fn each(&mut self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<()> {
        let params = params.iter().map(|param| -> &(dyn ToSql + Sync) {
            match param {
                Param::Int(number) => number,
                Param::Text(text) => text,
                Param::Bytes(bytes) => bytes,
                Param::List(numbers) => numbers,
            }
        });
        self.link.query(sql, &params.collect::<Vec<_>>(), |row| visit(row))
    }

    fn keep_secret<'s>(&mut self, secret: &'s [u8]) -> Result<Column<'s>> {
        Ok(("secret", Param::Bytes(secret)))
    }

    /// It goes with its rows.
    fn destroy_secret(&mut self, _: &str, _: Revision) -> Result<()> {
        Ok(())
    }

    fn destroy_stray_secrets(&mut self) -> Result<()> {
        Ok(())
    }

    fn vector_index(&mut self) -> Option<&mut dyn VectorIndex> {
        Some(&mut *self.link)
    }
}

impl Row for tokio_postgres::Row {
    fn optional_int(&self, column: &str) -> Option<i64> {
        self.try_get(column).ok()
    }

    fn optional_text(&self, column: &str) -> Option<Cow<'_, str>> {
        self.try_get(column).ok().map(Cow::Borrowed)
    }

    fn bytes(&self, column: &str) -> &[u8] {
        self.try_get(column).unwrap_or_default()
    }
}
