use std::io::{self, IsTerminal};

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use serde_json::json;
use vetmem::memory::{Forgotten, Preview};
use vetmem::ops::Nothing;
use vetmem::ops::erasure::{self, Erasure, FORGET_MANY, SWEEP};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::flags::WriterFlag;
use crate::output::note;
use crate::when;

#[derive(Args)]
#[command(group = ArgGroup::new("selection"))]
#[command(group = ArgGroup::new("what").args(["id", "subject", "key", "source_ref", "writer", "all"]).required(true).multiple(true))]
pub(crate) struct Forget {
    /// One note's id. Its copies go with it
    #[arg(group = "selection")]
    id: Option<String>,
    /// Everything that belongs to this subject. With another flag, only that part of it
    #[arg(long)]
    subject: Option<String>,
    /// The notes with this key
    #[arg(long, group = "selection")]
    key: Option<String>,
    /// Everything from this source. A file may be named by any path to it
    #[arg(long, group = "selection")]
    source_ref: Option<String>,
    /// Everything by this writer
    #[arg(long, group = "selection")]
    writer: Option<String>,
    /// With --writer, only from this time on: 2026-03-01, 2026-03-01T09:00Z, or how long ago, as in 36h
    #[arg(long, requires = "writer", conflicts_with_all = ["id", "key", "source_ref", "all"], value_name = "TIME", value_parser = when::parse)]
    since: Option<Timestamp>,
    /// Everything that the tenant has
    #[arg(long, group = "selection")]
    all: bool,
    /// Say what would be erased, and erase nothing
    #[arg(long)]
    dry_run: bool,
    /// The token that --dry-run --json gave. Nothing is erased if its records have changed since
    #[arg(long, conflicts_with = "dry_run")]
    token: Option<String>,
    /// Do not ask before erasing more than one
    #[arg(short, long)]
    yes: bool,
}

impl Forget {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Self { id, subject, key, source_ref, writer, since, all, dry_run, token, yes } = self;
        let mut request =
            erasure::Forget { subject, id, key, source_ref, writer, since, all, dry_run, token };
        let caller = context.eraser(&WriterFlag::default())?;
        if !dry_run && !yes && request.token.is_none() && request.id.is_none() {
            let preview = erasure::Forget { dry_run: true, ..request.clone() };
            if let Erasure::Previewed(preview) = FORGET_MANY.run(&caller, preview)? {
                if preview.records.ids.len() > 1 && !confirm(&preview)? {
                    context.out.refused_if(true);
                    return report(context, Erasure::Done(Forgotten::default()));
                }
                request.token = Some(preview.token);
            }
        }
        let erasure = FORGET_MANY.run(&caller, request)?;
        context.out.refused_if(erasure.records().ids.is_empty());
        report(context, erasure)
    }
}

pub(crate) fn sweep(context: &Context, by: &WriterFlag) -> Result<()> {
    let caller = context.caller(by)?;
    let swept = match context.explicit_tenant() {
        Some(_) => SWEEP.run(&caller, Nothing {})?,
        None => caller.vetmem.sweep(caller.actor.writer())?,
    };
    report(context, Erasure::Done(swept))
}

fn counts(forgotten: &Forgotten) -> String {
    let Forgotten { notes, quarantined, cache_entries, .. } = forgotten;
    format!("{notes} notes, {quarantined} quarantined notes and {cache_entries} cache entries")
}

fn consequences(preview: &Preview) -> String {
    let returning = match preview.current_again.join(", ") {
        ids if ids.is_empty() => ids,
        ids => format!(", and make older notes current again ({ids})"),
    };
    counts(&preview.records) + &returning
}

fn confirm(preview: &Preview) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(Failure::Input(format!(
            "this would erase {}; add --yes to go ahead",
            consequences(preview)
        )));
    }
    note(format_args!("Erase for good {}? [y/N]", consequences(preview)));
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub(super) fn report(context: &Context, erasure: Erasure) -> Result<()> {
    let forgotten = erasure.records();
    let dry_run = matches!(erasure, Erasure::Previewed(_));
    let mut shown = json!(erasure);
    shown["dry_run"] = dry_run.into();
    context.out.show(&shown, |_| match &erasure {
        Erasure::Previewed(preview) => {
            [&forgotten.ids[..], &[format!("would erase {}", consequences(preview))]].concat()
        }
        Erasure::Done(_) => vec![format!("erased {}", counts(forgotten))],
    })
}
