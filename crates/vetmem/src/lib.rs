//! Long-term memory and a response cache for LLM agents, which vet everything going in and coming out.
//!
//! ```no_run
//! use vetmem::{Actor, NewNote, Query, Vetmem};
//!
//! let vetmem = Vetmem::open("./memory")?;
//! let memory = vetmem.memory(&Actor::new("acme", "support-bot")?);
//!
//! memory.remember(NewNote::new("Dana prefers aisle seats."))?.into_result()?;
//! for hit in memory.recall(Query::new("Where does Dana like to sit?"))?.results {
//!     println!("{:.2} {}", hit.score, hit.note.text);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Vetmem`] is one open store with its policy and models. Work is done through a [`Memory`]
//! or a [`Cache`], which bind an [`Actor`]: a tenant, a writer and a role. A refusal is a result
//! with findings; an [`Error`] means that vetmem could not decide, and then nothing was stored.
//!
//! Inside, text passes the [`guard`], is embedded, and goes to the store as an encrypted record,
//! in one transaction with its audit event. Each process searches an in-memory index, which
//! follows the audit trail and so sees every other process's writes.

mod access;
mod actor;
mod budget;
mod builder;
pub mod cache;
#[doc(hidden)]
pub mod chat;
pub mod config;
mod cores;
mod embed;
mod engine;
mod error;
mod files;
mod handle;
mod hasher;
mod index;
mod keyring;
pub mod memory;
mod names;
mod namespace;
mod page;
mod pseudonymizer;
mod recent_verdicts;
mod reindex;
mod request;
mod rescan;
mod rescreened;
mod result_size;
mod scanner;
mod spool;
mod store;
mod subject;
mod time;
mod transfer;
mod turns;
mod upgrade;

pub use access::{ApiKey, NewKey};
pub use actor::{Actor, Role};
pub use builder::Builder;
pub use cache::{Cache, CacheQuery, NewEntry};
pub use config::Config;
pub use embed::Embedder;
pub use error::{Error, Result};
pub use handle::Vetmem;
pub use jiff::Timestamp;
pub use memory::{Ingest, Memory, NewNote, Query};
pub use page::Page;
pub use pseudonymizer::{Pseudonymized, Pseudonymizer};
pub use request::{MAX_JSON_VALUES, count_json_values, parse_request};
pub use rescan::{Effect, Rescan, RuleEffect};
pub use scanner::{Scan, ScanAs, Scanner};
pub use store::{
    Activity, AuditEvent, AuditFilter, AuditPage, Firing, Loss, Problem, Verification,
};
pub use time::parse_time;
pub use transfer::{Import, Imported};
pub use vetmem_guard as guard;
pub use vetmem_guard::Trust;
