//! Every operation.

use std::sync::LazyLock;
use std::time::Duration;

use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vetmem::Role::{Admin, Reader, Writer};
use vetmem::cache::Invalidation;
use vetmem::memory::{Forgotten, NoteFilter, NotePage, Selection};
use vetmem::{Activity, Error, Page, Result, Role, ScanAs, Timestamp};

use crate::operation::{Caller, Operation};

pub(crate) static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let (get, post) = (|path| (Method::GET, path), |path| (Method::POST, path));
    vec![
        Operation::new(
            "scan",
            post("/v1/scan"),
            Reader,
            "Say what would become of a text",
            |caller, Scan { text, scan_as }| caller.vetmem.scanner().scan(&text, scan_as),
        )
        .with_verdict_in("action"),
        Operation::new(
            "remember",
            post("/v1/notes"),
            Writer,
            "Screen a note and store it",
            |caller, note| caller.memory().remember(note),
        )
        .with_verdict_in("status"),
        Operation::new(
            "recall",
            post("/v1/recall"),
            Reader,
            "Find notes by meaning and keyword",
            |caller, query| caller.memory().recall(query),
        )
        .with_verdict_in("status"),
        Operation::new(
            "list_notes",
            get("/v1/notes"),
            Reader,
            "List notes, newest first",
            list_notes,
        ),
        Operation::new(
            "get_note",
            get("/v1/notes/{id}"),
            Reader,
            "Get a note",
            |caller, Id { id }| caller.memory().get(&id),
        ),
        Operation::new(
            "forget",
            (Method::DELETE, "/v1/notes/{id}"),
            Writer,
            "Erase a note",
            |caller, Id { id }| caller.memory().forget(&Selection::Id(id)),
        ),
        Operation::new(
            "forget_many",
            post("/v1/forget"),
            Admin,
            "Erase in bulk, or preview that",
            forget_many,
        ),
        Operation::new(
            "stats",
            get("/v1/stats"),
            Reader,
            "Count the tenant's notes",
            |caller, Nothing {}| caller.memory().stats(),
        ),
        Operation::new(
            "cache_put",
            post("/v1/cache/put"),
            Writer,
            "Screen an answer and cache it",
            |caller, entry| caller.cache().put(entry),
        )
        .with_verdict_in("status"),
        Operation::new(
            "cache_get",
            post("/v1/cache/get"),
            Reader,
            "Look up an answer",
            |caller, query| caller.cache().get(query),
        )
        .with_verdict_in("status"),
        Operation::new(
            "cache_invalidate",
            post("/v1/cache/invalidate"),
            Writer,
            "Remove entries",
            invalidate,
        ),
        Operation::new(
            "cache_stats",
            get("/v1/cache/stats"),
            Reader,
            "Count the tenant's entries",
            |caller, Nothing {}| caller.cache().stats(),
        ),
        Operation::new(
            "list_quarantine",
            get("/v1/quarantine"),
            Admin,
            "List the notes held for review",
            |caller, Paging { limit, cursor }| caller.memory().quarantine(page(limit, cursor)),
        ),
        Operation::new(
            "review",
            get("/v1/quarantine/{id}"),
            Admin,
            "Get a held note with its neighbours",
            |caller, Id { id }| caller.memory().review(&id),
        ),
        Operation::new(
            "release",
            post("/v1/quarantine/{id}/release"),
            Admin,
            "Move a held note into memory",
            |caller, Id { id }| caller.memory().release(&id),
        ),
        Operation::new(
            "reject",
            post("/v1/quarantine/{id}/reject"),
            Admin,
            "Erase a held note",
            |caller, Id { id }| caller.memory().reject(&id),
        ),
        Operation::new(
            "audit",
            get("/v1/audit"),
            Admin,
            "Read the audit trail, newest first",
            |caller, Paging { limit, cursor }| {
                caller.vetmem.audit(&caller.actor, page(limit, cursor))
            },
        ),
        Operation::new(
            "activity",
            get("/v1/activity"),
            Admin,
            "Count decisions by the hour",
            activity,
        ),
        Operation::new(
            "whoami",
            get("/v1/whoami"),
            Reader,
            "Say whom the key stands for",
            |Caller { actor, .. }, Nothing {}| {
                Ok(Identity {
                    tenant: actor.tenant().into(),
                    writer: actor.writer().into(),
                    role: actor.role(),
                })
            },
        ),
    ]
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Id {
    /// The note's id.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scan {
    /// The text.
    text: String,
    #[serde(default, rename = "as")]
    scan_as: ScanAs,
}

#[derive(Serialize, JsonSchema)]
struct Identity {
    tenant: String,
    writer: String,
    role: Role,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Paging {
    /// The most to give: 50 by default.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<i64>,
}

fn page(limit: Option<usize>, cursor: Option<i64>) -> Page {
    Page::new(limit.unwrap_or(Page::default().limit), cursor)
}

/// Which notes to list. Every condition that is given must hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Listing {
    domain: Option<String>,
    writer: Option<String>,
    source_ref: Option<String>,
    key: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    cursor: Option<i64>,
}

fn list_notes(caller: &Caller, listing: Listing) -> Result<NotePage> {
    let mut filter = NoteFilter::default();
    (filter.domain, filter.writer) = (listing.domain, listing.writer);
    (filter.source_ref, filter.key) = (listing.source_ref, listing.key);
    caller.memory().list(&filter, page(listing.limit, listing.cursor))
}

/// Exactly one of `source_ref`, `writer` and `all`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ForgetMany {
    source_ref: Option<String>,
    writer: Option<String>,
    /// With `writer`, only what it wrote from this RFC 3339 time on.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    #[serde(default)]
    all: bool,
    /// Say what would be erased, and erase nothing.
    #[serde(default)]
    dry_run: bool,
}

fn forget_many(caller: &Caller, request: ForgetMany) -> Result<Forgotten> {
    let selection = match (request.source_ref, request.writer, request.since, request.all) {
        (Some(source_ref), None, None, false) => Selection::SourceRef(source_ref),
        (None, Some(writer), since, false) => Selection::Writer(writer, since),
        (None, None, None, true) => Selection::All,
        _ => {
            return Err(Error::Invalid(
                "give one of `source_ref`, `writer` (with or without `since`) and `all`".into(),
            ));
        }
    };
    if request.dry_run {
        caller.memory().preview_forget(&selection)
    } else {
        caller.memory().forget(&selection)
    }
}

/// Exactly one of `id`, `query` and `all`, which needs an admin.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Invalidate {
    id: Option<String>,
    query: Option<String>,
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
struct Invalidated {
    invalidated: usize,
}

fn invalidate(caller: &Caller, request: Invalidate) -> Result<Invalidated> {
    let which = match (request.id, request.query, request.all) {
        (Some(id), None, false) => Invalidation::Id(id),
        (None, Some(query), false) => Invalidation::Query(query),
        (None, None, true) => Invalidation::All,
        _ => return Err(Error::Invalid("give one of `id`, `query` and `all`".into())),
    };
    Ok(Invalidated { invalidated: caller.cache().invalidate(&which)? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Period {
    /// How far back to count: 48 by default.
    hours: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
struct Counts {
    counts: Vec<Activity>,
}

fn activity(caller: &Caller, period: Period) -> Result<Counts> {
    let since = Timestamp::now() - Duration::from_hours(period.hours.unwrap_or(48).into());
    Ok(Counts { counts: caller.vetmem.activity(&caller.actor, since)? })
}
