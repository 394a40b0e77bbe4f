//! Notes with a time to live. Reads pass over what has expired, and a sweep erases it.

use super::body::{Body, sketch_of};
use super::{Forgotten, Memory};
use crate::runtime::time;
use crate::store::{Event, Expiry, Kind, Select, Stored};
use crate::{Result, Role};

/// How many records one transaction of a sweep erases, so that other writers wait little.
const SWEPT_AT_ONCE: usize = 256;

impl Memory {
    /// Erases the notes and cache entries that have expired, as [`Memory::forget`] erases.
    pub fn sweep(&self) -> Result<Forgotten> {
        self.actor.require(Role::Admin, "sweep")?;
        let now = time::now();
        let pinned = self.pinned();
        let expired = Select {
            within: pinned.as_ref(),
            expiry: Some(Expiry::ExpiredBy(now)),
            ..Select::default()
        };
        let revisions = self.engine.store.read()?.all_revisions(self.tenant(), expired)?;
        let mut swept = Forgotten::default();
        for batch in revisions.chunks(SWEPT_AT_ONCE) {
            swept.merge(self.erase(|txn, erasure| {
                for &revision in batch {
                    // Only a seal can say that a row has expired.
                    let Some(Ok(record)) = txn.record(self.tenant(), revision)? else { continue };
                    let kind = record.header.kind;
                    let action = if kind == Kind::Cache { "cache_expired" } else { "expired" };
                    erasure.remove(txn, kind, &Ok(record), Event::new(&self.actor, action))?;
                }
                Ok(())
            })?);
        }
        // These finish any erasure that was cut short.
        pinned.is_none().then(|| self.finish_erasure()).transpose()?;
        self.erase(|_, erasure| {
            erasure.touches_mirror = true;
            Ok(())
        })?;
        Ok(swept)
    }

    /// Starts a note's time to live again, and changes nothing that it says.
    #[doc(hidden)]
    pub fn renew(&self, id: &str) -> Result<()> {
        self.engine.store.write(self.tenant(), |txn| {
            let row = self.row(txn, id, &[Kind::Note])?;
            self.require_own_subject(&row, "renew")?;
            let mut record = row?;
            self.actor.require_owner(record.owners(), "renew another writer's note")?;
            let Some(ttl) = record.facts.ttl else { return Ok(()) };
            record.header.expires_at = Some(time::after(time::now(), ttl));
            let text = record.body::<Body>()?.text.unwrap_or_default();
            let sketch = sketch_of(self.hasher(), &record, &text);
            let earlier = record.revision();
            txn.put(&mut record, sketch, Some(earlier), Event::new(&self.actor, "renewed"))
        })
    }
}
