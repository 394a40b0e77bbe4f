use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use vetmem::memory::{
    FileStatus, IngestProgress, Ingested, IngestedFile, PassageCounts, Remark, RemarkKind,
};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{TrustFlag, WriterFlag};
use crate::output::{Output, finding_lines, inert, line, note};

#[derive(Args)]
pub(crate) struct Ingest {
    /// Files and folders: text, Markdown, HTML, PDF, Word, PowerPoint, CSV, spreadsheets, mail, source
    /// code, JSON Lines and chats
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The person, agent or project that they belong to [default: none, so they are common to all]
    #[arg(long)]
    subject: Option<String>,
    /// The topic [default: general]
    #[arg(long)]
    domain: Option<String>,
    /// When they were written: RFC 3339, or a date. Mail and chats keep their own times [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Also forget what came from files under these paths that are no longer there
    #[arg(long)]
    prune: bool,
    /// Say what would be done, short of the anomaly gate, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take in the passages that were forgotten or rejected, too
    #[arg(long)]
    restore: bool,
    #[command(flatten)]
    trust: TrustFlag,
    #[command(flatten)]
    by: WriterFlag,
}

impl Ingest {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = if self.dry_run { context.open_for_reading()? } else { context.open()? };
        let memory = vetmem.memory(&context.actor(None, &self.by)?);
        let mut request = vetmem::Ingest::new(self.paths);
        request.subject = self.subject;
        request.domain = self.domain;
        request.at = self.at.as_deref().map(vetmem::parse_time).transpose()?;
        request.trust = self.trust.level;
        request.prune = self.prune;
        request.dry_run = self.dry_run;
        request.restore = self.restore;

        let style = ProgressStyle::with_template("{pos}/{len} files  {wide_msg}");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let mut shown = Ok(());
        let ingested = memory.ingest_with(&request, |progress| {
            advance(&bar, progress);
            if let Some(file) = progress.finished {
                shown = bar.suspend(|| show(&context.out, file));
            }
            if shown.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        bar.finish_and_clear();
        let summary = summary(&shown.and(ingested.map_err(Into::into))?, self.dry_run);
        if context.out.json {
            note(summary);
            return Ok(());
        }
        line(summary)
    }
}

fn advance(bar: &ProgressBar, progress: &IngestProgress) {
    let IngestProgress { path, passages_done, passages, .. } = progress;
    bar.set_length(progress.files as u64);
    bar.set_position(progress.files_done as u64);
    bar.set_message(format!("{passages_done}/{passages} passages of {}", inert(path)));
}

fn show(out: &Output, file: &IngestedFile) -> Result<()> {
    out.refused_if(file.passages.refused + file.passages.quarantined > 0);
    out.failed_if(file.status == FileStatus::Failed || file.passages.failed > 0);
    out.show(file, |file| {
        let path = &file.path;
        let heading = match (&file.reason, file.status) {
            (Some(why), FileStatus::Skipped) => format!("{path}: skipped: {why}"),
            (Some(why), _) => format!("{path}: FAILED: {why}"),
            (None, FileStatus::Pruned) => format!("{path}: gone, {}", counts(&file.passages)),
            (None, _) => format!("{path}: {}", counts(&file.passages)),
        };
        [heading].into_iter().chain(file.remarks.iter().flat_map(describe)).collect()
    })
}

fn describe(remark: &Remark) -> Vec<String> {
    let kind = match remark.kind {
        RemarkKind::Refused => "refused",
        RemarkKind::Quarantined => "quarantined",
        RemarkKind::Hidden => "hidden",
        RemarkKind::Skipped => "skipped",
        _ => "failed",
    };
    let place =
        if remark.place.is_empty() { String::new() } else { format!(" ({})", remark.place) };
    let findings = finding_lines(&remark.findings).map(|line| format!("  {line}"));
    [format!("  {kind}{place}: {}", remark.reason)].into_iter().chain(findings).collect()
}

/// Those that are not zero.
fn listed(counts: &[(usize, &str)]) -> String {
    let listed: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if listed.is_empty() { "none".into() } else { listed.join(", ") }
}

fn counts(passages: &PassageCounts) -> String {
    listed(&[
        (passages.stored, "stored"),
        (passages.redacted, "of them redacted"),
        (passages.unchanged, "unchanged"),
        (passages.removed, "removed"),
        (passages.erased, "left out as they were erased (see --restore)"),
        (passages.refused, "refused"),
        (passages.quarantined, "quarantined"),
        (passages.failed, "failed"),
        (passages.hidden, "hidden and left out"),
    ])
}

fn summary(ingested: &Ingested, is_dry_run: bool) -> String {
    let count = |status| ingested.files.iter().filter(|file| file.status == status).count();
    let files = listed(&[
        (count(FileStatus::Read), "read"),
        (count(FileStatus::Skipped), "skipped"),
        (count(FileStatus::Failed), "failed"),
        (count(FileStatus::Pruned), "gone"),
    ]);
    let caveat = if is_dry_run { " This was a dry run, and changed nothing." } else { "" };
    format!("Files: {files}. Passages: {}.{caveat}", counts(&ingested.passages))
}
