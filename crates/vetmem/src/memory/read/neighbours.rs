//! What stands near a record: notes and recent queries by meaning, and the note with its key.

use vetmem_guard::anomaly::Signal;

use crate::Result;
use crate::crypto::{Partition, Partitions};
use crate::index::{Candidate, DEPTH_FOR_A_WRITE, Search, USUAL_DEPTH, sketch};
use crate::memory::Memory;
use crate::models::{Embedded, Vectors};
use crate::runtime::time;
use crate::store::{Checked, Event, Kind, Record, Select, Session};

/// How many of a tenant's latest queries are kept, as vectors.
const RECENT_QUERIES: usize = 256;

impl Memory {
    pub(crate) fn neighbours(
        &self,
        session: &mut Session,
        kind: Kind,
        partitions: &[Partition],
        vectors: &Vectors,
    ) -> Result<Vec<Candidate>> {
        let search = Search {
            live_at: Some(time::now()),
            depth: if session.searches_vectors() { USUAL_DEPTH } else { DEPTH_FOR_A_WRITE },
            ..Search::new(kind, partitions, vectors)
        };
        let mut near = self.engine.indexes.search(session, self.hasher(), &search)?.candidates;
        near.retain(|candidate| candidate.is_measured);
        Ok(near)
    }

    /// The stored note of `subject` that has `record`'s key, if the actor may replace it.
    pub(crate) fn predecessor(
        &self,
        session: &mut Session,
        record: &Record,
        subject: &Partitions,
    ) -> Result<Option<Checked>> {
        let Some(lookup) = &record.header.lookup else { return Ok(None) };
        let same_key =
            Select { lookup: Some(lookup), within: Some(subject), ..Select::kind(Kind::Note) };
        let Some(row) = session.find(self.tenant(), same_key)? else { return Ok(None) };
        if !row.as_ref().is_ok_and(|earlier| earlier.header.has_expired(time::now())) {
            self.actor.require_owner(
                row.iter().flat_map(Record::owners),
                "replace another writer's note",
            )?;
        }
        Ok(Some(row))
    }

    /// Keeps a query's vector, if the query-echo signal is in use.
    pub(super) fn note_query(&self, partition: &Partition, query: &Embedded) -> Result<()> {
        if !self.defense().uses(Signal::QueryEcho) {
            return Ok(());
        }
        let mut record = Record::new(&self.actor, Kind::Query, &())?;
        record.header.partition = partition.clone();
        record.vectors = query.vectors.clone();
        let sketch = sketch::encode(self.hasher(), &record, "", &[]);
        self.engine.store.write(self.tenant(), |txn| {
            txn.claim_model(&query.model)?;
            let kept = txn.revisions(self.tenant(), Select::kind(Kind::Query), RECENT_QUERIES)?;
            let oldest = kept.get(RECENT_QUERIES - 1).copied();
            txn.put(&mut record, sketch, oldest, Event::new(&self.actor, "query_noted"))
        })
    }
}
