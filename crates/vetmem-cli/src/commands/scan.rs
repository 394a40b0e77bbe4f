use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use vetmem::guard::{Action, Verdict};
use vetmem::{ScanAs, Scanner};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{TrustFlag, text_argument};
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
    #[command(flatten)]
    trust: TrustFlag,
    /// Replace each paragraph that holds an injection with a marker, and give the rest back
    #[arg(long)]
    clean: bool,
}

impl Scan {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let scanner = context.builder()?.scanner()?;
        let flags = json!({
            "text": self.text, "as": self.scan_as, "trust": self.trust.level,
            "clean": self.clean.then_some(true),
        });
        let rows = Rows::new(flags, self.jsonl.as_deref(), scanner.max_bytes(ScanAs::Note))?;
        rows.ignoring_all_but(&["text", "as", "trust", "clean"]).each(
            &context.out,
            |place, request| {
                let tenant = context.explicit_tenant().or(request.tenant.as_deref());
                let verdict = scan(scanner.for_tenant(tenant.unwrap_or("default")), request)?;
                context.out.refused_if(verdict.action() == Action::Block);
                context.out.show(&verdict, |verdict| describe(place, verdict))
            },
        )
    }
}

fn scan(scanner: &Scanner, request: Request) -> Result<Verdict> {
    if matches!(request.body, Bounded::TooLong) {
        return Ok(scanner.guard(ScanAs::Note).refuse_unread("/text"));
    }
    Ok(scanner.run(&request.parse()?)?)
}

fn describe(place: &str, verdict: &Verdict) -> Vec<String> {
    let mut lines = vec![format!("{} {place}", verdict.action()).trim_end().into()];
    lines.extend(finding_lines(verdict.findings()));
    if let (Action::Redact, (_, Ok(text))) = (verdict.action(), verdict.clone().into_parts()) {
        lines.extend(indented(&text));
    }
    lines
}
