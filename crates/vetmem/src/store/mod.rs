//! Encrypted records and their audit trail.
//!
//! A [`Session`] reads one snapshot. A [`Txn`] writes, and has no way to change a record without
//! adding an event to its tenant's hash chain. The event's number becomes the record's revision,
//! so the chain says exactly which rows should exist, and what has changed since any earlier
//! moment.
//!
//! A [`Record`] is a [`Header`] of readable columns, which hold names and keyed hashes, and
//! content that is encrypted under a key of its own (`seal`). Erasing a record destroys that key.
//! Queries are written once, against `backend`, which `sqlite` and `postgres` implement.

mod audit;
mod backend;
mod chain;
mod erasing;
mod event;
mod facts;
mod firings;
mod format_1;
mod format_2;
mod handle;
mod ids;
mod maintain;
mod meta;
mod page;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod removed;
mod repair;
mod replay;
mod rescreened;
mod result_size;
mod seal;
mod select;
mod session;
mod setup;
mod sql;
mod sqlite;
mod tombstone;
mod txn;
mod vector_copy;
mod verify;

pub use self::audit::{Activity, AuditEvent, AuditFilter, AuditPage};
pub(crate) use self::backend::{Neighbour, VectorSearch};
pub(crate) use self::chain::Head;
pub(crate) use self::event::Event;
pub(crate) use self::facts::{FileMark, Mirrored, Version};
pub use self::firings::Firing;
pub(crate) use self::format_1::{OldRecord, Upgrade, Upgraded};
pub(crate) use self::handle::Store;
pub(crate) use self::ids::{Kind, RecordId, Revision};
pub use self::page::Page;
pub(crate) use self::record::{Broken, Checked, Header, Record, Storable, Stored};
pub(crate) use self::removed::Removed;
pub use self::repair::Loss;
pub(crate) use self::rescreened::{Rescreened, Rewrite};
pub(crate) use self::result_size::ResultSize;
pub(crate) use self::select::{Expiry, Scope, Select};
pub(crate) use self::session::{Change, Footprint, ScopeCount, Session};
pub(crate) use self::setup::Opening;
pub(crate) use self::tombstone::{Cause, Marks, Suspect};
pub(crate) use self::txn::Txn;
pub use self::verify::{Problem, Verification};
