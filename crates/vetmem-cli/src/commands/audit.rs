//! `audit` and `verify`.

use clap::Args;
use serde_json::Value;
use vetmem::{AuditEvent, Page, Problem};

use crate::args::WriterFlag;
use crate::context::Context;
use crate::failure::Result;
use crate::output::{more_line, note, to_the_second};

pub(crate) fn list(context: &Context, page: Page) -> Result<()> {
    let page = context.open()?.audit(&context.actor(None, &WriterFlag::default())?, page)?;
    context.out.refused_if(page.events.iter().any(|event| !event.intact));
    context
        .out
        .show(&page, |page| page.events.iter().map(describe).chain(more_line(page.next)).collect())
}

fn describe(event: &AuditEvent) -> String {
    let AuditEvent { seq, action, actor, detail, .. } = event;
    let findings = detail["findings"].as_array().into_iter().flatten();
    let mut remarks: Vec<&str> = findings.filter_map(|finding| finding["rule"].as_str()).collect();
    remarks.dedup();
    if detail["anomaly"]["flagged"] == Value::Bool(true) {
        remarks.extend(detail["anomaly"]["reason"].as_str());
    }
    remarks.extend(detail["reason"].as_str());
    remarks.extend((!event.intact).then_some("BROKEN LINK"));
    let (at, id) = (to_the_second(event.at), event.id.as_deref().unwrap_or("-"));
    format!("{seq:>6}  {at}  {action:<13}  {id:<24}  {actor}  {}", remarks.join(", "))
        .trim_end()
        .into()
}

#[derive(Args)]
pub(crate) struct Verify {
    /// A head that an earlier run printed; fails if the store has since been rolled back
    #[arg(long, value_name = "HEAD")]
    expect_head: Option<String>,
}

impl Verify {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let report = context
            .open_existing()?
            .verify(context.explicit_tenant(), self.expect_head.as_deref())?;
        if let Some(tenant) = context.explicit_tenant().filter(|_| report.ok && report.events == 0)
        {
            note(format_args!("vetmem: the store has nothing of tenant {tenant}"));
        }
        context.out.refused_if(!report.ok);
        context.out.show(&report, |report| {
            let describe = |Problem { kind, tenant, id, message, .. }: &Problem| {
                let place = [tenant, id].map(|name| name.as_deref().unwrap_or("-")).join(" ");
                format!("{kind}  {place}  {message}")
            };
            let mut lines: Vec<_> = report.problems.iter().map(describe).collect();
            let verdict = if report.ok { "ok" } else { "FAILED" };
            lines.push(format!(
                "{verdict}: {} records, {} events, {} problems",
                report.records,
                report.events,
                lines.len()
            ));
            lines.extend((!report.head.is_empty()).then(|| format!("head {}", report.head)));
            lines
        })
    }
}
