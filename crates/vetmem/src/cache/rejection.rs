//! Wrong hits that were reported. Only a hash of the two questions is kept, in the tenant that
//! asked, so it outlives the entry.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use vetmem_guard::{Findings, Screened};

use super::entry::Body;
use super::question::Question;
use super::{Cache, Put, PutStatus, identity};
use crate::auth::Subject;
use crate::crypto::{Hasher, KeyedHash, Partitions};
use crate::memory::Refusal;
use crate::store::{Event, Kind, Record, RecordId, Select, Session, Storable, Stored};
use crate::{Error, Result, Role};

/// Stands for two questions in any store. It is not keyed, so it is kept only encrypted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PairDigest(#[serde(with = "hex")] [u8; 32]);

impl PairDigest {
    pub(super) fn of(asked: &str, cached: &str) -> Self {
        Self::of_essences([&Question::essence(asked), &Question::essence(cached)])
    }

    fn of_essences(mut pair: [&str; 2]) -> Self {
        pair.sort_unstable();
        Self(Sha256::digest(json!(pair).to_string()).into())
    }

    fn keyed(&self, hasher: Hasher) -> KeyedHash {
        hasher.signer("pair digest").field(self.0).hash()
    }
}

pub(super) enum Pair {
    Digest(PairDigest),
    /// Format 2 kept only this, which matches in its own store alone.
    Keyed(KeyedHash),
}

/// A rejection's record. In format 2 it was null.
#[derive(Serialize, Deserialize)]
struct Report<Text = String> {
    pair: Option<PairDigest>,
    subject: Option<Text>,
}

impl Storable for Report<Screened> {}

/// A rejection, as a row of the cache's export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportedRejection {
    tenant: Option<String>,
    subject: Option<String>,
    created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pair_digest: Option<PairDigest>,
    /// In place of the digest, for a rejection from format 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pair_alias: Option<String>,
    #[serde(skip)]
    pub(crate) restore: bool,
}

impl Cache {
    /// Keeps a pair from matching for `subject`, and gives the id of the record that says so.
    pub(super) fn keep_rejection(
        &self,
        subject: &Subject,
        pair: Pair,
        event: Event,
    ) -> Result<RecordId> {
        let (lookup, pair) = match pair {
            Pair::Digest(digest) => (digest.keyed(self.hasher()), Some(digest)),
            Pair::Keyed(hash) => (hash, None),
        };
        // A subject that the controls refuse is left out, and is then known only by its hash.
        let shown =
            subject.name.map(|name| self.scanner().cache.queries().screen_label("/subject", name));
        let shown = shown.transpose()?.and_then(|verdict| verdict.into_parts().1.ok());
        let mut record =
            Record::new(&self.actor, Kind::Rejection, &Report { pair, subject: shown })?;
        record.header.partition = subject.partitions.own.clone();
        record.header.lookup = Some(lookup.clone());
        self.engine.store.write(self.tenant(), |txn| {
            let same = Select {
                lookup: Some(&lookup),
                within: Some(&subject.partitions),
                ..Select::kind(Kind::Rejection)
            };
            match txn.find(self.tenant(), same)? {
                Some(earlier) => Ok(earlier.id().clone()),
                None => txn.put(&mut record, None, None, event).map(|()| record.id().clone()),
            }
        })
    }

    /// Whether `entry` was reported as wrong for the scrubbed question `asked`. A report whose seal
    /// is broken still counts.
    pub(super) fn is_rejected(
        &self,
        session: &mut Session,
        subject: &Partitions,
        asked: &str,
        entry: &Record,
    ) -> Result<bool> {
        let cached = entry.body::<Body>()?.query;
        let essences: [&str; 2] = [&Question::essence(asked), &Question::essence(&cached)];
        let of_format_2 = identity::of_pair(self.hasher(), essences);
        let pairs = [PairDigest::of_essences(essences).keyed(self.hasher()), of_format_2];
        for partition in &subject.and_common() {
            for pair in &pairs {
                let reports = Select {
                    lookup: Some(pair),
                    partition: Some(partition),
                    ..Select::kind(Kind::Rejection)
                };
                if !session.revisions(self.tenant(), reports, 1)?.is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Visits each rejection of the tenant or the actor's subject, or the id of one whose seal is broken.
    pub(crate) fn each_exported_rejection(
        &self,
        session: &mut Session,
        mut visit: impl FnMut(Result<Map<String, Value>, RecordId>) -> Result<()>,
    ) -> Result<()> {
        let pinned = self.actor.partitions(self.hasher());
        let select = Select { within: pinned.as_ref(), ..Select::kind(Kind::Rejection) };
        for revision in session.all_revisions(self.tenant(), select)?.into_iter().rev() {
            match session.record(self.tenant(), revision)? {
                Some(Ok(record)) => visit(Ok(self.rejection_row(&record)?))?,
                Some(Err(broken)) => visit(Err(broken.id))?,
                None => {}
            }
        }
        Ok(())
    }

    fn rejection_row(&self, record: &Record) -> Result<Map<String, Value>> {
        let (header, hasher) = (&record.header, self.hasher());
        let report = record.body::<Option<Report>>()?;
        let (pair_digest, shown) =
            report.map(|report| (report.pair, report.subject)).unwrap_or_default();
        let keyed = header.lookup.as_ref().filter(|_| pair_digest.is_none());
        let row = ExportedRejection {
            tenant: Some(header.tenant.clone()),
            subject: self.actor.name_for_export(
                hasher,
                &header.partition,
                shown.or(Some("?".into())),
            ),
            created_at: Some(header.created_at),
            pair_alias: keyed.map(|hash| hasher.alias("", hash)),
            pair_digest,
            restore: false,
        };
        serde_json::from_value(json!(row)).map_err(Error::store)
    }

    pub(crate) fn import_rejection(&self, row: ExportedRejection) -> Result<Put> {
        self.actor.require(Role::Admin, "import a rejection")?;
        let hasher = self.hasher();
        let own_hash = row.pair_alias.as_deref().and_then(|alias| hasher.split_alias(alias));
        let pair =
            row.pair_digest.map(Pair::Digest).or(own_hash.map(|(_, hash)| Pair::Keyed(hash)));
        let pair = pair.ok_or_else(|| {
            let why = "it has no `pair_digest`; a rejection from release 0.2.0 moves only with `vetmem migrate`";
            Error::Invalid(why.into())
        })?;
        if row.subject.as_deref().is_some_and(|name| hasher.is_foreign_alias(name)) {
            return self.leave_out(Findings::default(), &Refusal::SubjectRedacted);
        }
        let subject = self.actor.subject_of(hasher, row.subject.as_deref())?;
        if let Some(reported_at) = row.created_at.filter(|_| !row.restore)
            && self.engine.store.read()?.is_subject_erased_since(
                self.tenant(),
                &subject.partitions,
                reported_at,
            )?
        {
            return self.leave_out(Findings::default(), &Refusal::Erased);
        }
        let id = self.keep_rejection(&subject, pair, Event::new(&self.actor, "cache_rejected"))?;
        Ok(Put {
            status: PutStatus::Stored,
            id: Some(id.to_string()),
            findings: Findings::default(),
            refusal: None,
        })
    }
}
