//! A store's format and root key, which are kept in its `meta` table.

use super::sql::{Backend, Connection, Lock, Param};
use crate::keyring::{Keyring, Secrets, WrappedKey};
use crate::{Error, Result};

/// Brings the store to the current format and gives its keys, making them if it is new.
pub(super) fn prepare(backend: &dyn Backend, secrets: Secrets) -> Result<Keyring> {
    let db = &mut *backend.connect()?;
    // Nearly always there is nothing to do, and then no writer has to be waited for.
    if !format(db).is_ok_and(|found| found == backend.migrations().len()) {
        db.begin(Lock::Store)?;
        if migrate(backend, db)? == 0 {
            let wrapped = WrappedKey::generate(secrets)?;
            set_root_key(db, &wrapped, &wrapped.open(secrets)?)?;
        }
        db.run("COMMIT")?;
    }
    root_key(db)?.open(secrets)
}

/// Runs the migrations that are due, and gives the format that it found. Callers hold the lock.
pub(super) fn migrate(backend: &dyn Backend, db: &mut dyn Connection) -> Result<usize> {
    db.run("CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")?;
    let (found, known) = (format(db)?, backend.migrations().len());
    let due = backend.migrations().get(found..).ok_or_else(|| {
        Error::Store(format!(
            "the store has format {found}, and this vetmem reads up to {known}; upgrade it"
        ))
    })?;
    due.iter().try_for_each(|migration| db.run(migration))?;
    set_meta(db, "format", &known.to_string())?;
    Ok(found)
}

fn format(db: &mut dyn Connection) -> Result<usize> {
    let format = meta(db, "format")?.map_or(Ok(0), |format| format.parse());
    format.map_err(|_| Error::store("the store's format version is damaged"))
}

pub(super) fn root_key(db: &mut dyn Connection) -> Result<WrappedKey> {
    let wrapped = meta(db, "root_key")?.and_then(|json| serde_json::from_str(&json).ok());
    wrapped.ok_or_else(|| Error::store("the store's root key is missing or damaged"))
}

pub(super) fn set_root_key(
    db: &mut dyn Connection,
    wrapped: &WrappedKey,
    keys: &Keyring,
) -> Result<()> {
    set_meta(db, "root_key", &serde_json::json!(wrapped).to_string())?;
    set_meta(db, "seal_key", &keys.seal().hex())
}

/// A process that still has an old seal key must not write with it.
pub(super) fn check_seal_key(db: &mut dyn Connection, keys: &Keyring) -> Result<()> {
    if meta(db, "seal_key")? == Some(keys.seal().hex()) {
        return Ok(());
    }
    Err(Error::WrongSecret(
        "the store's seal key has changed; open it again with its new secret".into(),
    ))
}

pub(super) fn meta(db: &mut dyn Connection, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM meta WHERE name = $1";
    Ok(db.rows(sql, &[Param::Text(name)], |row| row.text(0).into_owned())?.pop())
}

pub(super) fn set_meta(db: &mut dyn Connection, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
    db.execute(sql, &[Param::Text(name), Param::Text(value)])
}
