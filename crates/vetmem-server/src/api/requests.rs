//! Requests and replies that only the server has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vetmem::guard::Verdict;
use vetmem::memory::{Forgotten, Preview, Withheld};
use vetmem::{Activity, Imported, Page, Role, Scan, Timestamp, Trust};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Id {
    /// The note's id.
    pub(super) id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrongHit {
    /// The question, as `/v1/cache/get` was given it.
    pub(super) query: String,
    /// Its subject.
    pub(super) subject: Option<String>,
    /// Who asked.
    pub(super) trust: Option<Trust>,
    /// Its context.
    pub(super) context: Option<Value>,
    /// The `id` of the hit. If another entry answers now, nothing is rejected, and this is a 409.
    pub(super) id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scans {
    /// Each is what `/v1/scan` takes.
    #[schemars(length(max = 1000))]
    pub(super) rows: Vec<Scan>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Verdicts {
    /// One for each row.
    pub(super) results: Vec<Verdict>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rescanning {
    /// If true, say what today's policy does to what is stored. If false, also redact it on disk.
    pub(super) dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Identity {
    pub(super) tenant: String,
    pub(super) writer: String,
    pub(super) role: Role,
    /// The highest trust that a request may state.
    pub(super) trust: Trust,
    /// Whether a recall may ask for the originals of pseudonyms.
    pub(super) reveal: bool,
    /// The subject that the key is pinned to, after redaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    /// The most to give: 50 by default.
    #[schemars(range(min = 1, max = 1000))]
    pub(super) limit: Option<usize>,
    /// The `next` of the page before.
    pub(super) cursor: Option<i64>,
}

impl Paging {
    pub(super) fn page(&self) -> Page {
        Page::new(self.limit.unwrap_or(Page::default().limit), self.cursor)
    }
}

/// Which notes to list. Every condition that is given must hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    pub(super) subject: Option<String>,
    pub(super) domain: Option<String>,
    pub(super) writer: Option<String>,
    pub(super) source_ref: Option<String>,
    pub(super) key: Option<String>,
    /// The `filter` of a recall, as JSON.
    pub(super) filter: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    pub(super) limit: Option<usize>,
    pub(super) cursor: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EntryListing {
    /// Only its entries.
    pub(super) subject: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    pub(super) limit: Option<usize>,
    pub(super) cursor: Option<i64>,
}

/// One of `source_ref`, `writer` and `all`, or a `subject`, or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgetMany {
    /// Everything that belongs to it. With another field, only that part of it.
    pub(super) subject: Option<String>,
    pub(super) source_ref: Option<String>,
    pub(super) writer: Option<String>,
    /// With `writer`, only what it wrote from this RFC 3339 time on.
    #[schemars(with = "Option<String>")]
    pub(super) since: Option<Timestamp>,
    #[serde(default)]
    pub(super) all: bool,
    /// Say what would be erased, and erase nothing.
    #[serde(default)]
    pub(super) dry_run: bool,
    /// That of a dry run. If its records have changed since, nothing is erased, and this is a 409.
    pub(super) token: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Erasure {
    Previewed(Preview),
    Done(Forgotten),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Export {
    /// All that is kept about it, cache entries included. Each row then names its `kind`.
    pub(super) subject: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Exported {
    pub(super) rows: Vec<Value>,
    /// Records whose seal is broken.
    pub(super) withheld: Vec<Withheld>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rows {
    /// Those of an export, in its order. They go to the key's tenant.
    #[schemars(length(max = 1000))]
    pub(super) rows: Vec<Map<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Outcomes {
    /// One for each row.
    pub(super) results: Vec<Outcome>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Outcome {
    Decided(Imported),
    /// `{"error": {"code", "message"}}`.
    Failed(Value),
}

/// Exactly one of `id`, `query` and `all`, which needs an admin.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Invalidate {
    pub(super) id: Option<String>,
    pub(super) query: Option<String>,
    #[serde(default)]
    pub(super) all: bool,
    /// Only among its entries.
    pub(super) subject: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Invalidated {
    pub(super) invalidated: usize,
}

/// Which events to give. Every condition that is given must hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Auditing {
    /// Such as `stored` or `blocked`.
    pub(super) action: Option<String>,
    pub(super) writer: Option<String>,
    /// A rule or an anomaly signal that the event lists.
    pub(super) rule: Option<String>,
    /// The `X-Request-Id` of a reply.
    pub(super) request: Option<String>,
    /// From this RFC 3339 time or date on.
    pub(super) since: Option<String>,
    /// Before this one.
    pub(super) until: Option<String>,
    /// With a higher `seq` than this, to follow the trail.
    pub(super) after: Option<i64>,
    #[schemars(range(min = 1, max = 1000))]
    pub(super) limit: Option<usize>,
    pub(super) cursor: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Period {
    /// How far back to count: 48 by default.
    pub(super) hours: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Counts {
    pub(super) counts: Vec<Activity>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prune {
    /// Events from this RFC 3339 time or date on are kept.
    pub(super) before: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Pruned {
    pub(super) pruned: u64,
}

/// Exactly one of `id` and `event`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Acknowledge {
    /// That of a `missing` record.
    pub(super) id: Option<String>,
    /// The number of the event at a `broken_chain`.
    pub(super) event: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Acknowledged {
    pub(super) acknowledged: bool,
}
