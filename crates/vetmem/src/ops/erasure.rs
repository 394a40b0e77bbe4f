//! Erasing notes and cache entries.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::operation::Operation;
use super::requests::{Id, Nothing};
use crate::Role::{Admin, Writer};
use crate::memory::{Forgotten, Preview, Selection};
use crate::runtime::time;
use crate::{Error, Result};

/// Erase a note.
pub const FORGET: Operation<Id, Forgotten> =
    Operation::new("forget", Writer, "Erase a note", |caller, Id { id }| {
        caller.memory().forget(&Selection::Id(id))
    });

/// Erase in bulk, or preview that.
pub const FORGET_MANY: Operation<Forget, Erasure> =
    Operation::new("forget_many", Admin, "Erase in bulk, or preview that", forget).selecting();

/// Erase what has expired.
pub const SWEEP: Operation<Nothing, Forgotten> =
    Operation::new("sweep", Admin, "Erase what has expired", |caller, _| caller.memory().sweep());

/// One of `id`, `key`, `source_ref`, `writer` and `all`, or a `subject`, or both.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// Everything that belongs to this subject. With another field, only that part of it.
    pub subject: Option<String>,
    /// The note with this id.
    pub id: Option<String>,
    /// The stored and quarantined notes with this key.
    pub key: Option<String>,
    /// Everything from this source.
    pub source_ref: Option<String>,
    /// Everything by this writer.
    pub writer: Option<String>,
    /// With `writer`, only what it wrote from this RFC 3339 time on.
    #[serde(default, deserialize_with = "time::deserialize")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub since: Option<Timestamp>,
    /// Everything that the tenant has.
    #[serde(default)]
    pub all: bool,
    /// Say what would be erased, and erase nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The token of a dry run. If its records have changed since, nothing is erased, and the error
    /// is a conflict.
    pub token: Option<String>,
}

impl Forget {
    fn selection(&self) -> Result<Selection> {
        let mut given = Vec::from_iter(self.id.clone().map(Selection::Id));
        given.extend(self.key.clone().map(Selection::Key));
        given.extend(self.source_ref.clone().map(Selection::SourceRef));
        given.extend(self.writer.clone().map(|writer| Selection::Writer(writer, self.since)));
        if self.all || (given.is_empty() && self.subject.is_some()) {
            given.push(Selection::All);
        }
        match given.pop() {
            Some(only) if given.is_empty() && (self.since.is_none() || self.writer.is_some()) => {
                Ok(only)
            }
            _ => Err(Error::Invalid(
                "give `subject`, or one of an id, `key`, `source_ref`, `writer` (with or without \
                 `since`) and `all`"
                    .into(),
            )),
        }
    }
}

/// What was erased, or would be.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Erasure {
    /// It was a dry run.
    Previewed(Preview),
    /// The records are gone.
    Done(Forgotten),
}

impl Erasure {
    /// The records, whether or not they were erased.
    pub fn records(&self) -> &Forgotten {
        match self {
            Self::Previewed(preview) => &preview.records,
            Self::Done(forgotten) => forgotten,
        }
    }
}

fn forget(caller: &Caller, request: Forget) -> Result<Erasure> {
    let selection = request.selection()?;
    let memory = caller.narrowed(request.subject.as_deref())?.memory();
    match request.token {
        _ if request.dry_run => memory.preview(&selection).map(Erasure::Previewed),
        Some(token) => memory.forget_previewed(&selection, &token).map(Erasure::Done),
        None => memory.forget(&selection).map(Erasure::Done),
    }
}
