//! `list`, `show` and `stats`.

use clap::Args;
use vetmem::memory::{Note, NoteFilter, NotePage};

use crate::args::PageFlags;
use crate::context::Context;
use crate::failure::Result;
use crate::output::{indented, more_line, preview, to_the_second};

#[derive(Args)]
pub(crate) struct List {
    /// Only notes in this domain
    #[arg(long)]
    domain: Option<String>,
    /// Only notes by this writer
    #[arg(long)]
    writer: Option<String>,
    /// Only notes from this source
    #[arg(long)]
    source_ref: Option<String>,
    /// Only the note with this key
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    page: PageFlags,
}

impl List {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let mut filter = NoteFilter::default();
        (filter.domain, filter.writer) = (self.domain, self.writer);
        (filter.source_ref, filter.key) = (self.source_ref, self.key);
        show_page(context, &context.memory()?.list(&filter, self.page.page())?)
    }
}

pub(super) fn show_page(context: &Context, page: &NotePage) -> Result<()> {
    context.out.refused_if(!page.withheld.is_empty());
    context.out.show(page, |page| {
        let summary = |note: &Note| {
            let Note { id, domain, writer, .. } = note;
            format!(
                "{id}  {}  {domain}  {writer}  {}",
                to_the_second(note.created_at),
                preview(&note.text)
            )
        };
        let withheld = page.withheld.iter().map(ToString::to_string);
        page.notes.iter().map(summary).chain(withheld).chain(more_line(page.next)).collect()
    })
}

pub(crate) fn show(context: &Context, id: &str) -> Result<()> {
    context.out.show(&context.memory()?.inspect(id)?, describe)
}

fn describe(note: &Note) -> Vec<String> {
    let fields = [
        ("id", Some(note.id.clone())),
        ("status", Some(note.status.to_string())),
        ("domain", Some(note.domain.clone())),
        ("key", note.key.clone()),
        ("source_type", Some(note.source_type.clone())),
        ("source_ref", note.source_ref.clone()),
        ("writer", Some(note.writer.clone())),
        ("first writer", note.origin.as_ref().map(|origin| origin.writer.clone())),
        ("created_at", Some(to_the_second(note.created_at))),
        ("metadata", note.metadata.as_ref().map(ToString::to_string)),
        ("anomaly", note.anomaly.as_ref().map(ToString::to_string)),
    ];
    let fields =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name:<13}{}", value?)));
    fields.chain(indented(&note.text)).collect()
}

pub(crate) fn stats(context: &Context) -> Result<()> {
    context.out.show(&context.memory()?.stats()?, |stats| {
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
