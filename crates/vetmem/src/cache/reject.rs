//! Reporting a wrong hit.

use serde::Serialize;

use super::entry::Body;
use super::rejection::{Pair, PairDigest};
use super::{Cache, CacheQuery, GetStatus, Match};
use crate::store::{Cause, Event, Marks, Record};
use crate::{Error, Result, Role};

/// What came of reporting a wrong hit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rejected {
    /// The entry that no longer answers the question.
    pub id: String,
    /// Its question, unless that is another tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_query: Option<String>,
    /// Whether the entry itself was removed, because it was for exactly this question.
    pub invalidated: bool,
}

impl Cache {
    /// Reports that the hit for `request` is wrong, so that those two questions never match again,
    /// in any context. With a subject, that holds for the subject alone, unless an admin who is not
    /// pinned reports it. If there is no hit, this is [`Error::NotFound`].
    pub fn reject(&self, request: CacheQuery) -> Result<Rejected> {
        self.reject_hit(request, None)
    }

    /// As [`Cache::reject`], if the hit is still the entry `id`. If it is another, this is
    /// [`Error::Conflict`].
    pub fn reject_seen(&self, request: CacheQuery, id: &str) -> Result<Rejected> {
        self.reject_hit(request, Some(id))
    }

    /// Removes the entry `id` as wrong, so that no import brings it back.
    pub fn reject_entry(&self, id: &str) -> Result<Rejected> {
        self.actor.require(Role::Admin, "reject an entry")?;
        let record = self.with_id(id)?;
        self.bury(&record)?;
        Ok(Rejected {
            id: id.into(),
            matched_query: Some(record.body::<Body>()?.query),
            invalidated: true,
        })
    }

    fn reject_hit(&self, request: CacheQuery, seen: Option<&str>) -> Result<Rejected> {
        self.actor.require(Role::Writer, "reject a hit")?;
        let speaks_for_all =
            self.actor.role() == Role::Admin && self.actor.partitions(self.hasher()).is_none();
        let subject = self
            .actor
            .subject_of(self.hasher(), request.subject.as_deref().filter(|_| !speaks_for_all))?;
        let (found, served) = self.search(&request)?;
        let Some(served) = served.filter(|_| found.status == GetStatus::Hit) else {
            let why = "that question has no hit in that context, so there is nothing to reject";
            return Err(Error::NotFound(why.into()));
        };
        let id = found.id.unwrap_or_default();
        let header = &served.record.header;
        if seen.is_some_and(|seen| seen != id) {
            let why = "another entry answers that question now, so nothing was rejected";
            return Err(Error::Conflict(why.into()));
        }
        let is_own = header.tenant == self.tenant()
            && (speaks_for_all || subject.partitions.contains(&header.partition));
        let invalidated = is_own && found.matched == Some(Match::Exact);
        if invalidated {
            self.bury(&served.record)?;
        } else {
            let pair = PairDigest::of(&served.asked, &served.record.body::<Body>()?.query);
            let event = Event::new(&self.actor, "cache_rejected").with("entry", id.as_str());
            self.keep_rejection(&subject, Pair::Digest(pair), event)?;
        }
        Ok(Rejected { id, matched_query: found.matched_query, invalidated })
    }

    /// Removes an entry that is wrong, so that no import brings it back.
    fn bury(&self, entry: &Record) -> Result<()> {
        self.engine.store.write(self.tenant(), |txn| {
            let Some(row) = txn.record(self.tenant(), entry.header.revision)? else {
                return Ok(());
            };
            self.require_owner(&row, "remove another writer's answer")?;
            let marks = Marks { content: [entry.header.lookup.clone(), None], file: None };
            txn.bury(entry, marks, Cause::Forgotten, Event::new(&self.actor, "cache_invalidated"))
        })
    }
}
