//! The embedded store.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, ErrorCode, ToSql};

use super::sql::{Backend, Connection, Lock, Param, Row};
use crate::{Error, Result, files};

/// How long to wait for another process to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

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
    writing: Mutex<()>,
}

impl Sqlite {
    pub(super) fn new(path: &Path) -> Result<Self> {
        // SQLite gives its side files the mode of the database. An existing file is left alone,
        // as closing it would drop the locks that this process holds on it.
        if !path.exists() {
            files::private().open(path).map_err(Error::io(path))?;
        }
        Ok(Self { path: path.into(), idle: Mutex::default(), writing: Mutex::default() })
    }

    fn open(&self) -> rusqlite::Result<rusqlite::Connection> {
        let connection = rusqlite::Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Switching a new file to WAL does not wait for others who are doing the same.
        let started = Instant::now();
        loop {
            match connection.execute_batch(SETTINGS) {
                Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => pause(),
                settled => return settled.map(|()| connection),
            }
        }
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
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.open(), Ok).map_err(|it| self.failure(it))?;
        Ok(Box::new(Pooled { pool: self, connection: Some(connection), turn: None }))
    }

    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("sqlite_1.sql")]
    }

    fn back_up(&self, to: &Path) -> Result<()> {
        self.connect()?.execute("VACUUM INTO $1", &[Param::Text(&to.to_string_lossy())])
    }

    fn erase_deleted(&self) -> Result<()> {
        let mut connection = self.connect()?;
        let _turn = self.writing.lock();
        // `secure_delete` misses the copies left behind when rows move between pages.
        connection.run("VACUUM")?;
        let started = Instant::now();
        while connection.rows("PRAGMA wal_checkpoint(TRUNCATE)", &[], |row| row.int(0))? != [0] {
            if started.elapsed() > BUSY_TIMEOUT {
                return Err(Error::store("another process is still reading the write-ahead log"));
            }
            pause();
        }
        Ok(())
    }
}

struct Pooled<'a> {
    pool: &'a Sqlite,
    connection: Option<rusqlite::Connection>,
    turn: Option<MutexGuard<'a, ()>>,
}

impl Pooled<'_> {
    fn with<T>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let connection =
            self.connection.as_ref().ok_or_else(|| Error::store("connection closed"))?;
        work(connection).map_err(|error| self.pool.failure(error))
    }
}

impl Drop for Pooled<'_> {
    fn drop(&mut self) {
        // One left in a transaction is closed, which rolls it back.
        if let Some(connection) = self.connection.take().filter(|it| it.is_autocommit()) {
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
    fn begin(&mut self, lock: Lock) -> Result<()> {
        if matches!(lock, Lock::Snapshot) {
            return self.run("BEGIN");
        }
        self.turn = Some(self.pool.writing.lock());
        self.run("BEGIN IMMEDIATE")
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.with(|connection| connection.execute_batch(sql))
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.with(|it| prepare(it, sql)?.execute(rusqlite::params_from_iter(params)).map(drop))
    }

    fn each(&mut self, sql: &str, params: &[Param], visit: &mut dyn FnMut(&dyn Row)) -> Result<()> {
        self.with(|connection| {
            let mut statement = prepare(connection, sql)?;
            let mut rows = statement.query(rusqlite::params_from_iter(params))?;
            while let Some(row) = rows.next()? {
                visit(row);
            }
            Ok(())
        })
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Self::Int(number) => ValueRef::Integer(number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(slot)
    }
}

impl Row for rusqlite::Row<'_> {
    fn int(&self, column: usize) -> i64 {
        self.get(column).unwrap_or_default()
    }

    fn text(&self, column: usize) -> Cow<'_, str> {
        let bytes = self.bytes(column);
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
    }

    fn bytes(&self, column: usize) -> &[u8] {
        self.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
    }
}
