use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use vetmem::guard::{Action, Verdict};
use vetmem::{ScanAs, Scanner};

use crate::args::text_argument;
use crate::context::Context;
use crate::failure::Result;
use crate::input::Bounded;
use crate::output::{finding_lines, indented};
use crate::rows::{Request, Rows};

#[derive(Args)]
pub(crate) struct Scan {
    /// The text
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl", value_parser = text_argument)]
    text: Option<String>,
    /// Read rows with a `text` field from a file, or from standard input with -
    #[arg(long, value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// Which controls to apply
    #[arg(long = "as", default_value = "note", value_parser = ["note", "query", "response"])]
    scan_as: String,
}

#[derive(Deserialize)]
struct Text {
    text: String,
    #[serde(rename = "as")]
    scan_as: ScanAs,
}

impl Scan {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let scanner = context.builder()?.scanner()?;
        let flags = json!({ "text": self.text, "as": self.scan_as });
        let max_bytes = scanner.guard(ScanAs::Note).max_bytes();
        let rows = Rows::new(flags, self.jsonl.as_deref(), max_bytes)?;
        rows.ignoring_all_but(&["text", "as"]).each(&context.out, |place, request| {
            let verdict = scan(&scanner, request)?;
            context.out.refused_if(verdict.action() == Action::Block);
            context.out.show(&verdict, |verdict| describe(place, verdict))
        })
    }
}

fn scan(scanner: &Scanner, request: Request) -> Result<Verdict> {
    if matches!(request.body, Bounded::TooLong) {
        return Ok(scanner.guard(ScanAs::Note).refuse_unread("/text"));
    }
    let Text { text, scan_as } = request.parse()?;
    Ok(scanner.scan(&text, scan_as)?)
}

fn describe(place: &str, verdict: &Verdict) -> Vec<String> {
    let shown = json!(verdict);
    let text = |name: &str| shown[name].as_str().unwrap_or_default();
    let mut lines = vec![format!("{} {place}", text("action")).trim_end().into()];
    lines.extend(finding_lines(verdict.findings()));
    lines.extend(indented(text("text")));
    lines
}
