use std::io::{self, IsTerminal};

use clap::{ArgGroup, Args};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::json;
use vetmem::memory::{Forgotten, Selection};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::output::note;

#[derive(Args)]
#[command(group = ArgGroup::new("selection").required(true))]
pub(crate) struct Forget {
    /// One note's id
    #[arg(group = "selection")]
    id: Option<String>,
    /// Everything from this source
    #[arg(long, group = "selection")]
    source_ref: Option<String>,
    /// Everything by this writer
    #[arg(long, group = "selection")]
    writer: Option<String>,
    /// With --writer, only from this time on: 2026-03-01, 2026-03-01T09:00Z, or how long ago, as in 36h
    #[arg(long, requires = "writer", conflicts_with_all = ["id", "source_ref", "all"], value_name = "TIME", value_parser = parse_time)]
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
        let memory = context.memory()?;
        let preview = memory.preview_forget(&selection)?;
        if self.dry_run {
            return report(context, &preview, true);
        }
        if preview.ids.len() > 1 && !self.yes && !confirm(&preview)? {
            context.out.refused_if(true);
            return report(context, &Forgotten::default(), false);
        }
        report(context, &memory.forget(&selection)?, false)
    }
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

/// A time with no zone is local.
fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    let ago = || {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
        now.checked_sub(text.parse::<Span>()?.abs()).map(|then| then.timestamp())
    };
    let time = text.parse().or_else(|_| local()).or_else(|_| ago());
    time.map_err(|_| "expected a date such as 2026-03-01, a time such as 2026-03-01T09:00Z, or a span such as 36h")
}
