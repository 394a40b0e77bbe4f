use serde::Deserialize;

use crate::{Error, Result};

const MAX_LIMIT: usize = 1000;

/// Which part of a listing to give. Listings run from the newest to the oldest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Page {
    /// The most items to give, from 1 to 1,000.
    pub limit: usize,
    /// The `next` of the page before, or `None` for the first.
    pub cursor: Option<i64>,
    #[serde(skip)]
    is_whole: bool,
}

impl Default for Page {
    fn default() -> Self {
        Self::new(50, None)
    }
}

impl Page {
    /// Up to `limit` items from `cursor` on.
    pub fn new(limit: usize, cursor: Option<i64>) -> Self {
        Self { limit, cursor, is_whole: false }
    }

    /// The whole listing at one moment, however long it is.
    pub fn all() -> Self {
        Self { limit: usize::MAX, cursor: None, is_whole: true }
    }

    pub(crate) fn size(self) -> Result<usize> {
        if self.is_whole || (1..=MAX_LIMIT).contains(&self.limit) {
            return Ok(self.limit);
        }
        Err(Error::Invalid(format!("limit must be from 1 to {MAX_LIMIT}")))
    }
}
