//! Every operation. `requests` has the types that the library has none for, and `handlers` what
//! is more than one call, and `review` what the console adds.

mod handlers;
mod requests;
mod review;

use std::sync::LazyLock;

use axum::http::Method;
use vetmem::Role::{Admin, Reader, Writer};
use vetmem::memory::Selection;

use self::handlers::{
    acknowledge, activity, audit, export, export_cache, forget_many, import, invalidate,
    list_entries, list_notes, prune_audit, reject_hit, rescan, scan, scan_many, whoami,
};
use self::requests::{Id, Nothing, Paging};
use crate::operation::Operation;

pub(crate) static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let get = |path| (Method::GET, path);
    let post = |path| (Method::POST, path);
    vec![
        Operation::screened(
            "scan",
            post("/v1/scan"),
            Reader,
            "Say what would become of a text",
            scan,
        ),
        Operation::new(
            "scan_many",
            post("/v1/scan/batch"),
            Reader,
            "Say what would become of each of several texts",
            scan_many,
        ),
        Operation::screened(
            "remember",
            post("/v1/notes"),
            Writer,
            "Screen a note and store it",
            |caller, note| caller.memory().remember(note),
        ),
        Operation::screened(
            "recall",
            post("/v1/recall"),
            Reader,
            "Find notes by meaning and keyword",
            |caller, query| caller.memory().recall(query),
        ),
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
            "history",
            get("/v1/notes/{id}/history"),
            Reader,
            "List a note with those that it supersedes or that supersede it",
            |caller, Id { id }| caller.memory().history(&id),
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
            "sweep",
            post("/v1/sweep"),
            Admin,
            "Erase what has expired",
            |caller, Nothing {}| caller.memory().sweep(),
        ),
        Operation::new(
            "rescan",
            post("/v1/rescan"),
            Admin,
            "Put what is stored through today's policy",
            rescan,
        ),
        Operation::new(
            "export",
            post("/v1/export"),
            Admin,
            "Give the tenant's notes, or all that is kept about a subject",
            export,
        ),
        Operation::new(
            "import",
            post("/v1/import"),
            Admin,
            "Put exported rows through the controls",
            import,
        ),
        Operation::new(
            "stats",
            get("/v1/stats"),
            Reader,
            "Count the tenant's notes",
            |caller, Nothing {}| caller.memory().stats(),
        ),
        Operation::screened(
            "cache_put",
            post("/v1/cache/put"),
            Writer,
            "Screen an answer and cache it",
            |caller, entry| caller.cache().put(entry),
        ),
        Operation::screened(
            "cache_get",
            post("/v1/cache/get"),
            Reader,
            "Look up an answer",
            |caller, query| caller.cache().get(query),
        ),
        Operation::new(
            "cache_invalidate",
            post("/v1/cache/invalidate"),
            Writer,
            "Remove entries",
            invalidate,
        ),
        Operation::new(
            "cache_reject",
            post("/v1/cache/reject"),
            Writer,
            "Report the hit for a question as wrong",
            reject_hit,
        ),
        Operation::new(
            "cache_list",
            get("/v1/cache/entries"),
            Admin,
            "List entries, newest first",
            list_entries,
        ),
        Operation::new(
            "cache_export",
            post("/v1/cache/export"),
            Admin,
            "Give the entries as rows that /v1/import takes",
            export_cache,
        ),
        Operation::new(
            "cache_stats",
            get("/v1/cache/stats"),
            Reader,
            "Count the tenant's entries, and what their hits saved",
            |caller, Nothing {}| caller.cache().stats(),
        ),
        Operation::new(
            "list_quarantine",
            get("/v1/quarantine"),
            Admin,
            "List the notes held for review",
            |caller, paging: Paging| caller.memory().quarantine(paging.page()),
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
            audit,
        ),
        Operation::new(
            "prune_audit",
            post("/v1/audit/prune"),
            Admin,
            "Remove the older audit events",
            prune_audit,
        ),
        Operation::new(
            "acknowledge",
            post("/v1/audit/acknowledge"),
            Admin,
            "Accept a loss that verification reports",
            acknowledge,
        ),
        Operation::new(
            "activity",
            get("/v1/activity"),
            Admin,
            "Count decisions by the hour",
            activity,
        ),
        Operation::new(
            "firings",
            get("/v1/firings"),
            Admin,
            "Count the rules that fired, by writer and hour",
            review::firings,
        ),
        Operation::new(
            "inspect",
            get("/v1/records/{id}"),
            Admin,
            "Get a note or a cache entry as it is kept",
            review::inspect,
        ),
        Operation::new(
            "try",
            post("/v1/try"),
            Admin,
            "Try a text and its metadata against the policy, with no audit event",
            review::try_out,
        ),
        Operation::new("whoami", get("/v1/whoami"), Reader, "Say whom the key stands for", whoami),
    ]
});
