use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use vetmem::guard::steering::Reason;
use vetmem::ops::scanning::CHECK_CALLS;
use vetmem::{CheckedCall, CheckedCalls, ScanAs};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::WriterFlag;
use crate::output::indented;
use crate::rows::{Rows, fields_of};

#[derive(Args)]
pub(crate) struct CheckCalls {
    /// Rows with `messages` in OpenAI's shape, of which the last is the model's reply. - is
    /// standard input
    #[arg(default_value = "-", conflicts_with = "jsonl")]
    file: PathBuf,
    /// The same as FILE
    #[arg(long, value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// The end user, for whom alone a code holds
    #[arg(long)]
    subject: Option<String>,
    /// The code of a call that the user has confirmed
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    confirm: Vec<String>,
    /// With --json, also give the messages without their attacks
    #[arg(long)]
    clean: bool,
    #[command(flatten)]
    by: WriterFlag,
}

impl CheckCalls {
    /// It opens the store, whose key makes a code hold from one run to the next.
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = context.open()?;
        let flags =
            json!({ "subject": self.subject, "confirm": self.confirm, "clean": self.clean });
        let file = self.jsonl.as_ref().unwrap_or(&self.file);
        let rows = Rows::new(flags, Some(file), vetmem.scanner().max_bytes(ScanAs::Note))?;
        rows.ignoring_all_but(fields_of::<vetmem::CheckCalls>()).each(
            &context.out,
            |place, request| {
                let caller =
                    context.caller_for_row(&vetmem, request.tenant.as_deref(), &self.by)?;
                let checked = CHECK_CALLS.run(&caller, request.parse()?)?;
                context.out.refused_if(checked.held > 0);
                context.out.show(&checked, |checked| describe(place, checked))
            },
        )
    }
}

pub(super) fn describe(place: &str, checked: &CheckedCalls) -> Vec<String> {
    let mut lines = Vec::new();
    for CheckedCall { tool, status, reasons, .. } in &checked.calls {
        let status = json!(status);
        lines.push(
            format!("{} {tool} {place}", status.as_str().unwrap_or_default()).trim_end().into(),
        );
        lines.extend(reasons.iter().map(|Reason { value, rule, origin, .. }| {
            let message =
                origin.message.map(|number| format!(" in message {number}")).unwrap_or_default();
            format!("  {value}{message} (rule {rule})")
        }));
    }
    lines.extend(checked.explanation.iter().flat_map(|explanation| indented(explanation)));
    if lines.is_empty() { vec![format!("no calls {place}")] } else { lines }
}
