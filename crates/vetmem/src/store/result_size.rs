//! Keeps what one request reads within its actor's limit.

use super::record::Stored;
use crate::{Actor, Error, Result};

/// What is left of the limit.
pub(crate) struct ResultSize {
    limit: usize,
    used: usize,
}

impl ResultSize {
    pub(crate) fn of(actor: &Actor) -> Self {
        Self { limit: actor.max_result_bytes, used: 0 }
    }

    /// Counts a row, and says whether it fits. The first always does.
    pub(crate) fn fits(&mut self, row: &impl Stored) -> bool {
        let is_first = self.used == 0;
        self.used += row.weight();
        is_first || self.used <= self.limit
    }

    pub(crate) fn require(&mut self, row: &impl Stored, advice: &str) -> Result<()> {
        if self.fits(row) {
            return Ok(());
        }
        Err(Error::TooLarge(format!("the result would be over {} bytes; {advice}", self.limit)))
    }
}
