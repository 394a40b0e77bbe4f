//! What every command gets from the global flags.

use std::cell::OnceCell;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tempfile::TempDir;
use vetmem::config::{self, Loaded, Loader};
use vetmem::ops::Caller;
use vetmem::{Actor, Builder, Config, Error, Vetmem};

use crate::failure::{Failure, Result};
use crate::flags::{Globals, WriterFlag};
use crate::output::{Output, note};

pub(crate) struct Context {
    globals: Globals,
    default_tenant: String,
    pub(crate) out: Output,
    /// Where the empty store is that stands in for a missing one.
    stand_in: OnceCell<TempDir>,
}

impl Context {
    pub(crate) fn new(globals: Globals) -> Self {
        Self {
            out: Output::new(globals.json),
            globals,
            default_tenant: config::default_tenant(),
            stand_in: OnceCell::new(),
        }
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        Ok(expand_home(self.globals.data_dir.clone().map_or_else(config::default_data_dir, Ok)?))
    }

    pub(crate) fn settings(&self) -> Result<Loaded> {
        let loader = Loader::new(self.data_dir()?);
        Ok(self
            .globals
            .config
            .iter()
            .cloned()
            .map(expand_home)
            .fold(loader, Loader::file)
            .load()?)
    }

    pub(crate) fn builder(&self) -> Result<Builder> {
        let builder = Vetmem::builder().data_dir(self.data_dir()?).config(self.settings()?.config);
        Ok(builder.on_download(download_bar()).on_upgrade(report_upgrade))
    }

    /// For a command that writes. It makes the store if there is none.
    pub(crate) fn open(&self) -> Result<Vetmem> {
        Ok(self.builder()?.open()?)
    }

    /// For a command that would otherwise vouch for, copy or erase nothing at a mistyped path.
    pub(crate) fn open_existing(&self) -> Result<Vetmem> {
        Ok(self.builder()?.open_existing()?)
    }

    /// For a command that only reads. A program may ask before it has written anything, so where
    /// there is no store this says so, and gives an empty one that goes with the command.
    pub(crate) fn open_for_reading(&self) -> Result<Vetmem> {
        match self.builder()?.open_existing() {
            Err(Error::NotFound(why)) => {
                note(format_args!("vetmem: {why}"));
                let folder = tempfile::tempdir()?;
                self.open_apart(self.stand_in.get_or_init(|| folder), |_| ())
            }
            opened => Ok(opened?),
        }
    }

    /// An empty store in `folder`, under the user's settings as `adjust` changes them.
    pub(crate) fn open_apart(
        &self,
        folder: &TempDir,
        adjust: impl FnOnce(&mut Config),
    ) -> Result<Vetmem> {
        let mut config = self.settings()?.config;
        config.store = Default::default();
        config.governance.memory_defense.quarantine_path = PathBuf::new();
        adjust(&mut config);
        Ok(self.builder()?.data_dir(folder.path()).config(config).open()?)
    }

    /// The store, which must be there already, and who acts for the tenant that the flags name.
    pub(crate) fn caller(&self, by: &WriterFlag) -> Result<Caller> {
        let actor = self.actor(None, by)?;
        Ok(Caller::in_process(self.open_existing()?, actor))
    }

    /// As [`Context::caller`], on the store that [`Context::open_for_reading`] gives.
    pub(crate) fn reader(&self) -> Result<Caller> {
        self.eraser(&WriterFlag::default())
    }

    /// As [`Context::reader`], for a command that erases. With no store, nothing matches.
    pub(crate) fn eraser(&self, by: &WriterFlag) -> Result<Caller> {
        let actor = self.actor(None, by)?;
        Ok(Caller::in_process(self.open_for_reading()?, actor))
    }

    /// Who acts on a row that names `tenant`, or none.
    pub(crate) fn caller_for_row(
        &self,
        vetmem: &Vetmem,
        tenant: Option<&str>,
        by: &WriterFlag,
    ) -> Result<Caller> {
        Ok(Caller::in_process(vetmem.clone(), self.actor(tenant, by)?))
    }

    pub(crate) fn explicit_tenant(&self) -> Option<&str> {
        self.globals.tenant.as_deref()
    }

    /// The tenant of a command that acts for one.
    pub(crate) fn tenant(&self) -> &str {
        self.explicit_tenant().unwrap_or(&self.default_tenant)
    }

    /// Who acts for the flags' tenant, pinned to `subject` if there is one.
    pub(crate) fn actor_for(&self, subject: Option<&str>, by: &WriterFlag) -> Result<Actor> {
        let actor = self.actor(None, by)?;
        Ok(match subject {
            Some(subject) => actor.pinned_to(subject)?,
            None => actor,
        })
    }

    /// Who acts for a row that names `tenant`, or none.
    pub(crate) fn actor(&self, tenant: Option<&str>, by: &WriterFlag) -> Result<Actor> {
        if tenant.zip(self.explicit_tenant()).is_some_and(|(row, flag)| row != flag) {
            return Err(Failure::input("the row's tenant is not the one given by --tenant"));
        }
        let tenant = tenant.unwrap_or(self.tenant());
        Ok(match by.writer.as_ref().or(self.globals.by.writer.as_ref()) {
            Some(writer) => Actor::new(tenant, writer)?,
            None => Actor::local(tenant)?,
        })
    }
}

/// MCP hosts start the command with no shell to do this.
fn expand_home(path: PathBuf) -> PathBuf {
    let expanded =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    expanded.unwrap_or(path)
}

/// In lines, as the process that upgrades a store is often a service that writes to a log.
fn report_upgrade(done: u64, total: u64) {
    const STEP: u64 = 5000;
    if total == 0 {
        return;
    }
    if done == 0 {
        note(format_args!("vetmem: upgrading the store's format: {total} records"));
    } else if done == total || done.is_multiple_of(STEP) {
        note(format_args!("vetmem: upgraded {done} of {total} records"));
    }
}

fn download_bar() -> impl Fn(&str, u64, u64) + Send + Sync {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}");
    let bar =
        ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    move |file, done, total| {
        if bar.message() != file {
            note(format_args!("downloading {file} ({} MB)", total.div_ceil(1_000_000)));
            bar.set_message(file.to_owned());
            bar.set_length(total);
            bar.reset();
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(done);
        if done >= total {
            bar.finish_and_clear();
        }
    }
}
