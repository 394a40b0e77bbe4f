//! Writing records, each change with its audit event.

use std::ops::{Deref, DerefMut};

use super::chain::{Chained, Link};
use super::event::Event;
use super::ids::Revision;
use super::meta;
use super::record::{Record, Stored, sketch_binding};
use super::seal::{Part, RecordKey, SECRET_BYTES};
use super::session::Session;
use super::sql::{Param, Row};
use crate::Result;
use crate::crypto::{Keyring, random};
use crate::models::Model;
use crate::runtime::time;

/// A session that holds a write lock.
pub(crate) struct Txn<'a>(pub(super) Session<'a>);

/// What an event does to the records.
#[derive(Clone, Copy, Default)]
pub(super) struct Concerning<'a> {
    pub(super) id: Option<&'a str>,
    pub(super) creates: bool,
    pub(super) retires: Option<Revision>,
}

impl Txn<'_> {
    pub(super) fn commit(mut self) -> Result<()> {
        self.db.commit()
    }

    /// Records a decision that changes no record, though it may concern one.
    pub(crate) fn log(&mut self, id: Option<&str>, event: Event) -> Result<()> {
        self.append(event, Concerning { id, ..Concerning::default() }).map(drop)
    }

    /// Encrypts and stores `record` under a new revision, in place of the revision `replaces`.
    /// `sketch` is what the search index needs of it.
    pub(crate) fn put(
        &mut self,
        record: &mut Record,
        sketch: Option<Vec<u8>>,
        replaces: Option<Revision>,
        event: Event,
    ) -> Result<()> {
        if let Some(revision) = replaces {
            self.delete(&record.header.tenant, revision)?;
        }
        let id = Some(record.id().as_str());
        record.header.revision =
            self.append(event, Concerning { id, creates: true, retires: replaces })?;
        self.insert(record, sketch, self.keys)
    }

    pub(crate) fn remove(&mut self, row: &impl Stored, event: Event) -> Result<()> {
        self.delete(event.actor.tenant(), row.revision())?;
        let id = Some(row.id().as_str());
        let retires = Some(row.revision());
        self.append(event, Concerning { id, creates: false, retires }).map(drop)
    }

    pub(super) fn insert(
        &mut self,
        record: &Record,
        sketch: Option<Vec<u8>>,
        keys: &Keyring,
    ) -> Result<()> {
        let header = &record.header;
        let secret = random::<SECRET_BYTES>()?;
        let key = RecordKey::derive(keys, &header.tenant, header.revision, &secret)?;
        let secret = self.db.keep_secret(&secret)?;
        let vectors = key.seal(Part::Vectors, &[], record.vectors.to_bytes())?;
        let content = record.seal_content(&key, keys)?;

        let mut columns = header.columns(record.size());
        columns.push(secret);
        columns.push(("sealed_vectors", Param::Bytes(&vectors)));
        columns.push(("sealed_content", Param::Bytes(&content)));
        self.db.insert("records", &columns)?;

        let Some(sketch) = sketch else { return Ok(()) };
        if let Some(index) = self.db.vector_index() {
            index.add(record)?;
        }
        let binding = sketch_binding(header.kind, &header.partition);
        let sketch = key.seal(Part::Sketch, &binding, sketch)?;
        columns.retain(|(name, _)| ["tenant", "kind", "subject", "revision"].contains(name));
        columns.push(secret);
        columns.push(("sealed_sketch", Param::Bytes(&sketch)));
        self.db.insert("sketches", &columns)
    }

    pub(super) fn delete(&mut self, tenant: &str, revision: Revision) -> Result<()> {
        self.db.destroy_secret(tenant, revision)?;
        if let Some(index) = self.db.vector_index() {
            index.remove(tenant, revision)?;
        }
        let row = [Param::text(tenant), Param::revision(revision)];
        // Left to itself, SQLite reads all of the tenant's sketches by their primary key.
        let index =
            if self.db.dialect().names_indexes { "INDEXED BY sketches_by_revision" } else { "" };
        self.db.execute(
            &format!("DELETE FROM sketches {index} WHERE tenant = $1 AND revision = $2"),
            &row,
        )?;
        self.db.execute("DELETE FROM records WHERE tenant = $1 AND revision = $2", &row)
    }

    /// Adds `event` to its tenant's chain, and gives its number.
    pub(super) fn append(&mut self, event: Event, concerning: Concerning) -> Result<Revision> {
        event.report();
        let tenant = event.actor.tenant();
        let sql = "SELECT seq, mac FROM audit WHERE tenant = $1 ORDER BY seq DESC LIMIT 1";
        let read = |row: &dyn Row| (row.int("seq"), row.bytes("mac").to_vec());
        let (last, previous) =
            self.db.rows(sql, &[Param::text(tenant)], read)?.pop().unwrap_or_default();
        let mut link = Link {
            tenant: tenant.into(),
            seq: Revision(last.saturating_add(1)),
            at: time::now(),
            action: event.action.into(),
            actor: event.actor.writer().into(),
            id: concerning.id.map(String::from),
            creates: concerning.creates,
            retires: concerning.retires,
            detail: event.detail.to_string(),
            mac: Vec::new(),
        };
        link.mac = link.signer(&previous, self.keys).tag().into();
        self.insert_chained(&link)?;
        Ok(link.seq)
    }

    pub(super) fn insert_chained<T: Chained>(&mut self, row: &T) -> Result<()> {
        self.db.insert(T::TABLE, &row.columns())
    }

    /// Makes `model` the store's if it has none, and fails if it has another.
    pub(crate) fn claim_model(&mut self, model: &Model) -> Result<()> {
        if !self.check_model(model)? {
            // Another tenant's first write may be claiming it too.
            let sql = "INSERT INTO meta VALUES ('model', $1) ON CONFLICT DO NOTHING";
            self.db.execute(sql, &[Param::text(&model.to_string())])?;
            self.check_model(model)?;
            if let Some(index) = self.db.vector_index() {
                index.prepare(model.dimensions)?;
            }
        }
        Ok(())
    }

    pub(crate) fn set_last_use(&mut self, key_id: &str) -> Result<()> {
        meta::set(&mut *self.db, &meta::last_use_of(key_id), &time::now().to_string())
    }

    pub(crate) fn set_totals(&mut self, tenant: &str, totals: &str) -> Result<()> {
        meta::set(&mut *self.db, &meta::totals_of(tenant), totals)
    }

    pub(crate) fn release_model(&mut self) -> Result<()> {
        meta::unset(&mut *self.db, "model")
    }

    /// Builds the database's vector index after a bulk copy, which is quicker than growing it.
    pub(super) fn index_copied(&mut self, dimensions: usize) -> Result<()> {
        if let Some(index) = self.db.vector_index().filter(|_| dimensions > 0) {
            index.prepare(dimensions)?;
        }
        self.db.analyse()
    }

    /// Deletes the sketches that belong to no record.
    pub(crate) fn delete_stray_sketches(&mut self, tenant: &str) -> Result<()> {
        self.db.execute(&format!("DELETE {STRAY_SKETCHES}"), &[Param::text(tenant)])
    }
}

pub(super) const STRAY_SKETCHES: &str = "FROM sketches WHERE tenant = $1 AND NOT EXISTS (\
    SELECT 1 FROM records r WHERE r.tenant = sketches.tenant AND r.revision = sketches.revision \
    AND r.kind = sketches.kind AND r.subject = sketches.subject)";

impl<'a> Deref for Txn<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.0
    }
}

impl DerefMut for Txn<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
