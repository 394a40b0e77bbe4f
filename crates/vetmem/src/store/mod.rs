//! Sealed records and their audit trail.
//!
//! A [`Session`] reads. A [`Txn`] writes, and has no way to change a record without adding an
//! event to its tenant's chain. The event's number becomes the record's revision, so the chain
//! says exactly which rows should exist, and what has changed since any earlier moment.

mod audit;
mod maintain;
mod postgres;
mod record;
mod session;
mod setup;
mod sql;
mod sqlite;
mod txn;
mod verify;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use vetmem_guard::Secret;

pub use self::audit::{Activity, AuditEvent, AuditPage};
pub(crate) use self::audit::{Event, findings_detail};
pub(crate) use self::record::{Checked, Kind, Record, Storable, place};
pub(crate) use self::session::{Filter, Footprint, Session};
pub(crate) use self::sql::Within;
use self::sql::{Backend, Lock};
pub(crate) use self::txn::Txn;
pub use self::verify::{Problem, Verification};
use crate::config::StoreConfig;
use crate::keyring::{KEY_FILE, Keyring, Secrets};
use crate::{Config, Error, Result, files};

const DATABASE_FILE: &str = "vetmem.db";

pub(crate) struct Store {
    backend: Box<dyn Backend>,
    pub(crate) keys: Keyring,
    key_file: PathBuf,
}

impl Store {
    pub(crate) fn open(data_dir: &Path, config: &Config) -> Result<Self> {
        let url = config.store.url.as_ref().map(Secret::expose);
        let (backend, key_file) = (backend(data_dir, url, &config.store)?, data_dir.join(KEY_FILE));
        let secrets = Secrets { configured: config.security.secret(), key_file: &key_file };
        let keys = setup::prepare(&*backend, secrets)?;
        Ok(Self { backend, keys, key_file })
    }

    pub(crate) fn read(&self) -> Result<Session<'_>> {
        Ok(Session::new(self.backend.connect()?, &self.keys))
    }

    /// Runs `work` alone among the writers of `tenant`. All of it is durable, or none of it is.
    pub(crate) fn write<T>(
        &self,
        tenant: &str,
        work: impl FnOnce(&mut Txn) -> Result<T>,
    ) -> Result<T> {
        self.transact(Lock::Tenant(tenant), work)
    }

    /// As [`Store::write`], for work on every tenant.
    pub(crate) fn write_all<T>(&self, work: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        self.transact(Lock::Store, work)
    }

    fn transact<T>(&self, lock: Lock, work: impl FnOnce(&mut Txn) -> Result<T>) -> Result<T> {
        let mut txn = Txn::begin(self.read()?, lock)?;
        if !matches!(lock, Lock::Snapshot) {
            txn.check_seal_key()?;
        }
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

fn backend(data_dir: &Path, url: Option<&str>, settings: &StoreConfig) -> Result<Box<dyn Backend>> {
    if let Some(url) = url {
        return Ok(Box::new(postgres::Postgres::new(url, settings)?));
    }
    files::create_private_folder(data_dir).map_err(Error::io(data_dir))?;
    Ok(Box::new(sqlite::Sqlite::new(&data_dir.join(DATABASE_FILE))?))
}

pub(crate) fn timestamp(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}
