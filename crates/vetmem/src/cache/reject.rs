//! Wrong hits that were reported. Only the hash of the two questions is kept, in the tenant that
//! asked, so it outlives the entry.

use serde::Serialize;

use super::entry::Body;
use super::question::Question;
use super::{Cache, CacheQuery, GetStatus, Invalidation, Match, identity};
use crate::crypto::{KeyedHash, Partition};
use crate::store::{Event, Kind, Record, Select, Session};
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
    /// in any context. With a subject, that holds for the subject alone. If there is no hit, this
    /// is [`Error::NotFound`].
    pub fn reject(&self, request: CacheQuery) -> Result<Rejected> {
        self.reject_hit(request, None)
    }

    /// As [`Cache::reject`], if the hit is still the entry `id`. If it is another, this is
    /// [`Error::Conflict`].
    pub fn reject_seen(&self, request: CacheQuery, id: &str) -> Result<Rejected> {
        self.reject_hit(request, Some(id))
    }

    fn reject_hit(&self, request: CacheQuery, seen: Option<&str>) -> Result<Rejected> {
        self.actor.require(Role::Writer, "reject a hit")?;
        let partition = self.actor.subject_of(self.hasher(), request.subject.as_deref())?.partition;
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
        let is_own = header.tenant == self.tenant() && header.partition == partition;
        let invalidated = is_own && found.matched == Some(Match::Exact);
        if invalidated {
            self.invalidate(&Invalidation::Id(id.clone()))?;
        } else {
            let mut record = Record::new(&self.actor, Kind::Rejection, &())?;
            record.header.lookup = Some(self.pair(&served.asked, &served.record.body()?));
            record.header.partition = partition;
            let event = Event::new(&self.actor, "cache_rejected").with("entry", id.as_str());
            self.engine
                .store
                .write(self.tenant(), |txn| txn.put(&mut record, None, None, event))?;
        }
        Ok(Rejected { id, matched_query: found.matched_query, invalidated })
    }

    /// Whether `entry` was reported as wrong for the scrubbed question `asked`. A report whose seal
    /// is broken still counts.
    pub(super) fn is_rejected(
        &self,
        session: &mut Session,
        partition: &Partition,
        asked: &str,
        entry: &Record,
    ) -> Result<bool> {
        let pair = self.pair(asked, &entry.body()?);
        for partition in &partition.and_common() {
            let reports = Select {
                lookup: Some(&pair),
                partition: Some(partition),
                ..Select::kind(Kind::Rejection)
            };
            if !session.revisions(self.tenant(), reports, 1)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn pair(&self, asked: &str, cached: &Body) -> KeyedHash {
        identity::of_pair(
            self.hasher(),
            [&Question::essence(asked), &Question::essence(&cached.query)],
        )
    }
}
