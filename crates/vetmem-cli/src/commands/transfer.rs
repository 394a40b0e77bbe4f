//! `export` and `import`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use vetmem::memory::{Withheld, read_zettelforge};
use vetmem::{NewNote, ScanAs, Vetmem};

use super::intake::Intake;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::flags::WriterFlag;
use crate::input::Bounded;
use crate::output::{json_line, note};
use crate::rows::{BATCH_ROWS, Request, Rows};

#[derive(Args)]
pub(crate) struct Export {
    /// All that is kept about this subject, cache entries included.
    #[arg(long)]
    subject: Option<String>,
    /// Put back the originals of each note's own pseudonyms. It is audited
    #[arg(long)]
    reveal: bool,
}

impl Export {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let actor = context.actor_for(self.subject.as_deref(), &WriterFlag::default())?;
        let vetmem = context.open_existing()?;
        match self.reveal {
            true => print_rows(context, vetmem.export_revealed(&actor)?),
            false => print_rows(context, vetmem.export(&actor)?),
        }
    }
}

pub(super) fn print_rows(
    context: &Context,
    rows: impl Iterator<Item = vetmem::Result<vetmem::Result<Value, Withheld>>>,
) -> Result<()> {
    for row in rows {
        match row? {
            Ok(exported) => json_line(&exported)?,
            Err(withheld) => {
                context.out.refused_if(true);
                note(format_args!("vetmem: {withheld}"));
            }
        }
    }
    Ok(())
}

#[derive(Args)]
#[command(
    override_usage = "vetmem import [OPTIONS] <FILE>\n       vetmem import [OPTIONS] zettelforge <DIR>"
)]
pub(crate) struct Import {
    /// A file that `export` wrote, or - for standard input. Rows go to --tenant if it is given,
    /// and otherwise to their own
    #[arg(required_unless_present = "jsonl")]
    file: Option<PathBuf>,
    /// After `zettelforge`, its data directory, usually ~/.amem
    dir: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    jsonl: Option<PathBuf>,
    /// Take in what was erased, too
    #[arg(long)]
    restore: bool,
    #[command(flatten)]
    by: WriterFlag,
}

impl Import {
    pub(super) fn of_file(file: PathBuf, restore: bool, by: WriterFlag) -> Self {
        Self { file: Some(file), dir: None, jsonl: None, restore, by }
    }

    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let file = self.file.as_deref().or(self.jsonl.as_deref()).unwrap_or(Path::new("-"));
        if (file == "zettelforge") != self.dir.is_some() {
            return Err(Failure::input("expected `import FILE` or `import zettelforge DIR`"));
        }
        let vetmem = context.open()?;
        vetmem.warm_up()?;
        match &self.dir {
            Some(dir) => self.zettelforge(context, &vetmem, dir),
            None => self.rows(context, &vetmem, file),
        }
    }

    fn rows(&self, context: &Context, vetmem: &Vetmem, file: &Path) -> Result<()> {
        let max_bytes = vetmem.scanner().max_bytes(ScanAs::Note);
        let rows = Rows::new(json!({}), Some(file), max_bytes)?;
        Intake::many(context, vetmem, None).add_rows(rows, |Request { tenant, body }| {
            let tenant = tenant.filter(|_| context.explicit_tenant().is_none());
            Ok((
                context.actor(tenant.as_deref(), &self.by)?,
                body.try_map(|row| {
                    vetmem::Import::from_export(row).map(|row| row.restore(self.restore))
                })?,
            ))
        })
    }

    fn zettelforge(&self, context: &Context, vetmem: &Vetmem, dir: &Path) -> Result<()> {
        let actor = context.actor(None, &self.by)?;
        let notes = read_zettelforge(dir)?;
        let mut intake = Intake::many(context, vetmem, Some(notes.len()));
        let arrive = |note: NewNote| {
            (
                note.key.clone().unwrap_or_default(),
                Ok((
                    actor.clone(),
                    Bounded::Within(vetmem::Import::from(note).restore(self.restore)),
                )),
            )
        };
        let mut arrivals = notes.into_iter().map(arrive).peekable();
        while arrivals.peek().is_some() {
            intake.add(arrivals.by_ref().take(BATCH_ROWS).collect())?;
        }
        intake.finish()
    }
}
