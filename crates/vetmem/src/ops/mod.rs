//! The table of operations: all that a surface can ask of an open store.
//!
//! Each [`Operation`] has a name, the least role that may ask, and a typed request and reply. The
//! command line, HTTP, MCP and Python translate into a request and print the reply, so they cannot
//! differ. This module serves those surfaces, and is no part of the promised Rust API.
//!
//! ```no_run
//! use vetmem::ops::{self, Caller};
//! use vetmem::{Actor, Query, Vetmem};
//!
//! let caller = Caller::in_process(Vetmem::open("./memory")?, Actor::new("acme", "bot")?);
//! let recalled = ops::notes::RECALL.run(&caller, Query::new("Where does Dana sit?"))?;
//! # Ok::<(), vetmem::Error>(())
//! ```

pub mod audit;
pub mod cache;
mod caller;
mod decision;
pub mod erasure;
pub mod notes;
mod operation;
pub mod quarantine;
mod requests;
pub mod scanning;
pub mod transfer;

pub use self::caller::Caller;
pub use self::decision::{Decided, Decision};
pub use self::operation::{AnyOperation, JsonReply, Operation};
pub use self::requests::{Id, Nothing, OfSubject, Paging};

/// Every operation.
pub static ALL: &[&dyn AnyOperation] = &[
    &scanning::SCAN,
    &scanning::SCAN_MANY,
    &scanning::CHECK_CALLS,
    &scanning::TRY,
    &scanning::RESCAN,
    &notes::REMEMBER,
    &notes::RECALL,
    &notes::LIST_NOTES,
    &notes::GET_NOTE,
    &notes::HISTORY,
    &notes::RENEW,
    &notes::STATS,
    &notes::INSPECT,
    &notes::WHOAMI,
    &erasure::FORGET,
    &erasure::FORGET_MANY,
    &erasure::SWEEP,
    &transfer::EXPORT,
    &transfer::CACHE_EXPORT,
    &transfer::IMPORT,
    &transfer::REMEMBER_MANY,
    &cache::CACHE_PUT,
    &cache::CACHE_GET,
    &cache::CACHE_CHECK,
    &cache::CACHE_REJECT_ENTRY,
    &cache::CACHE_INVALIDATE,
    &cache::CACHE_REJECT,
    &cache::CACHE_LIST,
    &cache::CACHE_STATS,
    &quarantine::LIST_QUARANTINE,
    &quarantine::REVIEW,
    &quarantine::RELEASE,
    &quarantine::REJECT,
    &audit::AUDIT,
    &audit::INCIDENTS,
    &audit::PRUNE_AUDIT,
    &audit::ACKNOWLEDGE,
    &audit::ACTIVITY,
    &audit::FIRINGS,
];

/// The operation that has this name.
pub fn named(name: &str) -> Option<&'static dyn AnyOperation> {
    ALL.iter().copied().find(|operation| operation.name() == name)
}
