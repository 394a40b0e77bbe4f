//! Reviewing the notes that were held back.

use super::operation::Operation;
use super::requests::{Id, Paging};
use crate::Role::Admin;
use crate::memory::{Forgotten, Note, NotePage, Review};

/// List the notes held for review.
pub const LIST_QUARANTINE: Operation<Paging, NotePage> = Operation::new(
    "list_quarantine",
    Admin,
    "List the notes held for review",
    |caller, Paging { limit, cursor }| caller.memory().quarantine(caller.page(limit, cursor)),
);

/// Get a held note with its neighbours.
pub const REVIEW: Operation<Id, Review> =
    Operation::new("review", Admin, "Get a held note with its neighbours", |caller, Id { id }| {
        caller.memory().review(&id)
    });

/// Move a held note into memory.
pub const RELEASE: Operation<Id, Note> =
    Operation::new("release", Admin, "Move a held note into memory", |caller, Id { id }| {
        caller.memory().release(&id)
    });

/// Erase a held note.
pub const REJECT: Operation<Id, Forgotten> =
    Operation::new("reject", Admin, "Erase a held note", |caller, Id { id }| {
        caller.memory().reject(&id)
    });
