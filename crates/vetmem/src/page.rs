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
}

impl Default for Page {
    fn default() -> Self {
        Self::new(50, None)
    }
}

impl Page {
    /// Up to `limit` items from `cursor` on.
    pub fn new(limit: usize, cursor: Option<i64>) -> Self {
        Self { limit, cursor }
    }

    /// The position to read below, and how many rows to ask for: one more shows if there are more.
    pub(crate) fn bounds(self) -> Result<(i64, i64)> {
        if !(1..=MAX_LIMIT).contains(&self.limit) {
            return Err(Error::Invalid(format!("limit must be from 1 to {MAX_LIMIT}")));
        }
        Ok((self.cursor.unwrap_or(i64::MAX), self.limit as i64 + 1))
    }

    /// Drops the extra row, and gives the cursor of the next page if there is one.
    pub(crate) fn cut<T>(self, rows: &mut Vec<T>, position: impl Fn(&T) -> i64) -> Option<i64> {
        let has_more = rows.len() > self.limit;
        rows.truncate(self.limit);
        rows.last().filter(|_| has_more).map(position)
    }
}
