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

mod admin;
mod auth;
mod builder;
pub mod cache;
pub mod config;
mod crypto;
mod engine;
mod error;
#[doc(hidden)]
pub mod gateway;
mod handle;
mod index;
pub mod memory;
mod models;
#[doc(hidden)]
pub mod ops;
mod policy;
mod runtime;
mod store;

pub use admin::{ApiKey, Effect, Import, Imported, NewKey, Rescan, RuleEffect};
pub use auth::{Actor, NestedSubject, Role};
pub use builder::Builder;
pub use cache::{Cache, CacheQuery, NewEntry};
pub use config::Config;
pub use error::{Error, Result};
pub use gateway::{CallStatus, CheckCalls, CheckedCall, CheckedCalls, FlaggedBlock};
pub use handle::Vetmem;
pub use jiff::Timestamp;
pub use memory::{Ingest, Memory, NewChat, NewNote, Query};
pub use models::Embedder;
pub use policy::{Pseudonymized, Pseudonymizer, Scan, ScanAs, Scanner};
pub use runtime::json::{MAX_JSON_VALUES, count_json_values, parse_request};
pub use runtime::time::parse_time;
pub use store::{
    Activity, AuditEvent, AuditFilter, AuditPage, Firing, Loss, Page, Problem, Verification,
};
pub use vetmem_guard as guard;
pub use vetmem_guard::Trust;
