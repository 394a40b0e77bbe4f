use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use vetmem::ScanAs;
use vetmem::memory::{RecallStatus, Recalled};

use crate::args::WriterFlag;
use crate::context::Context;
use crate::failure::Result;
use crate::output::{finding_lines, indented};
use crate::rows::Rows;

#[derive(Args)]
pub(crate) struct Recall {
    /// A question or some keywords
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl")]
    query: Option<String>,
    /// Read rows from a file, or from standard input with -. Their fields win over the flags
    #[arg(long, value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// Search only this domain
    #[arg(long)]
    domain: Option<String>,
    /// The most results to give [default: 10]
    #[arg(short, long)]
    k: Option<usize>,
    #[command(flatten)]
    by: WriterFlag,
}

impl Recall {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = context.open()?;
        let flags = json!({ "query": self.query, "domain": self.domain, "k": self.k });
        let max_bytes = vetmem.scanner().guard(ScanAs::Note).max_bytes();
        let rows = Rows::new(flags, self.jsonl.as_deref(), max_bytes)?;
        rows.ignoring_all_but(&["query", "domain", "k"]).each(&context.out, |place, request| {
            let actor = context.actor(request.tenant.as_deref(), &self.by)?;
            let recalled = vetmem.memory(&actor).recall(request.parse()?)?;
            context
                .out
                .refused_if(recalled.status != RecallStatus::Ok || !recalled.withheld.is_empty());
            let heading = (!place.is_empty()).then(|| format!("# {place}"));
            context.out.show(&recalled, |it| heading.into_iter().chain(describe(it)).collect())
        })
    }
}

pub(super) fn describe(recalled: &Recalled) -> Vec<String> {
    if recalled.status != RecallStatus::Ok {
        return ["blocked".into()].into_iter().chain(finding_lines(&recalled.findings)).collect();
    }
    let mut lines = Vec::new();
    for hit in &recalled.results {
        let note = &hit.note;
        let source = note.source_ref.as_ref().unwrap_or(&note.source_type);
        let part = if hit.truncated { " (the best passage)" } else { "" };
        lines.push(format!(
            "{:.2}  {}  {}, by {} from {source}{part}",
            hit.score, note.id, note.domain, note.writer
        ));
        lines.extend(indented(&note.text));
    }
    lines.extend(recalled.withheld.iter().map(ToString::to_string));
    if lines.is_empty() { vec!["no notes".into()] } else { lines }
}
