use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Number, Value, json};
use vetmem::cache::{CacheStats, Entry, EntryPage, GetStatus, Lookup, Match, PutStatus, Rejected};
use vetmem::ops::cache::{
    self, CACHE_CHECK, CACHE_GET, CACHE_INVALIDATE, CACHE_LIST, CACHE_PUT, CACHE_REJECT,
    CACHE_REJECT_ENTRY, CACHE_STATS, EntryListing,
};
use vetmem::ops::{Caller, Id, Nothing, Operation};
use vetmem::{CacheQuery, ScanAs, Vetmem};

use super::transfer::{Import, print_rows};
use crate::context::Context;
use crate::failure::Result;
use crate::flags::{PageFlags, TrustFlag, WriterFlag};
use crate::output::{describe_put, finding_lines, indented, preview};
use crate::rows::{Request, Rows, json_flag, number_flag};

#[derive(Subcommand)]
pub(crate) enum Cache {
    /// Screen an answer and cache it
    Put(PutArgs),
    /// Look up the answer to a question
    Get(Question),
    /// Look up a question as a reviewer: it counts as neither a hit nor a miss
    Check(Question),
    /// Remove the entry with this id, such as a reply's X-Vetmem-Entry, as wrong. `vetmem get` shows it
    RejectEntry {
        /// The entry's id
        id: String,
        #[command(flatten)]
        by: WriterFlag,
    },
    /// Remove entries
    Invalidate(Invalidate),
    /// Report that the hit for a question is wrong, so that those two never match again
    Reject(Question),
    /// List the entries, newest first
    List {
        /// Only this subject's
        #[arg(long)]
        subject: Option<String>,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Print the entries and the rejections as JSON Lines
    Export {
        /// Only this subject's
        #[arg(long)]
        subject: Option<String>,
    },
    /// Read what `cache export` wrote, through the controls
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Take in what was erased, too
        #[arg(long)]
        restore: bool,
        #[command(flatten)]
        by: WriterFlag,
    },
    /// Count the tenant's entries against its quota, and what their hits saved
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
    /// The tokens that the answer cost, which each hit saves
    #[arg(long, value_name = "TOKENS")]
    cost_tokens: Option<u64>,
    /// The seconds that it took
    #[arg(long, value_name = "SECONDS", value_parser = number_flag)]
    cost_s: Option<Number>,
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
            Self::Put(put) => {
                let flags = json!({
                    "response": put.response, "ttl_s": put.ttl_s, "shared": put.shared,
                    "source_type": put.source_type, "source_ref": put.source_ref,
                    "cost_tokens": put.cost_tokens, "cost_s": put.cost_s,
                });
                put.question.each(context, &context.open()?, flags, |caller, request| {
                    let put = CACHE_PUT.run(caller, request.parse()?)?;
                    out.refused_if(put.status != PutStatus::Stored);
                    out.show(&put, describe_put)
                })
            }
            Self::Get(question) => question.look_up(context, &CACHE_GET),
            Self::Check(question) => question.look_up(context, &CACHE_CHECK),
            Self::RejectEntry { id, by } => out.show(
                &CACHE_REJECT_ENTRY.run(&context.eraser(&by)?, Id { id })?,
                describe_rejection,
            ),
            Self::Invalidate(Invalidate { id, query, all, subject, by }) => {
                let request = cache::Invalidate { id, query, all, subject };
                let removed = CACHE_INVALIDATE.run(&context.eraser(&by)?, request)?;
                out.refused_if(removed.invalidated == 0 && !all);
                out.show(&removed, |removed| {
                    vec![format!("invalidated {} entries", removed.invalidated)]
                })
            }
            Self::Reject(question) => {
                question.each(context, &context.open_existing()?, json!({}), |caller, request| {
                    out.show(&CACHE_REJECT.run(caller, request.parse()?)?, describe_rejection)
                })
            }
            Self::List { subject, page } => {
                let listing =
                    EntryListing { subject, limit: Some(page.limit), cursor: page.cursor };
                let listed = CACHE_LIST.run(&context.reader()?, listing)?;
                out.refused_if(!listed.withheld.is_empty());
                out.show(&listed, describe_page)
            }
            Self::Export { subject } => {
                let actor = context.actor_for(subject.as_deref(), &WriterFlag::default())?;
                print_rows(context, context.open_existing()?.export_cache(&actor)?)
            }
            Self::Import { file, restore, by } => Import::of_file(file, restore, by).run(context),
            Self::Stats => {
                let caller = context.reader()?;
                out.show(&CACHE_STATS.run(&caller, Nothing {})?, describe_stats)
            }
        }
    }
}

