//! The response cache.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::caller::Caller;
use super::operation::Operation;
use super::requests::{Id, Nothing};
use crate::Role::{Admin, Reader, Writer};
use crate::cache::{CacheStats, EntryPage, Invalidation, Lookup, Put, Rejected};
use crate::{CacheQuery, Error, NewEntry, Result, Trust};

/// Screen an answer and cache it.
pub const CACHE_PUT: Operation<NewEntry, Put> =
    Operation::screened("cache_put", Writer, "Screen an answer and cache it", |caller, entry| {
        caller.cache().put(entry)
    });

/// Look up an answer.
pub const CACHE_GET: Operation<CacheQuery, Lookup> =
    Operation::screened("cache_get", Reader, "Look up an answer", |caller, query| {
        caller.cache().get(query)
    });

/// Look up an answer, and count nothing.
pub const CACHE_CHECK: Operation<CacheQuery, Lookup> = Operation::screened(
    "cache_check",
    Admin,
    "Look up an answer, and count nothing",
    |caller, query| caller.cache().check(query),
);

/// Remove an entry as wrong.
pub const CACHE_REJECT_ENTRY: Operation<Id, Rejected> =
    Operation::new("cache_reject_entry", Admin, "Remove an entry as wrong", |caller, Id { id }| {
        caller.cache().reject_entry(&id)
    });

/// Remove entries.
pub const CACHE_INVALIDATE: Operation<Invalidate, Invalidated> =
    Operation::new("cache_invalidate", Writer, "Remove entries", invalidate).selecting();

/// Report the hit for a question as wrong.
pub const CACHE_REJECT: Operation<WrongHit, Rejected> =
    Operation::new("cache_reject", Writer, "Report the hit for a question as wrong", reject);

/// List entries, newest first.
pub const CACHE_LIST: Operation<EntryListing, EntryPage> =
    Operation::new("cache_list", Admin, "List entries, newest first", list);

/// Count the tenant's entries, and what their hits saved.
pub const CACHE_STATS: Operation<Nothing, CacheStats> = Operation::new(
    "cache_stats",
    Reader,
    "Count the tenant's entries, and what their hits saved",
    |caller, _| caller.cache().stats(),
);

/// Exactly one of `id`, `query` and `all`, which needs an admin.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Invalidate {
    /// The entry with this id.
    pub id: Option<String>,
    /// The entries for exactly this question, in every context.
    pub query: Option<String>,
    /// All entries.
    #[serde(default)]
    pub all: bool,
    /// Only among this subject's entries.
    pub subject: Option<String>,
}

/// What came of an invalidation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Invalidated {
    /// How many entries were removed.
    pub invalidated: usize,
}

fn invalidate(caller: &Caller, request: Invalidate) -> Result<Invalidated> {
    let entries = match (request.id, request.query, request.all) {
        (Some(id), None, false) => Invalidation::Id(id),
        (None, Some(query), false) => Invalidation::Query(query),
        (None, None, true) => Invalidation::All,
        _ => return Err(Error::Invalid("give one of an id, `query` and `all`".into())),
    };
    let cache = caller.narrowed(request.subject.as_deref())?.cache();
    Ok(Invalidated { invalidated: cache.invalidate(&entries)? })
}

/// A lookup that was given the wrong answer.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct WrongHit {
    /// The question, as the lookup gave it.
    pub query: String,
    /// The lookup's subject.
    pub subject: Option<String>,
    /// Who asked.
    pub trust: Option<Trust>,
    /// The lookup's context.
    pub context: Option<Value>,
    /// The `id` of the hit. If another entry answers now, nothing is rejected, and the error is a
    /// conflict.
    pub id: Option<String>,
}

fn reject(caller: &Caller, hit: WrongHit) -> Result<Rejected> {
    let WrongHit { query, subject, trust, context, id } = hit;
    let lookup = CacheQuery { query, subject, trust, context };
    match id {
        Some(id) => caller.cache().reject_seen(lookup, &id),
        None => caller.cache().reject(lookup),
    }
}

/// Which entries to list.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EntryListing {
    /// Only this subject's entries.
    pub subject: Option<String>,
    /// The most to give: 50 by default.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1000)))]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
}

fn list(caller: &Caller, listing: EntryListing) -> Result<EntryPage> {
    let page = caller.page(listing.limit, listing.cursor);
    caller.narrowed(listing.subject.as_deref())?.cache().list(page)
}
