//! `config`, `models`, `reindex` and `completions`.

use std::io::{self, Write};

use clap::Subcommand;
use indicatif::ProgressBar;
use serde_json::json;
use vetmem::guard::{Guard, SecurityGuard};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::WriterFlag;
use crate::output::note;

#[derive(Subcommand)]
pub(crate) enum Models {
    /// Download the models that the settings need, and check their hashes
    Pull,
}

impl Models {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let folders = context.builder()?.pull_models()?;
        let folders: Vec<String> =
            folders.iter().map(|folder| folder.display().to_string()).collect();
        context.out.show(&json!({ "models": folders }), |_| match folders.is_empty() {
            true => vec!["these settings need no download".into()],
            false => folders.clone(),
        })
    }
}

pub(crate) fn config(context: &Context) -> Result<()> {
    let loaded = context.settings()?;
    let data_dir = context.data_dir()?.display().to_string();
    // Rules are checked only when a guard is built.
    Guard::for_notes(&loaded.config.governance, None).map_err(vetmem::Error::from)?;
    SecurityGuard::new(&loaded.config.security).map_err(vetmem::Error::from)?;
    loaded.config.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
    let settings = loaded.settings();
    context.out.show(&json!({ "data_dir": data_dir, "settings": settings }), |_| {
        let lines = settings.iter().map(|setting| {
            format!("{:<72} # {}", format!("{} = {}", setting.key, setting.value), setting.source)
        });
        [format!("# data directory: {data_dir}")].into_iter().chain(lines).collect()
    })
}

pub(crate) fn reindex(context: &Context) -> Result<()> {
    let actor = context.actor(None, &WriterFlag::default())?;
    let bar = ProgressBar::new(0);
    let reindexed = context.open_existing()?.reindex(actor.writer(), |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })?;
    bar.finish_and_clear();
    context.out.show(&json!({ "reindexed": reindexed }), |_| {
        vec![format!("reindexed {reindexed} records")]
    })
}

pub(crate) fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    // Straight to standard output, it would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "vetmem", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
