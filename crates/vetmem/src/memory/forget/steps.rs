//! Erasing all of a large tenant, a little at a time.

use std::time::Duration;

use super::erasure::{Erasure, Forgotten};
use crate::Result;
use crate::memory::Memory;
use crate::store::{Event, Txn};

/// How many records one transaction removes.
pub(super) const STEP: usize = 200;
/// A writer in another process only asks for the lock now and then, and must find it free.
const REST: Duration = Duration::from_millis(30);

impl Memory {
    /// Says whether more is left.
    pub(super) fn take_step(&self, txn: &mut Txn, erasure: &mut Erasure) -> Result<bool> {
        txn.remove_hidden(self.tenant(), STEP, |txn, kind, revision| {
            let event = Event::new(&self.actor, "forgotten").with("by", "all");
            txn.record(self.tenant(), revision)?
                .map_or(Ok(()), |row| erasure.remove(txn, kind, &row, event))
        })
    }

    /// Removes whatever an erasure of the tenant has hidden.
    pub(crate) fn finish_erasure(&self) -> Result<Forgotten> {
        let mut erasure = Erasure::by(self);
        while self.engine.store.write(self.tenant(), |txn| self.take_step(txn, &mut erasure))? {
            std::thread::sleep(REST);
        }
        self.engine.store.erase_deleted()?;
        Ok(erasure.forgotten)
    }
}
