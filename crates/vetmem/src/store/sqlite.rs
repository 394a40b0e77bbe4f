//! The embedded store.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, ErrorCode, ToSql};

use super::backend::{Backend, Connection, Dialect, Lock, Visit};
use super::ids::Revision;
use super::sql::{Column, Param, Row};
use crate::runtime::{Turn, Turns, files};
use crate::{Error, Result};

/// How long to wait for another process to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Emptying the log keeps writers out while it waits for readers, so it waits only this long at a
/// time, and lets the writers in for longer between tries.
const CHECKPOINT_WAIT: Duration = Duration::from_millis(20);
const CHECKPOINT_REST: Duration = Duration::from_millis(50);

/// Whose turn it is when the work is the whole store's.
const NO_TENANT: &str = "";

const DIALECT: Dialect = Dialect {
    audit_schema: include_str!("schema/sqlite_audit.sql"),
    schema: concat!(include_str!("schema/sqlite.sql"), include_str!("schema/indexes.sql")),
    set_aside_format_1: include_str!("schema/set_aside_format_1.sql"),
    secret: "(SELECT secret FROM secret_slots WHERE slot = secret_slot)",
    is_among: "IN (SELECT value FROM json_each($2))",
    names_indexes: true,
    may_search_vectors: false,
};

const SETTINGS: &str = "
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA trusted_schema = OFF;";

pub(super) struct Sqlite {
    path: PathBuf,
    idle: Mutex<Vec<rusqlite::Connection>>,
    /// This process's writers queue here, as SQLite would have them sleep and retry.
    writing: Turns,
}

impl Sqlite {
    pub(super) fn new(path: &Path) -> Result<Self> {
        // SQLite gives its side files the mode of the database. An existing file is left alone,
        // as closing it would drop the locks that this process holds on it.
        if !path.exists() {
            files::private().open(path).map_err(Error::io(path))?;
        }
        Ok(Self { path: path.into(), idle: Mutex::default(), writing: Turns::new("store", 1) })
    }

    fn open(&self) -> rusqlite::Result<rusqlite::Connection> {
        let connection = rusqlite::Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Or SQLite plans a statement anew whenever a limit or a kind is bound to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // Switching a new file to WAL does not wait for others who are doing the same.
        let started = Instant::now();
        loop {
            match connection.execute_batch(SETTINGS) {
                Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => pause(),
                settled => return settled.map(|()| connection),
            }
        }
    }

    fn pooled(&self) -> Result<Pooled<'_>> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.open(), Ok);
        let connection = connection.map_err(|error| self.failure(error))?;
        Ok(Pooled { pool: self, connection: Some(connection), turn: None })
    }

    fn failure(&self, error: rusqlite::Error) -> Error {
        let advice = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => "; restore a backup",
            Some(ErrorCode::DatabaseBusy) => "; another process has held it for a minute",
            Some(ErrorCode::CannotOpen) => "; its folder may be read-only, or another user's",
            Some(ErrorCode::SystemIoFailure) => "; the disk may be full or failing",
            _ => "",
        };
        Error::Store(format!("{}: {error}{advice}", self.path.display()))
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn pause() {
    std::thread::sleep(Duration::from_millis(5));
}

impl Backend for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection + '_>> {
        Ok(Box::new(self.pooled()?))
    }

    fn snapshot_in(&self, folder: &Path) -> Result<File> {
        let draft = tempfile::Builder::new().prefix(".vetmem-backup").tempfile_in(folder);
        let (file, name) = draft.map_err(Error::io(folder))?.into_parts();
        let failed = |error| Error::Store(format!("{}: {error}", folder.display()));
        let mut copy = rusqlite::Connection::open(&name).map_err(failed)?;
        copy.execute_batch("PRAGMA journal_mode = OFF").map_err(failed)?;
        // SQLite opens a file only by its name, and on Unix then needs that no longer.
        let _kept_until_closed = (!cfg!(unix)).then_some(name);
        let source = self.pooled()?;
        let step = Backup::new(source.raw()?, &mut copy).and_then(|backup| backup.step(-1));
        match step.map_err(failed)? {
            StepResult::Done => Ok(file),
            _ => Err(Error::store("the store is busy, and could not be copied")),
        }
    }

    fn erase_deleted(&self) -> Result<()> {
        let pooled = self.pooled()?;
        let started = Instant::now();
        while !pooled.try_to_empty_log()? {
            if started.elapsed() > BUSY_TIMEOUT {
                return Err(Error::store("another process is still reading the write-ahead log"));
            }
            std::thread::sleep(CHECKPOINT_REST);
        }
        Ok(())
    }

    fn erase_dropped(&self) -> Result<()> {
        // `secure_delete` misses the copies left behind when rows move between pages.
        let turn = self.writing.take(NO_TENANT, 1);
        self.connect()?.run("VACUUM")?;
        drop(turn);
        self.erase_deleted()
    }
}

struct Pooled<'a> {
    pool: &'a Sqlite,
    connection: Option<rusqlite::Connection>,
    turn: Option<Turn<'a>>,
}

