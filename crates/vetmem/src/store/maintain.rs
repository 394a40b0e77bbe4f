//! Work on a store as a whole: copying it, and changing its keys.

use std::path::{Path, PathBuf};

use super::audit::{self, Link};
use super::sql::Lock;
use super::sql::Param::{Bytes, Int, Text};
use super::{Filter, Record, Session, Store, Txn, backend, setup};
use crate::keyring::{KEY_FILE, Secrets, finish_key_file, next_key_file, stage_key_file};
use crate::{Error, Result, Verification, Vetmem, files};

const LINKS_PER_READ: i64 = 1000;

impl Vetmem {
    /// Copies a live SQLite store to a new file. The copy opens only with the store's secret: if
    /// that is a key file, this gives its path.
    pub fn back_up(&self, to: &Path) -> Result<Option<PathBuf>> {
        let (store, folder) = (&self.0.store, to.parent().unwrap_or(to));
        let draft = tempfile::Builder::new()
            .prefix(".vetmem-backup")
            .tempfile_in(folder)
            .map_err(Error::io(to))?;
        store.backend.back_up(draft.path())?;
        let keep = || {
            draft.as_file().sync_all()?;
            draft.persist_noclobber(to)?;
            files::sync_folder(folder)
        };
        keep().map_err(Error::io(to))?;
        Ok(self.secrets().configured.is_none().then(|| store.key_file.clone()))
    }

    /// Copies every record and event to an empty store, and verifies the copy. `url` is
    /// `postgres://…`, or `sqlite:` and a data directory. This store is left as it is.
    pub fn migrate_to(&self, url: &str) -> Result<Verification> {
        let source = &self.0.store;
        if self.secrets().configured.is_none() {
            let how =
                "a moved store needs security.hmac_secret; set one with `vetmem rotate-secret`";
            return Err(Error::Config(how.into()));
        }
        self.require_sound()?;
        let backend = match url.strip_prefix("sqlite:") {
            Some(dir) => backend(Path::new(dir), None, &self.0.config.store)?,
            None if url.starts_with("postgres") => {
                backend(Path::new(""), Some(url), &self.0.config.store)?
            }
            None => return Err(Error::Invalid("give a postgres:// URL, or sqlite:DIR".into())),
        };
        let mut to = Txn::begin(Session::new(backend.connect()?, &source.keys), Lock::Store)?;
        setup::migrate(&*backend, &mut *to.db)?;
        if !to.tenants()?.is_empty() {
            return Err(Error::Invalid("the store at that URL is not empty".into()));
        }
        source.transact(Lock::Snapshot, |from| copy(from, &mut to))?;
        to.commit()?;
        Store { backend, keys: source.keys.clone(), key_file: KEY_FILE.into() }.verify(None, None)
    }

    /// Wraps the root key under `secret`, or under a new key file if that is `None`. With
    /// `renew_seal_key` every record is sealed anew, and other processes must open the store
    /// again. If this is cut short, either the old secret or the new one opens everything.
    pub fn rotate_secret(self, secret: Option<&str>, renew_seal_key: bool) -> Result<()> {
        let store = &self.0.store;
        if secret == Some("") {
            return Err(Error::Invalid("give a new secret that is not empty".into()));
        }
        if secret.is_none() && self.0.config.store.url.is_some() {
            return Err(Error::Invalid("a store in PostgreSQL cannot use a key file".into()));
        }
        if renew_seal_key {
            self.require_sound()?;
        }
        store.write_all(|txn| {
            let wrapped = setup::root_key(&mut *txn.db)?;
            let material = wrapped.decrypt(self.secrets())?;
            let next = next_key_file(&store.key_file);
            if secret.is_none() {
                stage_key_file(&store.key_file, &wrapped)?;
            }
            let secrets = Secrets { configured: secret, key_file: &next };
            let wrapped = wrapped.again(material, renew_seal_key, secrets)?;
            let keys = wrapped.open(secrets)?;
            if renew_seal_key {
                each_record(txn, |session, record| {
                    let sql = "UPDATE records SET seal = $3 WHERE tenant = $1 AND revision = $2";
                    let seal = record.seal_under(&keys);
                    session
                        .db
                        .execute(sql, &[Text(&record.tenant), Int(record.revision), Bytes(&seal)])
                })?;
            }
            setup::set_root_key(&mut *txn.db, &wrapped, &keys)
        })?;
        match secret {
            None => finish_key_file(&store.key_file)?,
            Some(_) if self.secrets().configured.is_some() => {}
            Some(_) => std::fs::remove_file(&store.key_file).map_err(Error::io(&store.key_file))?,
        }
        // The key as it was wrapped before must not outlive the old secret.
        store.backend.erase_deleted()
    }

    fn secrets(&self) -> Secrets<'_> {
        Secrets { configured: self.0.config.security.secret(), key_file: &self.0.store.key_file }
    }

    fn require_sound(&self) -> Result<()> {
        if self.verify(None, None)?.ok {
            return Ok(());
        }
        Err(Error::Withheld("the store fails `vetmem verify`; mend that first".into()))
    }
}

fn each_record(
    session: &mut Session,
    mut visit: impl FnMut(&mut Session, Record) -> Result<()>,
) -> Result<()> {
    for tenant in session.tenants()? {
        for revision in session.revisions(&tenant, Filter::default(), usize::MAX)?.into_iter().rev()
        {
            if let Some(row) = session.at_revision(&tenant, revision)? {
                let broken =
                    |_| Error::Withheld("a record's seal is broken; see `vetmem verify`".into());
                visit(session, row.map_err(broken)?)?;
            }
        }
    }
    Ok(())
}

fn copy(from: &mut Txn, to: &mut Txn) -> Result<()> {
    setup::set_root_key(&mut *to.db, &setup::root_key(&mut *from.db)?, from.keys)?;
    to.release_model()?;
    let mut dimensions = 0;
    each_record(from, |_, record| {
        dimensions = dimensions.max(record.vectors.first().len());
        to.insert(&record)
    })?;
    let sql = format!(
        "SELECT {} FROM audit WHERE tenant = $1 AND seq > $2 AND seq <= $3",
        audit::COLUMNS
    );
    for tenant in from.tenants()? {
        for after in (0..from.head(&tenant)?.0).step_by(LINKS_PER_READ as usize) {
            let links = from.db.rows(
                &sql,
                &[Text(&tenant), Int(after), Int(after + LINKS_PER_READ)],
                Link::read,
            )?;
            links.iter().try_for_each(|link| to.insert_link(link))?;
        }
    }
    // Last, as a vector index is quicker to build than to grow.
    if let Some(model) = from.model()?.filter(|_| dimensions > 0) {
        setup::set_meta(&mut *to.db, "model", &model)?;
        if let Some(index) = to.db.vector_index() {
            index.prepare(dimensions)?;
            // Until it has statistics, the planner passes the index over.
            to.db.run("ANALYZE records, sketches, audit, passages")?;
        }
    }
    Ok(())
}
