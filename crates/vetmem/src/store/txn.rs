//! Writing records, each change with its audit event.

use std::ops::{Deref, DerefMut};

use super::audit::Event;
use super::record::{COLUMNS, Checked, Record, place};
use super::session::Session;
use super::sql::Lock;
use super::sql::Param::{Bytes, Int, Text};
use crate::Result;
use crate::embed::Model;

/// Rolls back if it is dropped before its commit.
pub(crate) struct Txn<'a> {
    session: Session<'a>,
    open: bool,
}

impl<'a> Txn<'a> {
    pub(super) fn begin(session: Session<'a>, lock: Lock) -> Result<Self> {
        let mut txn = Self { session, open: true };
        txn.db.begin(lock).map(|()| txn)
    }

    pub(super) fn commit(mut self) -> Result<()> {
        self.db.run("COMMIT")?;
        self.open = false;
        Ok(())
    }

    /// Records a decision that changes no record.
    pub(crate) fn log(&mut self, event: Event) -> Result<()> {
        self.log_about("", event)
    }

    pub(crate) fn log_about(&mut self, id: &str, event: Event) -> Result<()> {
        self.append(event, id, false, 0).map(drop)
    }

    /// Seals and stores `record` under a new revision, in place of the revision `replaces`.
    pub(crate) fn put(
        &mut self,
        record: &mut Record,
        replaces: Option<i64>,
        event: Event,
    ) -> Result<()> {
        if let Some(revision) = replaces {
            self.delete(&record.tenant, revision)?;
        }
        record.revision = self.append(event, &record.id, true, replaces.unwrap_or(0))?;
        self.insert(record)
    }

    pub(super) fn insert(&mut self, record: &Record) -> Result<()> {
        let sql = format!(
            "INSERT INTO records ({COLUMNS}) VALUES \
             ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)"
        );
        record.sealed(self.keys, |values| self.db.execute(&sql, values))?;
        if record.sketch.is_empty() {
            return Ok(());
        }
        self.db.vector_index().into_iter().try_for_each(|index| index.add(record))?;
        let Record { tenant, kind, revision, sketch, .. } = record;
        let values = [Text(tenant), Text(kind.name()), Int(*revision), Bytes(sketch)];
        self.db.execute(
            "INSERT INTO sketches (tenant, kind, revision, sketch) VALUES ($1, $2, $3, $4)",
            &values,
        )
    }

    pub(crate) fn remove(&mut self, row: &Checked, event: Event) -> Result<()> {
        let (id, revision) = place(row);
        self.delete(event.tenant, revision)?;
        self.append(event, id, false, revision).map(drop)
    }

    fn delete(&mut self, tenant: &str, revision: i64) -> Result<()> {
        self.db.vector_index().into_iter().try_for_each(|index| index.remove(tenant, revision))?;
        let row = [Text(tenant), Int(revision)];
        self.db.execute("DELETE FROM records WHERE tenant = $1 AND revision = $2", &row)?;
        let sql = "DELETE FROM sketches WHERE tenant = $1 AND kind IN ('note', 'quarantined', 'cache', 'query') AND revision = $2";
        self.db.execute(sql, &row)
    }

    /// Makes `model` the store's if it has none, and fails if it has another.
    pub(crate) fn claim_model(&mut self, model: &Model) -> Result<()> {
        if !self.check_model(model)? {
            // Another tenant's first write may be claiming it too.
            let sql = "INSERT INTO meta VALUES ('model', $1) ON CONFLICT DO NOTHING";
            self.db.execute(sql, &[Text(&model.to_string())])?;
            self.check_model(model)?;
            self.db
                .vector_index()
                .into_iter()
                .try_for_each(|index| index.prepare(model.dimensions))?;
        }
        Ok(())
    }

    pub(crate) fn release_model(&mut self) -> Result<()> {
        self.db.run("DELETE FROM meta WHERE name = 'model'")
    }
}

impl Drop for Txn<'_> {
    fn drop(&mut self) {
        if self.open {
            // It fails only if the database has already rolled back, or is gone.
            let _ = self.db.run("ROLLBACK");
        }
    }
}

impl<'a> Deref for Txn<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

impl DerefMut for Txn<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.session
    }
}