impl Pooled<'_> {
    fn raw(&self) -> Result<&rusqlite::Connection> {
        self.connection.as_ref().ok_or_else(|| Error::store("connection closed"))
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(self.raw()?).map_err(|error| self.pool.failure(error))
    }

    /// Copies the log into the database and cuts it to nothing, unless it is being read.
    fn try_to_empty_log(&self) -> Result<bool> {
        let _turn = self.pool.writing.take(NO_TENANT, 1);
        self.with(|connection| {
            connection.busy_timeout(CHECKPOINT_WAIT)?;
            let is_busy = connection
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>("busy"));
            connection.busy_timeout(BUSY_TIMEOUT)?;
            Ok(!is_busy?)
        })
    }

    /// Overwrites the secrets in the slots that the query `slots` gives, and frees those.
    fn destroy_slots(&mut self, slots: &str, params: &[Param]) -> Result<()> {
        let wipe = "UPDATE secret_slots SET secret = zeroblob(length(secret)) WHERE slot IN";
        self.execute(&format!("{wipe} ({slots})"), params)?;
        let free = "INSERT OR IGNORE INTO free_slots SELECT slot FROM secret_slots WHERE slot IN";
        self.execute(&format!("{free} ({slots})"), params)
    }
}

impl Drop for Pooled<'_> {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        // One that cannot roll back is closed, which does the same.
        if connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok() {
            self.pool.idle.lock().push(connection);
        }
    }
}

fn prepare<'a>(
    connection: &'a rusqlite::Connection,
    sql: &str,
) -> rusqlite::Result<CachedStatement<'a>> {
    // To SQLite `$1` is a name, numbered by where it first appears.
    connection.prepare_cached(&sql.replace('$', "?"))
}

impl Connection for Pooled<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, lock: Lock) -> Result<()> {
        if matches!(lock, Lock::Snapshot) {
            return self.run("BEGIN");
        }
        let tenant = if let Lock::Tenant(tenant) = lock { tenant } else { NO_TENANT };
        self.turn = Some(self.pool.writing.take(tenant, 1));
        self.run("BEGIN IMMEDIATE")
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.with(|connection| connection.execute_batch(sql))
    }

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")
    }

    fn each(&mut self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<()> {
        let failed = |error| self.pool.failure(error);
        let mut statement = prepare(self.raw()?, sql).map_err(failed)?;
        // Asking SQLite for a column by name takes longer than decrypting it.
        let names: Vec<String> = statement.column_names().map(String::from).collect();
        let mut rows = statement.query(rusqlite::params_from_iter(params)).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            visit(&NamedRow { row, names: &names })?;
        }
        Ok(())
    }

    fn keep_secret<'s>(&mut self, secret: &'s [u8]) -> Result<Column<'s>> {
        let db: &mut dyn Connection = self;
        let take = "DELETE FROM free_slots WHERE slot = (SELECT max(slot) FROM free_slots) \
                    RETURNING slot";
        let free = db.rows(take, &[], |row| row.int("slot"))?.pop();
        let keep = "INSERT INTO secret_slots VALUES ($1, $2) \
                    ON CONFLICT (slot) DO UPDATE SET secret = $2 RETURNING slot";
        let params = [Param::Int(free), Param::Bytes(secret)];
        Ok(("secret_slot", Param::Int(db.rows(keep, &params, |row| row.int("slot"))?.pop())))
    }

    fn destroy_secret(&mut self, tenant: &str, revision: Revision) -> Result<()> {
        let slot = "SELECT secret_slot FROM records WHERE tenant = $1 AND revision = $2";
        self.destroy_slots(slot, &[Param::text(tenant), Param::revision(revision)])
    }

    fn destroy_stray_secrets(&mut self) -> Result<()> {
        self.destroy_slots(
            "SELECT slot FROM secret_slots EXCEPT SELECT secret_slot FROM records",
            &[],
        )
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Int(number) => number.to_sql(slot),
            Self::Text(text) => text.to_sql(slot),
            Self::Bytes(bytes) => ValueRef::Blob(bytes).to_sql(slot),
            Self::List(numbers) => serde_json::json!(numbers).to_string().to_sql(slot),
        }
    }
}

struct NamedRow<'a> {
    row: &'a rusqlite::Row<'a>,
    names: &'a [String],
}

impl NamedRow<'_> {
    fn value(&self, column: &str) -> Option<ValueRef<'_>> {
        self.row.get_ref(self.names.iter().position(|name| name == column)?).ok()
    }
}

impl Row for NamedRow<'_> {
    fn optional_int(&self, column: &str) -> Option<i64> {
        self.value(column)?.as_i64().ok()
    }

    fn optional_text(&self, column: &str) -> Option<Cow<'_, str>> {
        self.value(column)?.as_bytes().ok().map(String::from_utf8_lossy)
    }

    fn bytes(&self, column: &str) -> &[u8] {
        self.value(column).and_then(|value| value.as_bytes().ok()).unwrap_or_default()
    }
}
