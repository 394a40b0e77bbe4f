//! Reviewing the notes that were held back.

use serde::Deserialize;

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
pub const RELEASE: Operation<Release, Note> = Operation::new(
    "release",
    Admin,
    "Move a held note into memory",
    |caller, Release { id, token }| match token {
        Some(token) => caller.memory().release_reviewed(&id, &token),
        None => caller.memory().release(&id),
    },
);

/// Erase a held note.
pub const REJECT: Operation<Id, Forgotten> =
    Operation::new("reject", Admin, "Erase a held note", |caller, Id { id }| {
        caller.memory().reject(&id)
    });

/// Which note to release.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The note's id.
    pub id: String,
    /// The token of its review. If the note, or the one that it would replace, has changed since,
    /// nothing is released, and the error is a conflict.
    pub token: Option<String>,
}
