//! Moves a store to another embedding model.

use vetmem_guard::Screened;

use super::{Memory, Note, Withheld, passage};
use crate::store::{Event, Filter, Kind, Record, Txn};
use crate::{Actor, Result, Vetmem, cache};

const BATCH: usize = 32;

impl Vetmem {
    /// Embeds all notes and cache entries with the configured model, and makes that the store's.
    /// It is one transaction, so other writers wait. `progress` is told how many are done and
    /// how many there are. The result is the number embedded.
    pub fn reindex(&self, writer: &str, mut progress: impl FnMut(u64, u64)) -> Result<u64> {
        let model = self.0.embedding.embed(vec!["ready"])?.model;
        self.0.store.write_all(|txn| {
            txn.release_model()?;
            txn.claim_model(&model)?;
            let mut work = Vec::new();
            for tenant in txn.tenants()? {
                let mut revisions = Vec::new();
                for kind in Kind::EMBEDDED {
                    revisions.extend(txn.revisions(&tenant, Filter::kind(kind), usize::MAX)?);
                }
                revisions.sort_unstable();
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
        let mut records = Vec::new();
        for &revision in revisions {
            if let Some(row) = txn.at_revision(self.tenant(), revision)? {
                // Sealing a tampered row anew would make it genuine, so one stops everything.
                let record = row.map_err(|broken| Withheld::bad_seal(&broken.id))?;
                if record.kind == Kind::Query {
                    // Its text was never kept.
                    txn.remove(&Ok(record), Event::new(&self.actor, "query_dropped"))?;
                } else if record.kind != Kind::Quarantined || !record.sketch.is_empty() {
                    records.push((self.text_to_embed(&record)?, record));
                }
            }
        }
        let passages = records.iter().map(|(text, record)| match record.kind {
            Kind::Cache => cache::embedded_part(text),
            _ => passage::to_embed(text),
        });
        let embedded = self.engine.embedding.embed_each(&passages.collect::<Vec<_>>());
        for ((text, mut record), embedded) in records.into_iter().zip(embedded) {
            let (embedded, earlier) = (embedded?, record.revision);
            txn.check_model(&embedded.model)?;
            record.vectors = embedded.vectors;
            if record.kind == Kind::Cache {
                record.sketch =
                    self.hasher().sketch(&record, &record.body::<cache::Body>()?.values, &[]);
            } else {
                self.add_sketch(&mut record, &text);
            }
            txn.put(&mut record, Some(earlier), Event::new(&self.actor, "reindexed"))?;
        }
        Ok(())
    }

    /// The new model sees only what today's rules let through, redacted as they say.
    fn text_to_embed(&self, record: &Record) -> Result<String> {
        let scanner = &self.engine.scanner;
        let (guard, text) = match record.kind {
            Kind::Cache => (scanner.cache.queries(), record.body::<cache::Body>()?.query),
            _ => (&scanner.notes, Note::from_record(record)?.text),
        };
        if record.policy.starts_with(guard.fingerprint()) {
            return Ok(text);
        }
        let (_, screened) = guard.screen("/text", &text)?.into_parts();
        Ok(screened.map_or_else(|_| "withheld".into(), Screened::into_inner))
    }
}
