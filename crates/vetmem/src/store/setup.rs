//! Creates a store, or brings an older one to the current format.

use super::backend::{Backend, Connection, Lock};
use super::format_1::{self, Upgrade};
use super::session::Session;
use super::txn::Txn;
use super::{format_2, meta, vector_copy};
use crate::crypto::{Keyring, Secrets, WrappedKey};
use crate::{Error, Result};

const FORMAT: u32 = 3;

/// Set with an upgrade's commit, and unset once the old tables' text is out of the files.
const ERASING_DROPPED: &str = "erasing_dropped";

/// Set with an upgrade's commit, and unset once the quarantine's file shows no more than it should.
pub(super) const MIRROR_OUTDATED: &str = "mirror_outdated";

/// Whether a store is made where there is none.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    OrCreate,
    Existing,
}

/// Gives the store's keys. If this is killed at any point, the next call finishes the work.
pub(super) fn prepare(
    backend: &dyn Backend,
    secrets: Secrets,
    upgrade: &dyn Upgrade,
) -> Result<Keyring> {
    // Nearly always there is nothing to do, and then no writer has to be waited for.
    if !format(&mut *backend.connect()?).is_ok_and(|found| found == Some(FORMAT)) {
        create_or_upgrade(backend, secrets, upgrade)?;
    }
    let keys = meta::root_key(&mut *backend.connect()?)?.open(secrets)?;
    vector_copy::settle(backend, &keys)?;
    if meta::get(&mut *backend.connect()?, ERASING_DROPPED)?.is_some() {
        backend.erase_dropped()?;
        meta::unset(&mut *backend.connect()?, ERASING_DROPPED)?;
    }
    Ok(keys)
}

fn create_or_upgrade(backend: &dyn Backend, secrets: Secrets, upgrade: &dyn Upgrade) -> Result<()> {
    let mut db = backend.connect()?;
    db.begin(Lock::Store)?;
    db.run(meta::SCHEMA)?;
    match format(&mut *db)? {
        None => {
            create(&mut *db)?;
            let wrapped = WrappedKey::generate(secrets)?;
            meta::set_root_key(&mut *db, &wrapped, &wrapped.open(secrets)?)?;
        }
        Some(older @ (1 | 2)) => {
            let wrapped = meta::root_key(&mut *db)?;
            let keys = wrapped.open(secrets)?;
            let mut txn = Txn(Session { db, keys: &keys, sees_hidden: false });
            if older == 1 {
                format_1::upgrade(&mut txn, upgrade)?;
                meta::set(&mut *txn.db, ERASING_DROPPED, "1")?;
            } else {
                format_2::upgrade(&mut txn, upgrade)?;
            }
            meta::set_root_key(&mut *txn.db, &wrapped, &keys)?;
            meta::set(&mut *txn.db, "format", &FORMAT.to_string())?;
            meta::set(&mut *txn.db, MIRROR_OUTDATED, "1")?;
            return txn.commit();
        }
        Some(FORMAT) => {}
        Some(found) => {
            return Err(Error::Store(format!(
                "the store has format {found}, and this vetmem reads up to {FORMAT}; upgrade it"
            )));
        }
    }
    db.commit()
}

/// Makes sure of the tables that a copy goes into. Callers hold the store's lock.
pub(super) fn prepare_for_copy(db: &mut dyn Connection) -> Result<()> {
    db.run(meta::SCHEMA)?;
    match format(db)? {
        None => create(db),
        Some(FORMAT) => vector_copy::check(db),
        Some(found) => Err(Error::Invalid(format!(
            "the store at that URL has format {found}; give an empty database or folder"
        ))),
    }
}

fn create(db: &mut dyn Connection) -> Result<()> {
    db.run(db.dialect().audit_schema)?;
    db.run(db.dialect().schema)?;
    vector_copy::start(db)?;
    meta::set(db, "format", &FORMAT.to_string())
}

fn format(db: &mut dyn Connection) -> Result<Option<u32>> {
    let format = meta::get(db, "format")?.map(|format| format.parse()).transpose();
    format.map_err(|_| Error::store("the store's format version is damaged"))
}
