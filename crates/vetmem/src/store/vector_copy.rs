//! Whether PostgreSQL has a readable copy of the vectors, for pgvector. `store.vectors` decides.

use super::backend::{Backend, Connection, Lock};
use super::meta;
use super::select::Select;
use super::session::Session;
use super::txn::Txn;
use crate::crypto::Keyring;
use crate::{Error, Result};

const MODE: &str = "vectors";
const ENCRYPTED: &str = "encrypted";
const PGVECTOR: &str = "pgvector";

/// What the store has, and what the settings ask for. It is `None` where there is no choice.
fn modes(db: &mut dyn Connection) -> Result<Option<(String, &'static str)>> {
    if !db.dialect().may_search_vectors {
        return Ok(None);
    }
    // Releases up to 0.2.0 always kept the copy, and did not say so.
    let stored = meta::get(db, MODE)?.unwrap_or_else(|| PGVECTOR.into());
    Ok(Some((stored, wanted(db))))
}

fn wanted(db: &mut dyn Connection) -> &'static str {
    if db.vector_index().is_some() { PGVECTOR } else { ENCRYPTED }
}

/// For tables that have just been made.
pub(super) fn start(db: &mut dyn Connection) -> Result<()> {
    if !db.dialect().may_search_vectors {
        return Ok(());
    }
    db.vector_index().map(|index| index.create()).transpose()?;
    let mode = wanted(db);
    meta::set(db, MODE, mode)
}

/// Makes or drops the copy, in one transaction, unless the store is as the settings ask.
pub(super) fn settle(backend: &dyn Backend, keys: &Keyring) -> Result<()> {
    let differs = |db: &mut dyn Connection| {
        Ok::<_, Error>(modes(db)?.is_some_and(|(stored, wanted)| stored != wanted))
    };
    if !differs(&mut *backend.connect()?)? {
        return Ok(());
    }
    let mut txn = Txn(Session::begin(backend.connect()?, keys, Lock::Store)?);
    if differs(&mut *txn.db)? {
        tracing::warn!(
            to = wanted(&mut *txn.db),
            "changing how the store keeps its vectors, as store.vectors says"
        );
        if !txn.searches_vectors() {
            txn.db.run("DROP TABLE passages")?;
        }
        start(&mut *txn.db)?;
        txn.fill_vector_copy()?;
    }
    txn.commit()
}

impl Txn<'_> {
    fn fill_vector_copy(&mut self) -> Result<()> {
        if !self.searches_vectors() {
            return Ok(());
        }
        self.sees_hidden = true;
        let mut dimensions = 0;
        for tenant in self.tenants()? {
            for revision in self.all_revisions(&tenant, Select::default())? {
                if let Some(Ok(record)) = self.record(&tenant, revision)? {
                    dimensions = dimensions.max(record.vectors.first().len());
                    self.db.vector_index().map(|index| index.add(&record)).transpose()?;
                }
            }
        }
        self.index_copied(dimensions)
    }
}

/// A replica with the other setting would leave the copy incomplete.
pub(super) fn check(db: &mut dyn Connection) -> Result<()> {
    match modes(db)? {
        Some((stored, wanted)) if stored != wanted => Err(Error::Store(format!(
            "another process has changed the store's vectors to `{stored}`; give every replica the same store.vectors, and start this one again"
        ))),
        _ => Ok(()),
    }
}