impl Question {
    fn look_up(self, context: &Context, operation: &Operation<CacheQuery, Lookup>) -> Result<()> {
        self.each(context, &context.open_for_reading()?, json!({}), |caller, request| {
            let lookup = operation.run(caller, request.parse()?)?;
            context.out.refused_if(lookup.status != GetStatus::Hit);
            context.out.show(&lookup, describe_lookup)
        })
    }

    fn each(
        self,
        context: &Context,
        vetmem: &Vetmem,
        mut flags: Value,
        handle: impl Fn(&Caller, Request) -> Result<()>,
    ) -> Result<()> {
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
                handle(
                    &context.caller_for_row(vetmem, request.tenant.as_deref(), &self.by)?,
                    request,
                )
            },
        )
    }
}

fn describe_stats(stats: &CacheStats) -> Vec<String> {
    let CacheStats { entries, max_entries, shared, expired, bytes, max_bytes, totals, .. } = stats;
    let mut lines = vec![
        format!("entries  {entries} of {max_entries} ({shared} shared, {expired} expired)"),
        format!("bytes    {bytes} of {max_bytes}"),
        format!(
            "hits     {}, which saved {} tokens and {:.1} s",
            totals.hits, totals.saved_tokens, totals.saved_s
        ),
        format!("misses   {}", totals.misses),
    ];
    lines.extend(totals.reasons.iter().map(|(reason, count)| format!("{count:>12}  {reason}")));
    lines
}

fn describe_rejection(rejected: &Rejected) -> Vec<String> {
    let what = if rejected.invalidated { "invalidated" } else { "it will no longer match" };
    let question = rejected.matched_query.iter().flat_map(|query| indented(query));
    [format!("{what} {}", rejected.id)].into_iter().chain(question).collect()
}

fn describe_page(page: &EntryPage) -> Vec<String> {
    let withheld = page.withheld.iter().map(ToString::to_string);
    let more = page.next.map(|cursor| format!("more: --cursor {cursor}"));
    let lines: Vec<_> = page.entries.iter().map(entry_line).chain(withheld).chain(more).collect();
    if lines.is_empty() { vec!["no entries".into()] } else { lines }
}

fn describe_lookup(lookup: &Lookup) -> Vec<String> {
    let how =
        lookup.matched.map(|how| how.to_string()).or(lookup.reason.map(|why| why.to_string()));
    let similarity =
        lookup.similarity.map(|cosine| format!(", similarity {cosine:.3}")).unwrap_or_default();
    let scrubbed = if lookup.scrubbed { ", scrubbed" } else { "" };
    let mut lines =
        vec![format!("{} ({}{similarity}{scrubbed})", lookup.status, how.unwrap_or_default())];
    let matched = lookup.matched_query.as_ref().filter(|_| lookup.matched != Some(Match::Exact));
    lines.extend(matched.map(|query| format!("  matched: {}", preview(query))));
    lines.extend(finding_lines(&lookup.findings));
    match &lookup.response {
        Some(Value::String(text)) => lines.extend(indented(text)),
        other => lines.extend(other.iter().map(|json| format!("    {json}"))),
    }
    lines
}

pub(super) fn entry_line(entry: &Entry) -> String {
    let answer = entry.response.as_str().map_or_else(|| entry.response.to_string(), String::from);
    let about = entry.subject.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    format!("{}  {about}{} → {}", entry.id, preview(&entry.query), preview(&answer))
}
