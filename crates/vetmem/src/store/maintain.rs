//! Work on a store as a whole: copying it, and changing its keys.

use std::path::{Path, PathBuf};

use super::backend::Lock;
use super::chain::{Link, Summary};
use super::handle::{Store, backend};
use super::record::Record;
use super::select::Select;
use super::session::Session;
use super::setup::Opening;
use super::txn::Txn;
use super::verify::Verification;
use super::{meta, setup};
use crate::crypto::{KEY_FILE, Secrets, finish_key_file, next_key_file, stage_key_file};
use crate::runtime::files;
use crate::{Config, Error, Result, config};

impl Store {
    pub(crate) fn back_up(&self, config: &Config, to: &Path) -> Result<Option<PathBuf>> {
        if to.symlink_metadata().is_ok() {
            return Err(Error::io(to)(std::io::ErrorKind::AlreadyExists.into()));
        }
        require_no_hidden_rows(&mut self.read()?)?;
        let mut snapshot = self.backend.snapshot_in(files::folder_of(to))?;
        files::create_whole(to, &mut snapshot).map_err(Error::io(to))?;
        Ok(config.security.secret().is_none().then(|| self.key_file.clone()))
    }

    pub(crate) fn copy_to(&self, config: &Config, url: &str) -> Result<Verification> {
        if config.security.secret().is_none() {
            let how =
                "a moved store needs security.hmac_secret; set one with `vetmem rotate-secret`";
            return Err(Error::Config(how.into()));
        }
        self.require_sound()?;
        let backend = match url.strip_prefix("sqlite:") {
            Some(dir) => backend(Path::new(dir), None, &config.store, Opening::OrCreate)?,
            None if config::is_postgres(url) => {
                backend(Path::new(""), Some(url), &config.store, Opening::OrCreate)?
            }
            None => return Err(Error::Invalid("give a postgres:// URL, or sqlite:DIR".into())),
        };
        let mut to = Txn(Session::begin(backend.connect()?, &self.keys, Lock::Store)?);
        setup::prepare_for_copy(&mut *to.db)?;
        if !to.tenants()?.is_empty() {
            return Err(Error::Invalid("the store at that URL is not empty".into()));
        }
        copy(&mut self.read()?, &mut to)?;
        to.commit()?;
        Self { backend, keys: self.keys.clone(), key_file: KEY_FILE.into() }.verify(None, None)
    }

    pub(crate) fn rotate_secret(
        &self,
        config: &Config,
        secret: Option<&str>,
        renew_seal_key: bool,
    ) -> Result<()> {
        if secret == Some("") {
            return Err(Error::Invalid("give a new secret that is not empty".into()));
        }
        if secret.is_none() && config.store.url.is_some() {
            return Err(Error::Invalid("a store in PostgreSQL cannot use a key file".into()));
        }
        if renew_seal_key {
            self.require_sound()?;
        }
        let old = Secrets { configured: config.security.secret(), key_file: &self.key_file };
        self.write_all(|txn| {
            let wrapped = meta::root_key(&mut *txn.db)?;
            let material = wrapped.decrypt(old)?;
            if secret.is_none() {
                stage_key_file(&self.key_file, &wrapped)?;
            }
            let new = Secrets { configured: secret, key_file: &next_key_file(&self.key_file) };
            let wrapped = wrapped.again(material, renew_seal_key, new)?;
            let keys = wrapped.open(new)?;
            if renew_seal_key {
                each_record(txn, |txn, record| {
                    let sketch = txn.sketch(&record.header)?;
                    txn.delete(&record.header.tenant, record.header.revision)?;
                    txn.insert(&record, sketch, &keys)
                })?;
            }
            meta::set_root_key(&mut *txn.db, &wrapped, &keys)
        })?;
        match secret {
            None => finish_key_file(&self.key_file)?,
            Some(_) if old.configured.is_some() => {}
            Some(_) => std::fs::remove_file(&self.key_file).map_err(Error::io(&self.key_file))?,
        }
        // The key as it was wrapped before must not outlive the old secret.
        self.backend.erase_dropped()
    }

    fn require_sound(&self) -> Result<()> {
        if self.verify(None, None)?.ok {
            return Ok(());
        }
        Err(Error::Withheld("the store fails `vetmem verify`; mend that first".into()))
    }
}

/// Visits every record, oldest first, through a session or a transaction.
fn each_record<'a, S: AsMut<Session<'a>>>(
    source: &mut S,
    mut visit: impl FnMut(&mut S, Record) -> Result<()>,
) -> Result<()> {
    require_no_hidden_rows(source.as_mut())?;
    let broken = |_| Error::Withheld("a record's seal is broken; see `vetmem verify`".into());
    for tenant in source.as_mut().tenants()? {
        let revisions = source.as_mut().all_revisions(&tenant, Select::default())?;
        for revision in revisions.into_iter().rev() {
            if let Some(row) = source.as_mut().record(&tenant, revision)? {
                visit(source, row.map_err(broken)?)?;
            }
        }
    }
    Ok(())
}

impl<'a> AsMut<Session<'a>> for Session<'a> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl<'a> AsMut<Session<'a>> for Txn<'a> {
    fn as_mut(&mut self) -> &mut Session<'a> {
        self
    }
}

fn copy(from: &mut Session, to: &mut Txn) -> Result<()> {
    let keys = from.keys;
    meta::set_root_key(&mut *to.db, &meta::root_key(&mut *from.db)?, keys)?;
    to.release_model()?;
    let mut dimensions = 0;
    each_record(from, |from, record| {
        dimensions = dimensions.max(record.vectors.first().len());
        to.insert(&record, from.sketch(&record.header)?, keys)
    })?;
    for tenant in from.tenants()? {
        from.each_chained(&tenant, |summary: Summary| to.insert_chained(&summary))?;
        from.each_chained(&tenant, |link: Link| to.insert_chained(&link))?;
        from.totals(&tenant)?.iter().try_for_each(|totals| to.set_totals(&tenant, totals))?;
    }
    if let Some(model) = from.model()?.filter(|_| dimensions > 0) {
        meta::set(&mut *to.db, "model", &model)?;
    }
    to.index_copied(dimensions)
}

/// A copy must not have what an erasure has hidden, and has yet to remove.
fn require_no_hidden_rows(session: &mut Session) -> Result<()> {
    if !session.unfinished_erasures()?.is_empty() {
        return Err(Error::Conflict(
            "a tenant's erasure is not finished; run `vetmem sweep` first".into(),
        ));
    }
    Ok(())
}
