use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use vetmem::guard::{Action, Verdict};
use vetmem::ops::scanning::SCAN;
use vetmem::{ScanAs, Scanner, Vetmem};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{TrustFlag, WriterFlag, text_argument};
use crate::input::Bounded;
use crate::output::{finding_lines, indented};
use crate::rows::{Request, Rows, fields_of};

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
        let controls = match context.settings()?.config.pseudonymizes() {
            true => Controls::OfStore(context.open()?),
            false => Controls::Alone(Box::new(context.builder()?.scanner()?)),
        };
        let max_bytes = controls.scanner().max_bytes(ScanAs::Note);
        // A flag is copied into every row, so the default is left unsaid.
        let scan_as = Some(self.scan_as).filter(|scan_as| scan_as != "note");
        let flags = json!({
            "text": self.text, "as": scan_as, "trust": self.trust.level,
            "clean": self.clean.then_some(true),
        });
        let rows = Rows::new(flags, self.jsonl.as_deref(), max_bytes)?;
        rows.ignoring_all_but(fields_of::<vetmem::Scan>()).each(
            &context.out,
            |place, mut request| {
                let row_tenant = request.tenant.take();
                let tenant = context.explicit_tenant().or(row_tenant.as_deref());
                let verdict =
                    controls.scan(context, tenant.unwrap_or(context.tenant()), request)?;
                context.out.refused_if(verdict.action() == Action::Block);
                context.out.show_soon(&verdict, |verdict| describe(place, verdict))
            },
        )
    }
}

enum Controls {
    Alone(Box<Scanner>),
    /// A tenant's pseudonyms follow from the store's key.
    OfStore(Vetmem),
}

impl Controls {
    fn scanner(&self) -> &Scanner {
        match self {
            Self::Alone(scanner) => scanner,
            Self::OfStore(vetmem) => vetmem.scanner(),
        }
    }

    fn scan(&self, context: &Context, tenant: &str, request: Request) -> Result<Verdict> {
        let scanner = self.scanner().for_tenant(tenant);
        Ok(match self {
            _ if matches!(request.body, Bounded::TooLong) => {
                scanner.guard(ScanAs::Note).refuse_unread("/text")
            }
            Self::Alone(_) => scanner.scan(&request.parse()?)?,
            Self::OfStore(vetmem) => {
                let caller =
                    context.caller_for_row(vetmem, Some(tenant), &WriterFlag::default())?;
                SCAN.run(&caller, request.parse()?)?
            }
        })
    }
}

fn describe(place: &str, verdict: &Verdict) -> Vec<String> {
    let mut lines = vec![format!("{} {place}", verdict.action()).trim_end().into()];
    lines.extend(finding_lines(verdict.findings()));
    if verdict.action() == Action::Redact
        && let (_, Ok(text)) = verdict.clone().into_parts()
    {
        lines.extend(indented(&text));
    }
    lines
}
