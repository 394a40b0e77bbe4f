//! Moves a store to another embedding model.

use super::browse::as_kept;
use super::{Memory, passage};
use crate::store::{Event, Filter, Kind, Txn};
use crate::{Actor, Result, Vetmem};

const BATCH: usize = 32;

impl Vetmem {
    /// Embeds every tenant's notes again with the configured model, and makes that the store's.
    /// It is one transaction, so other writers wait. `progress` is told how many are done and
    /// how many there are. The result is the number embedded.
    pub fn reindex(&self, writer: &str, mut progress: impl FnMut(u64, u64)) -> Result<u64> {
        let model = self.0.embedding.embed(vec!["ready"])?.model;
        self.0.store.write_all(|txn| {
            txn.release_model()?;
            txn.claim_model(&model)?;
            let mut work = Vec::new();
            for tenant in txn.tenants()? {
                let mut revisions = txn.revisions(&tenant, Filter::kind(Kind::Note), usize::MAX)?;
                revisions.reverse();
                work.push((self.memory(&Actor::new(&tenant, writer)?), revisions));
            }
            let total = work.iter().map(|(_, revisions)| revisions.len() as u64).sum();
            let mut done = 0;
            for (memory, revisions) in work {
                for batch in revisions.chunks(BATCH) {
                    memory.reindex(txn, batch)?;
                    done += batch.len() as u64;
                    progress(done, total);
                }
            }
            Ok(done)
        })
    }
}

impl Memory {
    fn reindex(&self, txn: &mut Txn, revisions: &[i64]) -> Result<()> {
        let mut notes = Vec::new();
        for &revision in revisions {
            if let Some(row) = txn.at_revision(self.tenant(), revision)? {
                // Sealing a tampered row anew would make it genuine, so one stops everything.
                let kept = as_kept(&row)??;
                // The new model sees a note as redacted today, if it can be served at all.
                let text = self.present(&row)?.map_or(kept.text, |note| note.text);
                notes.extend(row.ok().map(|record| (record, text)));
            }
        }
        let passages: Vec<_> = notes.iter().map(|(_, text)| passage::to_embed(text)).collect();
        let embedded = self.engine.embedding.embed_each(&passages);
        for ((mut record, text), embedded) in notes.into_iter().zip(embedded) {
            let (embedded, earlier) = (embedded?, record.revision);
            txn.check_model(&embedded.model)?;
            record.vectors = embedded.vectors;
            self.add_sketch(&mut record, &text);
            txn.put(&mut record, Some(earlier), Event::new(&self.actor, "reindexed"))?;
        }
        Ok(())
    }
}
