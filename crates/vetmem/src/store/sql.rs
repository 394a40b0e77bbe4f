//! Values on their way into a statement, and out of a row.
//!
//! Statements use `$1` placeholders. Every column is a 64-bit integer, text or bytes.

use std::borrow::Cow;

use jiff::Timestamp;

use super::ids::Revision;
use crate::crypto::{KeyedHash, Signer};

#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
    /// The operand of [`Dialect::is_among`](super::backend::Dialect::is_among).
    List(&'a [i64]),
}

/// A column's name, and what goes in it.
pub(super) type Column<'a> = (&'static str, Param<'a>);

impl<'a> Param<'a> {
    pub(super) fn int(number: impl Into<i64>) -> Self {
        Self::Int(Some(number.into()))
    }

    pub(super) fn text(text: &'a str) -> Self {
        Self::Text(Some(text))
    }

    pub(super) fn revision(revision: Revision) -> Self {
        Self::int(revision.0)
    }

    pub(super) fn time(time: impl Into<Option<Timestamp>>) -> Self {
        Self::Int(time.into().map(Timestamp::as_microsecond))
    }

    pub(super) fn hash(hash: Option<&'a KeyedHash>) -> Self {
        Self::Text(hash.map(KeyedHash::as_str))
    }
}

/// Adds `columns` to what `signer` covers. A null is told from a value by its length, which no
/// integer and no hash or id shares.
pub(super) fn sign(signer: Signer, columns: &[Column]) -> Signer {
    columns.iter().fold(signer, |signer, (_, value)| match *value {
        Param::Int(Some(number)) => signer.number(number),
        Param::Text(Some(text)) => signer.field(text),
        Param::Bytes(bytes) => signer.field(bytes),
        Param::List(numbers) => numbers.iter().copied().fold(signer, Signer::number),
        Param::Int(None) | Param::Text(None) => signer.field([0xff]),
    })
}

/// A null, or a value of the wrong type, reads as none or as empty. The row then fails its seal,
/// and not the whole query.
pub(super) trait Row {
    fn optional_int(&self, column: &str) -> Option<i64>;
    fn optional_text(&self, column: &str) -> Option<Cow<'_, str>>;
    fn bytes(&self, column: &str) -> &[u8];

    fn int(&self, column: &str) -> i64 {
        self.optional_int(column).unwrap_or_default()
    }

    fn text(&self, column: &str) -> String {
        self.optional_text(column).unwrap_or_default().into_owned()
    }

    fn revision(&self, column: &str) -> Revision {
        Revision(self.int(column))
    }

    fn time(&self, column: &str) -> Option<Timestamp> {
        let read = |number| Timestamp::from_microsecond(number).unwrap_or_default();
        self.optional_int(column).map(read)
    }

    fn hash(&self, column: &str) -> Option<KeyedHash> {
        self.optional_text(column).map(KeyedHash::from_hex)
    }

    fn flag(&self, column: &str) -> Option<bool> {
        match self.optional_int(column)? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        }
    }
}
