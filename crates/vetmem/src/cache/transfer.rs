//! Entries as rows of JSON, out of one store and into another.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vetmem_guard::Trust;

use super::entry::{Body, Exported, ExportedContext};
use super::identity::{self, Context, ContextDigest};
use super::{Cache, NewEntry};
use crate::auth::check_name;
use crate::crypto::{Hasher, KeyedHash};
use crate::runtime::time;
use crate::store::{Expiry, Kind, Record, RecordId, ResultSize, Select, Session};
use crate::{Error, Result, Role, parse_request};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    id: Option<String>,
    tenant: Option<String>,
    subject: Option<String>,
    query: String,
    response: Value,
    trust: Option<Trust>,
    source_type: Option<String>,
    source_ref: Option<String>,
    writer: Option<String>,
    created_at: Option<Timestamp>,
    expires_at: Timestamp,
    #[serde(default)]
    shared: bool,
    #[serde(default)]
    scrubbed: bool,
    cost_tokens: Option<u64>,
    cost_s: Option<f64>,
    context_digest: Option<ContextDigest>,
    /// In place of the digest, for an entry from format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    context_hash: Option<String>,
    /// Only if values were scrubbed from the query. In another store these match no question, so
    /// the entry can never answer one that has other values.
    #[serde(skip_serializing_if = "Option::is_none")]
    query_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values_hash: Option<String>,
}

impl NewEntry {
    pub(crate) fn from_export(row: Value) -> Result<Self> {
        let row: Row = parse_request(row)?;
        let hash = |field: &str, hex: Option<String>| {
            let invalid = || Error::Invalid(format!("`{field}` is not valid"));
            hex.map(|hex| KeyedHash::parse(&hex).ok_or_else(invalid)).transpose()
        };
        let context = row.context_digest.map(ExportedContext::Digest);
        let context =
            context.or(hash("context_hash", row.context_hash)?.map(ExportedContext::Scope));
        row.writer.iter().try_for_each(|writer| check_name("writer", writer))?;
        let exported = Exported {
            id: row.id,
            writer: row.writer,
            created_at: row.created_at,
            context: context.ok_or_else(|| Error::Invalid("`context_digest` is missing".into()))?,
            is_scrubbed: row.scrubbed,
            expires_at: row.expires_at,
            query: hash("query_hash", row.query_hash)?,
            values: hash("values_hash", row.values_hash)?,
        };
        Ok(Self {
            subject: row.subject,
            shared: row.shared,
            cost_tokens: row.cost_tokens,
            cost_s: row.cost_s,
            trust: row.trust,
            source_type: row.source_type,
            source_ref: row.source_ref,
            exported: Some(exported),
            ..Self::new(row.query, row.response)
        })
    }
}

impl Cache {
    /// Visits each live entry of the tenant or the actor's subject, or the id of one whose seal is broken.
    pub(crate) fn each_exported(
        &self,
        session: &mut Session,
        mut visit: impl FnMut(Result<Map<String, Value>, RecordId>) -> Result<()>,
    ) -> Result<()> {
        self.actor.require(Role::Admin, "export")?;
        let pinned = self.actor.partitions(self.hasher());
        let select = Select {
            within: pinned.as_ref(),
            expiry: Some(Expiry::LiveAt(time::now())),
            ..Select::kind(Kind::Cache)
        };
        let mut room = ResultSize::of(&self.actor);
        for revision in session.all_revisions(self.tenant(), select)?.into_iter().rev() {
            let row = session.record(self.tenant(), revision)?;
            row.iter().try_for_each(|row| {
                room.require(row, "export a subject at a time, or use the command line")
            })?;
            match row {
                Some(Ok(record)) => visit(Ok(self.to_row(&record)?))?,
                Some(Err(broken)) => visit(Err(broken.id))?,
                None => {}
            }
        }
        Ok(())
    }

    fn to_row(&self, record: &Record) -> Result<Map<String, Value>> {
        let header = &record.header;
        let hasher = self.hasher();
        let mut body = record.body::<Body>()?;
        let incomplete = || Error::Store(format!("entry {} is in an unknown format", header.id));
        hasher.keep_distinct(&mut body.source_ref, header.source.as_ref(), Hasher::source);
        let scrubbed = self.is_scrubbed(&body);
        let none = Context::new(None);
        let has_no_context = header.scope == Some(none.scope(hasher, &header.partition));
        let context_digest = body.context.or(has_no_context.then(|| none.digest()));
        let scope = header.scope.as_ref().filter(|_| context_digest.is_none());
        let subject = self.actor.name_for_export(hasher, &header.partition, body.subject);
        let of_scrubbed = identity::of_query(hasher, &body.query);
        let of_original = header.lookup.as_ref().filter(|hash| **hash != of_scrubbed);
        let row = Row {
            id: Some(header.id.to_string()),
            tenant: Some(header.tenant.clone()),
            subject,
            query: body.query,
            response: body.response,
            trust: Some(record.facts.trust),
            source_type: Some(body.source_type),
            source_ref: body.source_ref,
            writer: Some(record.author().into()),
            created_at: Some(header.created_at),
            expires_at: header.expires_at.ok_or_else(incomplete)?,
            shared: header.shared,
            scrubbed,
            cost_tokens: body.cost.tokens,
            cost_s: body.cost.seconds,
            context_hash: scope.map(|hash| hash.as_str().into()),
            context_digest,
            query_hash: of_original.map(|hash| hash.as_str().into()),
            values_hash: of_original.map(|_| body.values.as_str().into()),
        };
        serde_json::to_value(row).and_then(serde_json::from_value).map_err(Error::store)
    }
}
