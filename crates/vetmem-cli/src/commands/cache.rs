use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};
use vetmem::ScanAs;
use vetmem::cache::{GetStatus, Invalidation, Lookup, Put, PutStatus};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::{TrustFlag, WriterFlag};
use crate::output::{finding_lines, indented};
use crate::rows::{Request, Rows, json_flag};

#[derive(Subcommand)]
pub(crate) enum Cache {
    /// Screen an answer and cache it
    Put(PutArgs),
    /// Look up the answer to a question
    Get(Question),
    /// Remove entries
    Invalidate(Invalidate),
    /// Count the tenant's entries against its quota
    Stats,
}

#[derive(Args)]
pub(crate) struct Question {
    /// The question
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl")]
    query: Option<String>,
    /// Read rows from a file, or from standard input with -. Their fields win over the flags
    #[arg(long, value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// The person, agent or project that the answer is for [default: all of them]
    #[arg(long)]
    subject: Option<String>,
    /// All else that shapes the answer, as JSON: the model, system prompt, history and tools
    #[arg(long, value_name = "JSON", value_parser = json_flag)]
    context: Option<Value>,
    #[command(flatten)]
    trust: TrustFlag,
    #[command(flatten)]
    by: WriterFlag,
}

#[derive(Args)]
pub(crate) struct PutArgs {
    #[command(flatten)]
    question: Question,
    /// The answer, as text. A row may give any JSON
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl")]
    response: Option<String>,
    /// Seconds until it expires [default: cache.default_ttl_s]
    #[arg(long, value_name = "SECONDS", visible_alias = "ttl")]
    ttl_s: Option<f64>,
    /// Offer it to the tenants that may read shared entries
    #[arg(long)]
    shared: bool,
    /// The kind of source [default: model]
    #[arg(long)]
    source_type: Option<String>,
    /// The source itself
    #[arg(long)]
    source_ref: Option<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true))]
pub(crate) struct Invalidate {
    /// One entry's id
    #[arg(group = "which")]
    id: Option<String>,
    /// The entries for exactly this question, in every context
    #[arg(long, group = "which")]
    query: Option<String>,
    /// All of the tenant's entries
    #[arg(long, group = "which")]
    all: bool,
    /// Only among this subject's entries
    #[arg(long)]
    subject: Option<String>,
    #[command(flatten)]
    by: WriterFlag,
}

impl Cache {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let out = &context.out;
        match self {
            Self::Put(PutArgs { question, response, ttl_s, shared, source_type, source_ref }) => {
                let flags = json!({
                    "response": response, "ttl_s": ttl_s, "shared": shared,
                    "source_type": source_type, "source_ref": source_ref,
                });
                question.each(context, flags, |cache, request| {
                    let put = cache.put(request.parse()?)?;
                    out.refused_if(put.status != PutStatus::Stored);
                    out.show(&put, describe_put)
                })
            }
            Self::Get(question) => question.each(context, json!({}), |cache, request| {
                let lookup = cache.get(request.parse()?)?;
                out.refused_if(lookup.status != GetStatus::Hit);
                out.show(&lookup, describe_lookup)
            }),
            Self::Invalidate(Invalidate { id, query, subject, by, .. }) => {
                let which = id.map(Invalidation::Id).or(query.map(Invalidation::Query));
                let cache = context.open()?.cache(&context.actor_for(subject.as_deref(), &by)?);
                let removed = cache.invalidate(which.as_ref().unwrap_or(&Invalidation::All))?;
                out.refused_if(removed == 0 && which.is_some());
                out.show(&json!({ "invalidated": removed }), |_| {
                    vec![format!("invalidated {removed} entries")]
                })
            }
            Self::Stats => {
                let stats =
                    context.open()?.cache(&context.actor(None, &WriterFlag::default())?).stats()?;
                out.show(&stats, |it| {
                    vec![
                        format!(
                            "entries  {} of {} ({} shared, {} expired)",
                            it.entries, it.max_entries, it.shared, it.expired
                        ),
                        format!("bytes    {} of {}", it.bytes, it.max_bytes),
                    ]
                })
            }
        }
    }
}

impl Question {
    fn each(
        self,
        context: &Context,
        mut flags: Value,
        handle: impl Fn(vetmem::Cache, Request) -> Result<()>,
    ) -> Result<()> {
        let vetmem = context.open()?;
        flags["query"] = json!(self.query);
        flags["subject"] = json!(self.subject);
        flags["trust"] = json!(self.trust.level);
        flags["context"] = json!(self.context);
        // A context has no limit of its own, so a line may be as long as a note's.
        let limits = [ScanAs::Note, ScanAs::Query, ScanAs::Response]
            .map(|kind| vetmem.scanner().max_bytes(kind));
        Rows::new(flags, self.jsonl.as_deref(), limits.into_iter().sum())?.each(
            &context.out,
            |_, request| {
                handle(vetmem.cache(&context.actor(request.tenant.as_deref(), &self.by)?), request)
            },
        )
    }
}

pub(super) fn describe_put(put: &Put) -> Vec<String> {
    let detail = put.id.as_ref().or(put.refusal.as_ref().map(|refusal| &refusal.reason));
    let heading = format!("{} {}", put.status, detail.map_or("", String::as_str));
    [heading].into_iter().chain(finding_lines(&put.findings)).collect()
}

fn describe_lookup(lookup: &Lookup) -> Vec<String> {
    let how = lookup.matched.map(|it| it.to_string()).or(lookup.reason.map(|it| it.to_string()));
    let similarity =
        lookup.similarity.map(|it| format!(", similarity {it:.3}")).unwrap_or_default();
    let mut lines = vec![format!("{} ({}{similarity})", lookup.status, how.unwrap_or_default())];
    lines.extend(finding_lines(&lookup.findings));
    match &lookup.response {
        Some(Value::String(text)) => lines.extend(indented(text)),
        other => lines.extend(other.iter().map(|json| format!("    {json}"))),
    }
    lines
}
