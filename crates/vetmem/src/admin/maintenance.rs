//! Sweeping, copying and rekeying a store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::memory::Forgotten;
use crate::runtime::time;
use crate::{Actor, Result, Verification, Vetmem, config};

impl Vetmem {
    /// Erases what has expired in every tenant, as [`Memory::sweep`](crate::Memory::sweep) does in one.
    pub fn sweep(&self, writer: &str) -> Result<Forgotten> {
        let tenants = self.engine.store.read()?.tenants_with_expired(time::now())?;
        let mut swept = Forgotten::default();
        for tenant in tenants {
            swept.merge(self.memory(&Actor::new(&tenant, writer)?).sweep()?);
        }
        // Another process may have been killed halfway through an erasure.
        self.finish_erasures(writer, Duration::ZERO)?;
        self.notes.recover();
        self.engine.store.erase_deleted()?;
        Ok(swept)
    }

    /// Finishes each erasure of a tenant that has taken no step for so long.
    pub(crate) fn finish_erasures(&self, writer: &str, idle: Duration) -> Result<()> {
        let unfinished = self.engine.store.read()?.unfinished_erasures()?;
        for erasure in unfinished
            .iter()
            .filter(|erasure| time::after(erasure.last_step_at, idle) <= time::now())
        {
            self.memory(&Actor::new(&erasure.tenant, writer)?).finish_erasure()?;
        }
        Ok(())
    }

    /// Whether any record waits for a sweep, as it has expired or its erasure was cut short.
    pub fn has_expired_records(&self) -> Result<bool> {
        let mut session = self.engine.store.read()?;
        Ok(!session.tenants_with_expired(time::now())?.is_empty()
            || !session.unfinished_erasures()?.is_empty())
    }

    /// Copies a live SQLite store to a new file. The copy opens only with the store's secret: if
    /// that is a key file, this gives its path.
    pub fn back_up(&self, to: &Path) -> Result<Option<PathBuf>> {
        self.engine.store.back_up(self.config(), to)
    }

    /// Copies every record and event to an empty store, and verifies the copy. `url` is
    /// `postgres://…`, or `sqlite:` and a data directory. This store is left as it is.
    pub fn migrate_to(&self, url: &str) -> Result<Verification> {
        self.engine.store.copy_to(self.config(), url)
    }

    /// Wraps the root key under `secret`, or under a new key file if that is `None`. With
    /// `renew_seal_key` every record is encrypted anew, and other processes must open the store
    /// again. If this is cut short, either the old secret or the new one opens everything.
    pub fn rotate_secret(self, secret: Option<&str>, renew_seal_key: bool) -> Result<()> {
        secret.and_then(config::weakness).inspect(|why| tracing::warn!("{why}"));
        self.engine.store.rotate_secret(self.config(), secret, renew_seal_key)
    }
}
