//! An open store, and the transactions on it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use vetmem_guard::Secret;

use super::backend::{Backend, Lock};
use super::erasing::NOT_HIDDEN;
use super::format_1::Upgrade;
use super::record::Header;
use super::session::Session;
use super::setup::{self, MIRROR_OUTDATED, Opening};
use super::sql::Param;
use super::sqlite::Sqlite;
use super::txn::Txn;
use super::{meta, vector_copy};
use crate::config::StoreConfig;
use crate::crypto::{KEY_FILE, Keyring, Secrets};
use crate::runtime::files;
use crate::{Config, Error, Result};

const DATABASE_FILE: &str = "vetmem.db";

pub(crate) struct Store {
    pub(super) backend: Box<dyn Backend>,
    pub(crate) keys: Keyring,
    pub(super) key_file: PathBuf,
}

impl Store {
    /// Opens the store, and brings it to the current format.
    pub(crate) fn open(
        data_dir: &Path,
        config: &Config,
        opening: Opening,
        upgrade: &dyn Upgrade,
    ) -> Result<Self> {
        let url = config.store.url.as_ref().map(Secret::expose);
        let backend = backend(data_dir, url, &config.store, opening)?;
        let key_file = data_dir.join(KEY_FILE);
        let secrets = Secrets { configured: config.security.secret(), key_file: &key_file };
        let keys = setup::prepare(&*backend, secrets, upgrade)?;
        Ok(Self { backend, keys, key_file })
    }

    /// Runs `rewrite` if an upgrade has left the quarantine's file as an older release wrote it.
    pub(crate) fn if_mirror_is_outdated(&self, rewrite: impl FnOnce() -> Result<()>) -> Result<()> {
        if meta::get(&mut *self.backend.connect()?, MIRROR_OUTDATED)?.is_none() {
            return Ok(());
        }
        rewrite()?;
        meta::unset(&mut *self.backend.connect()?, MIRROR_OUTDATED)
    }

    /// One moment of the store, from the session's first query on. Erasing waits for it to end.
    pub(crate) fn read(&self) -> Result<Session<'_>> {
        Session::begin(self.backend.connect()?, &self.keys, Lock::Snapshot)
    }

    /// Whether a record that was read earlier has been neither replaced nor removed. It is one
    /// query with no transaction, as each L1 hit asks.
    pub(crate) fn holds(&self, header: &Header) -> Result<bool> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            format!(
                "SELECT 1 FROM records WHERE tenant = $1 AND revision = $2 AND id = $3 AND {NOT_HIDDEN}"
            )
        });
        let Header { tenant, revision, id, .. } = header;
        let params = [Param::text(tenant), Param::revision(*revision), Param::text(id.as_str())];
        Ok(!self.backend.connect()?.rows(&SQL, &params, |_| ())?.is_empty())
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
        let mut txn = Txn(Session::begin(self.backend.connect()?, &self.keys, lock)?);
        txn.check_seal_key()?;
        vector_copy::check(&mut *txn.db)?;
        let result = work(&mut txn)?;
        txn.commit()?;
        Ok(result)
    }

    /// After this, nothing in the data directory can decrypt a record that was deleted before it.
    pub(crate) fn erase_deleted(&self) -> Result<()> {
        self.backend.erase_deleted().map_err(|cause| {
            Error::Store(format!(
                "the records are deleted, but their keys may still be in the store's log; \
                 run `vetmem sweep` to erase them: {cause}"
            ))
        })
    }
}

pub(super) fn backend(
    data_dir: &Path,
    url: Option<&str>,
    settings: &StoreConfig,
    opening: Opening,
) -> Result<Box<dyn Backend>> {
    if let Some(url) = url {
        return postgres(url, settings, opening);
    }
    let database = data_dir.join(DATABASE_FILE);
    if opening == Opening::Existing && matches!(database.try_exists(), Ok(false)) {
        return Err(Error::NotFound(format!("there is no store at {}", database.display())));
    }
    files::create_private_folder(data_dir).map_err(Error::io(data_dir))?;
    Ok(Box::new(Sqlite::new(&database)?))
}

#[cfg(feature = "postgres")]
fn postgres(url: &str, settings: &StoreConfig, opening: Opening) -> Result<Box<dyn Backend>> {
    Ok(Box::new(super::postgres::Postgres::new(url, settings, opening)?))
}

#[cfg(not(feature = "postgres"))]
fn postgres(_: &str, _: &StoreConfig, _: Opening) -> Result<Box<dyn Backend>> {
    Err(Error::Config(
        "a store in PostgreSQL needs the `postgres` feature of the vetmem crate".into(),
    ))
}
