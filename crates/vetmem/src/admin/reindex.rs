//! Moves a store to another embedding model.

use vetmem_guard::Guard;

use crate::memory::passage;
use crate::store::{Event, Kind, Record, Revision, Select, Stored, Txn};
use crate::{Actor, Result, ScanAs, Vetmem, cache, memory};

const BATCH: usize = 32;

/// A record, and the text that stands for it in search.
struct Indexed {
    record: Record,
    text: String,
}

impl Vetmem {
    /// Embeds all notes and cache entries with the configured model, and makes that the store's.
    /// It is one transaction, so other writers wait. `progress` is told how many are done and
    /// how many there are. The result is the number embedded.
    pub fn reindex(&self, writer: &str, mut progress: impl FnMut(u64, u64)) -> Result<u64> {
        self.engine.embedding.start_afresh();
        let model = self.engine.embedding.embed("", vec!["ready"])?.model;
        self.engine.store.write_all(|txn| {
            txn.release_model()?;
            txn.claim_model(&model)?;
            let mut work = Vec::new();
            for tenant in txn.tenants()? {
                txn.delete_stray_sketches(&tenant)?;
                let mut revisions = Vec::new();
                for kind in Kind::CONTENT {
                    revisions.extend(txn.all_revisions(&tenant, Select::kind(kind))?);
                }
                revisions.sort_unstable();
                work.push((Actor::new(&tenant, writer)?, revisions));
            }
            let total = work.iter().map(|(_, revisions)| revisions.len() as u64).sum();
            let mut done = 0;
            for (actor, revisions) in work {
                for batch in revisions.chunks(BATCH) {
                    let records = self.read_for_reindex(txn, &actor, batch)?;
                    self.embed_again(txn, &actor, records)?;
                    done += batch.len() as u64;
                    progress(done, total);
                }
            }
            Ok(done)
        })
    }

    fn read_for_reindex(
        &self,
        txn: &mut Txn,
        actor: &Actor,
        revisions: &[Revision],
    ) -> Result<Vec<Indexed>> {
        let [queries, notes] =
            [ScanAs::Query, ScanAs::Note].map(|scan_as| self.engine.guard(actor.tenant(), scan_as));
        let mut records = Vec::new();
        for &revision in revisions {
            let Some(row) = txn.record(actor.tenant(), revision)? else { continue };
            // Sealing a tampered row anew would make it genuine, so one stops everything.
            let record = row?;
            let (guard, text) = match record.header.kind {
                Kind::Cache => (&queries, Some(record.body::<cache::Body>()?.query)),
                Kind::Note | Kind::Quarantined => (&notes, record.body::<memory::Body>()?.text),
                Kind::Query | Kind::Key | Kind::Rejection | Kind::Tombstone => {
                    // A query's text was never kept.
                    txn.remove(&record, Event::new(actor, "query_dropped"))?;
                    continue;
                }
            };
            if let Some(text) = text {
                records.push(Indexed { text: for_the_model(guard, &record, text)?, record });
            }
        }
        Ok(records)
    }

    fn embed_again(&self, txn: &mut Txn, actor: &Actor, records: Vec<Indexed>) -> Result<()> {
        let hasher = self.engine.hasher(actor.tenant());
        let passages = records.iter().map(|Indexed { record, text }| match record.header.kind {
            Kind::Cache => cache::embedded_part(text),
            _ => passage::to_embed(text),
        });
        let embedded =
            self.engine.embedding.embed_each(actor.tenant(), &passages.collect::<Vec<_>>());
        for (Indexed { mut record, text }, embedded) in records.into_iter().zip(embedded) {
            let embedded = embedded?;
            let earlier = record.revision();
            txn.check_model(&embedded.model)?;
            record.vectors = embedded.vectors;
            let sketch = match record.header.kind {
                Kind::Cache => cache::sketch_of(hasher, &record)?,
                _ => memory::sketch_of(hasher, &record, &text),
            };
            txn.put(&mut record, sketch, Some(earlier), Event::new(actor, "reindexed"))?;
        }
        Ok(())
    }
}

/// The new model sees no personal data that today's rules would take out. A record that they
/// withhold is still indexed by what it says, so that it is found if they change again.
fn for_the_model(guard: &Guard, record: &Record, text: String) -> Result<String> {
    let policy = record.facts.policy.as_deref().unwrap_or_default();
    if policy.starts_with(guard.fingerprint()) { Ok(text) } else { Ok(guard.mask(&text)?) }
}
