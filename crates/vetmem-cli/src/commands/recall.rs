use std::path::PathBuf;

use clap::Args;
use serde_json::{Number, Value, json};
use vetmem::ScanAs;
use vetmem::memory::{RecallStatus, Recalled};
use vetmem::ops::notes::RECALL;

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{TrustFlag, WriterFlag};
use crate::output::{finding_lines, indented};
use crate::rows::{Rows, json_flag, number_flag};

#[derive(Args)]
pub(crate) struct Recall {
    /// A question or some keywords
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl")]
    query: Option<String>,
    /// Read rows from a file, or from standard input with -. Their fields win over the flags
    #[arg(long, value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// Search this subject's notes as well as the common ones
    #[arg(long)]
    subject: Option<String>,
    /// Search only this domain
    #[arg(long)]
    domain: Option<String>,
    /// The most results to give [default: 10]
    #[arg(short, long)]
    k: Option<usize>,
    /// Conditions that must all hold, as in {"metadata.plan": "pro", "at": {"$lt": "2025-01-01"}}
    #[arg(long, value_name = "JSON", value_parser = json_flag)]
    filter: Option<Value>,
    /// Leave out notes whose cosine with the query is lower
    #[arg(long, value_name = "COSINE", value_parser = number_flag, allow_negative_numbers = true)]
    min_similarity: Option<Number>,
    /// Search the notes of every subject. It is audited
    #[arg(long, conflicts_with = "subject")]
    all_subjects: bool,
    /// Answer as of this time, or the end of this date: what happened later is left out
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// Print the results as a block for a prompt, of at most so many characters
    #[arg(long, value_name = "CHARS")]
    prompt_chars: Option<usize>,
    /// Put back the originals of each result's own pseudonyms. It is audited
    #[arg(long)]
    reveal: bool,
    #[command(flatten)]
    trust: TrustFlag,
    #[command(flatten)]
    by: WriterFlag,
}

impl Recall {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = context.open_for_reading()?;
        let flags = json!({
            "query": self.query, "subject": self.subject, "domain": self.domain, "k": self.k,
            "filter": self.filter, "min_similarity": self.min_similarity,
            "trust": self.trust.level, "reveal": self.reveal.then_some(true),
            "all_subjects": self.all_subjects.then_some(true), "as_of": self.as_of, "prompt_chars": self.prompt_chars,
        });
        let max_bytes = vetmem.scanner().max_bytes(ScanAs::Note);
        let rows = Rows::new(flags, self.jsonl.as_deref(), max_bytes)?;
        rows.each(&context.out, |place, request| {
            let caller = context.caller_for_row(&vetmem, request.tenant.as_deref(), &self.by)?;
            let recalled = RECALL.run(&caller, request.parse()?)?;
            context
                .out
                .refused_if(recalled.status != RecallStatus::Ok || !recalled.withheld.is_empty());
            let heading = (!place.is_empty()).then(|| format!("# {place}"));
            context
                .out
                .show(&recalled, |found| heading.into_iter().chain(describe(found)).collect())
        })
    }
}

pub(super) fn describe(recalled: &Recalled) -> Vec<String> {
    if recalled.status != RecallStatus::Ok {
        return ["blocked".into()].into_iter().chain(finding_lines(&recalled.findings)).collect();
    }
    if let Some(prompt) = &recalled.prompt {
        return prompt.lines().map(String::from).collect();
    }
    let mut lines = Vec::new();
    for hit in &recalled.results {
        let note = &hit.note;
        let source = note.source_ref.as_ref().unwrap_or(&note.source_type);
        let part = if hit.truncated { " (the best passage)" } else { "" };
        let about = note.subject.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        lines.push(format!(
            "{:.2}  {}  {about}{}, by {} from {source}{part}",
            hit.score, note.id, note.domain, note.writer
        ));
        lines.extend(indented(&note.text));
    }
    lines.extend(recalled.withheld.iter().map(ToString::to_string));
    if lines.is_empty() { vec!["no notes".into()] } else { lines }
}
