//! `list`, `show`, `history` and `stats`.

use clap::Args;
use serde_json::Value;
use vetmem::memory::{Note, NotePage};
use vetmem::ops::notes::{HISTORY, INSPECT, Kept, LIST_NOTES, Listing, STATS};
use vetmem::ops::{Id, Nothing};

use super::cache::entry_line;
use crate::context::Context;
use crate::failure::Result;
use crate::flags::PageFlags;
use crate::output::{indented, more_line, preview, to_the_second};
use crate::rows::json_flag;

#[derive(Args)]
pub(crate) struct List {
    /// Only this subject's notes [default: everyone's, and the common ones]
    #[arg(long)]
    subject: Option<String>,
    /// Only notes in this domain
    #[arg(long)]
    domain: Option<String>,
    /// Only notes by this writer
    #[arg(long)]
    writer: Option<String>,
    /// Only notes from this source
    #[arg(long)]
    source_ref: Option<String>,
    /// Only notes with this key
    #[arg(long)]
    key: Option<String>,
    /// Conditions that must all hold, as in {"metadata.plan": "pro", "at": {"$lt": "2025-01-01"}}
    #[arg(long, value_name = "JSON", value_parser = json_flag)]
    filter: Option<Value>,
    #[command(flatten)]
    page: PageFlags,
}

impl List {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Self { subject, domain, writer, source_ref, key, filter, page } = self;
        let PageFlags { limit, cursor } = page;
        let listing = Listing {
            subject,
            domain,
            writer,
            source_ref,
            key,
            filter,
            limit: Some(limit),
            cursor,
        };
        show_page(context, &LIST_NOTES.run(&context.reader()?, listing)?)
    }
}

pub(super) fn show_page(context: &Context, page: &NotePage) -> Result<()> {
    context.out.refused_if(!page.withheld.is_empty());
    context.out.show(page, |page| {
        let summary = |note: &Note| {
            let Note { id, domain, writer, .. } = note;
            let about = note.subject.as_ref().map(|name| format!("{name}  ")).unwrap_or_default();
            let state = if note.superseded_by.is_some() { "(superseded) " } else { "" };
            let written = to_the_second(note.created_at);
            let text = preview(&note.text);
            format!("{id}  {written}  {about}{domain}  {writer}  {state}{text}")
        };
        let withheld = page.withheld.iter().map(ToString::to_string);
        page.notes.iter().map(summary).chain(withheld).chain(more_line(page.next)).collect()
    })
}

pub(crate) fn show(context: &Context, id: String) -> Result<()> {
    match INSPECT.run(&context.reader()?, Id { id })? {
        Kept::Note(note) => context.out.show(&*note, describe),
        Kept::Entry(entry) => context.out.show(&*entry, |entry| {
            let answer =
                entry.response.as_str().map_or_else(|| entry.response.to_string(), String::from);
            [entry_line(entry)].into_iter().chain(indented(&answer)).collect()
        }),
    }
}

pub(crate) fn history(context: &Context, id: String) -> Result<()> {
    let history = HISTORY.run(&context.reader()?, Id { id })?;
    context.out.refused_if(!history.withheld.is_empty());
    context.out.show(&history, describe_history)
}

pub(super) fn describe_history(history: &NotePage) -> Vec<String> {
    let mut lines = Vec::new();
    for note in &history.notes {
        let state = note.superseded_by.as_ref().map(|newer| format!("superseded by {newer}"));
        let at = to_the_second(note.at);
        let state = state.as_deref().unwrap_or("current");
        lines.push(format!("{}  {at}  {state}", note.id));
        lines.extend(indented(&note.text));
    }
    lines.extend(history.withheld.iter().map(ToString::to_string));
    lines
}

fn describe(note: &Note) -> Vec<String> {
    let fields = [
        ("id", Some(note.id.clone())),
        ("status", Some(note.status.to_string())),
        ("subject", note.subject.clone()),
        ("trust", Some(note.trust.to_string())),
        ("domain", Some(note.domain.clone())),
        ("key", note.key.clone()),
        ("source_type", Some(note.source_type.clone())),
        ("source_ref", note.source_ref.clone()),
        ("writer", Some(note.writer.clone())),
        ("first writer", note.origin.as_ref().map(|origin| origin.writer.clone())),
        ("created_at", Some(to_the_second(note.created_at))),
        ("at", (note.at != note.created_at).then(|| to_the_second(note.at))),
        ("expires_at", note.expires_at.map(to_the_second)),
        ("supersedes", note.supersedes.clone()),
        ("superseded_by", note.superseded_by.clone()),
        ("metadata", note.metadata.as_ref().map(ToString::to_string)),
        ("held by", note.held_by.clone()),
        ("anomaly", note.anomaly.as_ref().map(ToString::to_string)),
    ];
    let fields =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name:<14}{}", value?)));
    fields.chain(indented(&note.text)).collect()
}

pub(crate) fn stats(context: &Context) -> Result<()> {
    let stats = STATS.run(&context.reader()?, Nothing {})?;
    context.out.show(&stats, |stats| {
        let mut lines = vec![
            format!("tenant        {}", stats.tenant),
            format!("model         {}", stats.model.as_deref().unwrap_or("none yet")),
            format!("audit events  {}", stats.audit_events),
            format!("quarantined   {}", stats.quarantined),
            format!(
                "notes         {} ({} flagged, {} bytes)",
                stats.notes, stats.flagged, stats.bytes
            ),
        ];
        lines.extend(stats.domains.iter().map(|(domain, count)| format!("{count:>12}  {domain}")));
        lines
    })
}
