//! `audit` and `verify`.

use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::Value;
use vetmem::gateway::{Incident, Intervention};
use vetmem::ops::audit::{
    ACKNOWLEDGE, AUDIT, Acknowledge, Auditing, INCIDENTS, IncidentListing, PRUNE_AUDIT, Prune,
};
use vetmem::{AuditEvent, Problem, Timestamp};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{PageFlags, WriterFlag};
use crate::output::{more_line, note, to_the_second};
use crate::when;

#[derive(Args)]
pub(crate) struct Audit {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    filter: Filter,
    /// Show the latest events, oldest first, and then each new one as it comes
    #[arg(short, long, conflicts_with = "cursor")]
    follow: bool,
    #[command(flatten)]
    page: PageFlags,
}

#[derive(Args)]
struct Filter {
    /// Only this action, such as stored or blocked
    #[arg(long)]
    action: Option<String>,
    /// Only what this writer asked for
    #[arg(long, value_name = "NAME")]
    writer: Option<String>,
    /// Only events that list this rule or anomaly signal
    #[arg(long)]
    rule: Option<String>,
    /// Only those of the request with this X-Request-Id
    #[arg(long, value_name = "ID")]
    request: Option<String>,
    /// From this time on: 2026-03-01, 2026-03-01T09:00Z, or how long ago, as in 36h
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    until: Option<Timestamp>,
}

impl Filter {
    fn with_page(self, PageFlags { limit, cursor }: PageFlags) -> Auditing {
        let Self { action, writer, rule, request, since, until } = self;
        Auditing {
            action,
            writer,
            rule,
            request,
            since,
            until,
            after: None,
            limit: Some(limit),
            cursor,
        }
    }
}

#[derive(Subcommand)]
enum Task {
    /// Say in plain words what the gateway cleaned, redacted, refused or held
    Incidents {
        /// The X-Vetmem-Request of a reply [default: every request]
        request: Option<String>,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Remove the tenant's older events; `verify` goes on working
    Prune {
        /// Keep those from this time on: 2026-03-01, 2026-03-01T09:00Z, or how long ago, as in 90d
        #[arg(long, value_name = "TIME", value_parser = when::parse)]
        before: Timestamp,
        #[command(flatten)]
        by: WriterFlag,
    },
    /// Accept a loss that `verify` reports, so that it can pass again
    #[command(group = ArgGroup::new("loss").required(true))]
    Acknowledge {
        /// The id of a `missing` record
        #[arg(group = "loss")]
        id: Option<String>,
        /// The number of the event at a `broken_chain`
        #[arg(long, group = "loss", value_name = "NUMBER")]
        event: Option<i64>,
        #[command(flatten)]
        by: WriterFlag,
    },
}

impl Audit {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let out = &context.out;
        match self.task {
            None if self.follow => follow(context, self.filter.with_page(self.page)),
            None => {
                let admin = context.reader()?;
                let page = AUDIT.run(&admin, self.filter.with_page(self.page))?;
                out.refused_if(page.events.iter().any(|event| !event.intact));
                out.show(&page, |page| {
                    page.events.iter().map(describe).chain(more_line(page.next)).collect()
                })
            }
            Some(Task::Incidents { request, page: PageFlags { limit, cursor } }) => {
                let page = INCIDENTS.run(
                    &context.reader()?,
                    IncidentListing { request, limit: Some(limit), cursor },
                )?;
                out.show(&page, |page| {
                    let none = page.incidents.is_empty().then(|| "no incidents".into());
                    page.incidents
                        .iter()
                        .flat_map(describe_incident)
                        .chain(more_line(page.next))
                        .chain(none)
                        .collect()
                })
            }
            Some(Task::Prune { before, by }) => {
                let done = PRUNE_AUDIT.run(&context.caller(&by)?, Prune { before })?;
                out.show(&done, |done| vec![format!("pruned {} events", done.pruned)])
            }
            Some(Task::Acknowledge { id, event, by }) => {
                let admin = context.caller(&by)?;
                let done = ACKNOWLEDGE.run(&admin, Acknowledge { id, event })?;
                out.show(&done, |_| vec!["acknowledged".into()])
            }
        }
    }
}

fn follow(context: &Context, mut wanted: Auditing) -> Result<()> {
    const POLLED_EVERY: Duration = Duration::from_millis(500);
    let admin = context.caller(&WriterFlag::default())?;
    loop {
        // So that events which do not pass the filter are read only once.
        let latest = AUDIT.run(&admin, Auditing { limit: Some(1), ..Auditing::default() })?;
        let newest = latest.events.first().map_or(0, |event| event.seq);
        let events = AUDIT.run(&admin, wanted.clone())?.events;
        for event in events.iter().rev() {
            context.out.show(event, |event| vec![describe(event)])?;
        }
        wanted.after = Some(events.first().map_or(newest, |event| event.seq.max(newest)));
        wanted.limit = None;
        std::thread::sleep(POLLED_EVERY);
    }
}

fn describe_incident(incident: &Incident) -> Vec<String> {
    let request = incident.request.as_deref().unwrap_or("-");
    let broken = if incident.intact { "" } else { "  BROKEN LINK" };
    let mut lines =
        vec![format!("{}  {request}  {}{broken}", to_the_second(incident.at), incident.writer)];
    for Intervention { outcome, message, tool, call, rule, why, .. } in &incident.found {
        let parts = [
            call.as_ref().map(|call| format!("the call of {call}")),
            message.map(|message| format!("message {message}")),
            tool.as_ref().map(|tool| format!("from {tool}")),
            Some(format!("rule {rule}")),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        lines.push(format!("    {outcome:?}: {}. {why}", parts.join(", ")));
    }
    lines.extend((incident.unlisted > 0).then(|| format!("    and {} more", incident.unlisted)));
    lines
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
    let at = to_the_second(event.at);
    let id = event.id.as_deref().unwrap_or("-");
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
