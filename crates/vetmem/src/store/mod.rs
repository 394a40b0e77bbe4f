//! Sealed records and their audit trail.
//!
//! A [`Session`] reads. A [`Txn`] writes, and has no way to change a record without adding an
//! event to its tenant's chain. The event's number becomes the record's revision, so the chain
//! says exactly which rows should exist, and what has changed since any earlier moment.

mod audit;
mod record;
mod session;
mod sql;
mod sqlite;
mod txn;
mod verify;

use std::path::Path;

use jiff::Timestamp;

pub use self::audit::{Activity, AuditEvent, AuditPage};
pub(crate) use self::audit::{Event, findings_detail};
pub(crate) use self::record::{Checked, Kind, Record, Storable, place};
pub(crate) use self::session::{Filter, Session};
use self::sql::{Backend, Connection, Lock, Param};
pub(crate) use self::txn::Txn;
pub use self::verify::{Problem, Verification};
use crate::keyring::{KEY_FILE, Keyring, Secrets, WrappedKey};
use crate::{Config, Error, Result, files};

const DATABASE_FILE: &str = "vetmem.db";

pub(crate) struct Store {
    backend: Box<dyn Backend>,
    pub(crate) keys: Keyring,
}

impl Store {
    pub(crate) fn open(data_dir: &Path, config: &Config) -> Result<Self> {
        files::create_private_folder(data_dir).map_err(Error::io(data_dir))?;
        let backend = Box::new(sqlite::Sqlite::new(&data_dir.join(DATABASE_FILE))?);
        let key_file = data_dir.join(KEY_FILE);
        let secrets = Secrets { configured: config.security.secret(), key_file: &key_file };
        let keys = prepare(&*backend, secrets)?.open(secrets)?;
        Ok(Self { backend, keys })
    }

    pub(crate) fn read(&self) -> Result<Session<'_>> {
        Ok(Session::new(self.backend.connect()?, &self.keys))
    }

    /// Runs `work` alone among the writers of `tenant`. All of it is durable, or none of it is.
    pub(crate) fn write<T>(
        &self,
        _tenant: &str,
        work: impl FnOnce(&mut Txn) -> Result<T>,
    ) -> Result<T> {
        self.transact(Lock::Write, work)
    }

    /// As [`Store::write`], for work on every tenant.
    pub(crate) fn write_all<T>(&self, work: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        self.transact(Lock::Write, work)
    }

    fn transact<T>(&self, lock: Lock, work: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        let mut txn = Txn::begin(self.read()?, lock)?;
        let result = work(&mut txn)?;
        txn.commit()?;
        Ok(result)
    }

    pub(crate) fn erase_deleted(&self) -> Result<()> {
        self.backend.erase_deleted().map_err(|cause| {
            Error::Store(format!(
                "the records are deleted, but their text may still be in the store's files; \
                 forget again to erase it: {cause}"
            ))
        })
    }
}

/// Brings the store to the current format, and gives its root key, making one if it is new.
fn prepare(backend: &dyn Backend, secrets: Secrets) -> Result<WrappedKey> {
    let migrations = backend.migrations();
    let db = &mut *backend.connect()?;
    let version = |db: &mut dyn Connection| -> Result<usize> {
        let version = meta(db, "format")?.map_or(Ok(0), |version| version.parse());
        version.map_err(|_| Error::store("the store's format version is damaged"))
    };
    // Nearly always there is nothing to do, and then no writer has to be waited for.
    if !version(db).is_ok_and(|version| version == migrations.len()) {
        db.begin(Lock::Write)?;
        db.run("CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")?;
        let found = version(db)?;
        let pending = migrations.get(found..).ok_or_else(|| {
            let known = migrations.len();
            Error::Store(format!(
                "the store has format {found}, and this vetmem reads up to {known}; upgrade it"
            ))
        })?;
        pending.iter().try_for_each(|migration| db.run(migration))?;
        if found == 0 {
            set_meta(
                db,
                "root_key",
                &serde_json::json!(WrappedKey::generate(secrets)?).to_string(),
            )?;
        }
        set_meta(db, "format", &migrations.len().to_string())?;
        db.run("COMMIT")?;
    }
    let wrapped = meta(db, "root_key")?.and_then(|json| serde_json::from_str(&json).ok());
    wrapped.ok_or_else(|| Error::store("the store's root key is missing or damaged"))
}

fn meta(db: &mut dyn Connection, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM meta WHERE name = $1";
    Ok(db.rows(sql, &[Param::Text(name)], |row| row.text(0).into_owned())?.pop())
}

fn set_meta(db: &mut dyn Connection, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
    db.execute(sql, &[Param::Text(name), Param::Text(value)])
}

pub(crate) fn timestamp(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}
