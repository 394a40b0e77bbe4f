//! The shared store: PostgreSQL. A connection keeps nothing between transactions, so a pooler may swap it.

mod conninfo;
mod link;
mod settings;
mod tls;
mod vectors;

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use r2d2::ManageConnection;
use tokio_postgres::types::Type;

use self::link::{CONNECT_TIMEOUT, Connector, Typed};
use self::settings::{FOR_WRITING, Settings, has_store};
use super::backend::{Backend, Connection, Dialect, Lock, VectorIndex, Visit};
use super::ids::Revision;
use super::setup::Opening;
use super::sql::{Column, Param, Row};
use crate::config::{StoreConfig, VectorMode};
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
    may_search_vectors: true,
};

pub(super) struct Postgres {
    pool: r2d2::Pool<Connector>,
    settings: Settings,
    vectors: VectorMode,
}

impl Postgres {
    pub(super) fn new(url: &str, settings: &StoreConfig, opening: Opening) -> Result<Self> {
        let connector = Connector::new(url, settings)?;
        // The pool would retry a wrong password until its timeout.
        let mut first = connector.connect()?;
        if opening == Opening::Existing && !has_store(&mut first, settings.schema.as_deref())? {
            return Err(Error::NotFound("there is no store in the database of store.url".into()));
        }
        let own = Settings::prepare(&mut first, settings)?;
        let pool = r2d2::Pool::builder().max_size(settings.pool_size).min_idle(Some(0));
        let pool = pool
            .connection_timeout(2 * CONNECT_TIMEOUT)
            .error_handler(Box::new(r2d2::NopErrorHandler));
        Ok(Self { pool: pool.build_unchecked(connector), settings: own, vectors: settings.vectors })
    }

    fn pooled(&self) -> Result<Pooled<'_>> {
        let link = self
            .pool
            .get()
            .map_err(|cause| Error::Store(format!("no connection to PostgreSQL: {cause}")))?;
        Ok(Pooled { link, of: self, is_in_transaction: false })
    }
}

impl Backend for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection + '_>> {
        Ok(Box::new(self.pooled()?))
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

struct Pooled<'a> {
    of: &'a Postgres,
    link: r2d2::PooledConnection<Connector>,
    is_in_transaction: bool,
}

impl Drop for Pooled<'_> {
    fn drop(&mut self) {
        if self.is_in_transaction {
            // It fails only if the server is gone, and then the pool drops the connection.
            let _ = self.run("ROLLBACK");
        }
    }
}

impl Connection for Pooled<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, lock: Lock) -> Result<()> {
        // A writer must see what the holder of the lock before it committed.
        const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
        self.is_in_transaction = true;
        let settings = &self.of.settings.for_all;
        match lock {
            Lock::Snapshot => {
                self.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}"))
            }
            Lock::Store => {
                self.link.patience = PATIENCE_WITH_THE_WHOLE_STORE;
                let unhurried = "SET LOCAL statement_timeout = 0";
                self.run(&format!("{WRITE}; {settings} {FOR_WRITING} {unhurried}; SELECT pg_advisory_xact_lock({LOCK_SPACE})"))
            }
            Lock::Tenant(tenant) => {
                self.run(&format!("{WRITE}; {settings} {FOR_WRITING} SELECT pg_advisory_xact_lock_shared({LOCK_SPACE})"))?;
                self.execute(
                    &format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, hashtext($1))"),
                    &[Param::text(tenant)],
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
        if !self.is_in_transaction && !self.of.settings.is_path_usual {
            self.is_in_transaction = true;
            self.run(&format!("BEGIN; {}", self.of.settings.for_all))?;
            return self.each(sql, params, visit).and_then(|()| self.commit());
        }
        self.link.query(sql, &params.iter().map(typed).collect::<Vec<_>>(), |row| visit(row))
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
        if self.of.vectors == VectorMode::Pgvector { Some(&mut *self.link) } else { None }
    }

    /// Until it has statistics, the planner passes the indexes over.
    fn analyse(&mut self) -> Result<()> {
        let passages = if self.vector_index().is_some() { ", passages" } else { "" };
        self.run(&format!("ANALYZE records, sketches, audit{passages}"))
    }
}

fn typed<'a>(param: &'a Param) -> Typed<'a> {
    match param {
        Param::Int(number) => (number, Type::INT8),
        Param::Text(text) => (text, Type::TEXT),
        Param::Bytes(bytes) => (bytes, Type::BYTEA),
        Param::List(numbers) => (numbers, Type::INT8_ARRAY),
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
