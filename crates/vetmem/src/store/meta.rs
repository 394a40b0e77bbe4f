//! What a store keeps about itself, in its `meta` table.

use super::backend::Connection;
use super::sql::Param;
use crate::crypto::{KeyedHash, Keyring, WrappedKey};
use crate::{Error, Result};

pub(super) const SCHEMA: &str =
    "CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)";

pub(super) fn get(db: &mut dyn Connection, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM meta WHERE name = $1";
    Ok(db.rows(sql, &[Param::text(name)], |row| row.text("value"))?.pop())
}

pub(super) fn set(db: &mut dyn Connection, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
    db.execute(sql, &[Param::text(name), Param::text(value)])
}

pub(super) fn unset(db: &mut dyn Connection, name: &str) -> Result<()> {
    db.execute("DELETE FROM meta WHERE name = $1", &[Param::text(name)])
}

/// The name of a tenant's running counts, which are neither secret nor sealed.
pub(super) fn totals_of(tenant: &str) -> String {
    format!("totals {tenant}")
}

/// The name of the time at which an API key was last used.
pub(super) fn last_use_of(key_id: &str) -> String {
    format!("last use {key_id}")
}

pub(super) fn root_key(db: &mut dyn Connection) -> Result<WrappedKey> {
    let wrapped = get(db, "root_key")?.and_then(|json| serde_json::from_str(&json).ok());
    wrapped.ok_or_else(|| Error::store("the store's root key is missing or damaged"))
}

pub(super) fn set_root_key(
    db: &mut dyn Connection,
    wrapped: &WrappedKey,
    keys: &Keyring,
) -> Result<()> {
    set(db, "root_key", &serde_json::json!(wrapped).to_string())?;
    set(db, "seal_key", seal_key_check(keys).as_str())
}

/// Every release checks this value before it writes, so a new one shuts out the older formats.
fn seal_key_check(keys: &Keyring) -> KeyedHash {
    keys.record().field("format 3").hash()
}

/// A process that still has an old seal key must not write with it.
pub(super) fn check_seal_key(db: &mut dyn Connection, keys: &Keyring) -> Result<()> {
    if get(db, "seal_key")?.as_deref() == Some(seal_key_check(keys).as_str()) {
        return Ok(());
    }
    Err(Error::WrongSecret(
        "the store's seal key has changed; open it again with its new secret".into(),
    ))
}
