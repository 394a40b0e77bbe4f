use std::io::{self, IsTerminal};

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use serde_json::json;
use vetmem::memory::{Forgotten, Preview, Selection};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::flags::WriterFlag;
use crate::output::note;
use crate::when;

#[derive(Args)]
#[command(group = ArgGroup::new("selection"))]
#[command(group = ArgGroup::new("what").args(["id", "subject", "source_ref", "writer", "all"]).required(true).multiple(true))]
pub(crate) struct Forget {
    /// One note's id
    #[arg(group = "selection")]
    id: Option<String>,
    /// Everything that belongs to this subject. With another flag, only that part of it
    #[arg(long)]
    subject: Option<String>,
    /// Everything from this source
    #[arg(long, group = "selection")]
    source_ref: Option<String>,
    /// Everything by this writer
    #[arg(long, group = "selection")]
    writer: Option<String>,
    /// With --writer, only from this time on: 2026-03-01, 2026-03-01T09:00Z, or how long ago, as in 36h
    #[arg(long, requires = "writer", conflicts_with_all = ["id", "source_ref", "all"], value_name = "TIME", value_parser = when::parse)]
    since: Option<Timestamp>,
    /// Everything that the tenant has
    #[arg(long, group = "selection")]
    all: bool,
    /// Say what would be erased, and erase nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before erasing more than one
    #[arg(short, long)]
    yes: bool,
}

impl Forget {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let selection = match (self.id, self.source_ref, self.writer) {
            (Some(id), ..) => Selection::Id(id),
            (_, Some(source_ref), _) => Selection::SourceRef(source_ref),
            (.., Some(writer)) => Selection::Writer(writer, self.since),
            _ => Selection::All,
        };
        let actor = context.actor_for(self.subject.as_deref(), &WriterFlag::default())?;
        let memory = context.open()?.memory(&actor);
        let Preview { records: preview, token, .. } = memory.preview(&selection)?;
        if self.dry_run {
            return report(context, &preview, true);
        }
        if preview.ids.len() > 1 && !self.yes && !confirm(&preview)? {
            context.out.refused_if(true);
            return report(context, &Forgotten::default(), false);
        }
        let forgotten = match self.yes {
            true => memory.forget(&selection)?,
            false => memory.forget_previewed(&selection, &token)?,
        };
        report(context, &forgotten, false)
    }
}

pub(crate) fn sweep(context: &Context, by: &WriterFlag) -> Result<()> {
    let vetmem = context.open_existing()?;
    let actor = context.actor(None, by)?;
    let swept = match context.explicit_tenant() {
        Some(_) => vetmem.memory(&actor).sweep()?,
        None => vetmem.sweep(actor.writer())?,
    };
    report(context, &swept, false)
}

fn counts(forgotten: &Forgotten) -> String {
    let Forgotten { notes, quarantined, cache_entries, .. } = forgotten;
    format!("{notes} notes, {quarantined} quarantined notes and {cache_entries} cache entries")
}

fn confirm(preview: &Forgotten) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(Failure::Input(format!(
            "this would erase {}; add --yes to go ahead",
            counts(preview)
        )));
    }
    note(format_args!("Erase {} for good? [y/N]", counts(preview)));
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub(super) fn report(context: &Context, forgotten: &Forgotten, dry_run: bool) -> Result<()> {
    let mut shown = json!(forgotten);
    shown["dry_run"] = dry_run.into();
    context.out.show(&shown, |_| match dry_run {
        true => [&forgotten.ids[..], &[format!("would erase {}", counts(forgotten))]].concat(),
        false => vec![format!("erased {}", counts(forgotten))],
    })
}
