//! Each tenant's chain of events. An event's MAC covers the one before it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use vetmem_guard::Findings;

use super::record::sign;
use super::session::Session;
use super::sql::Param::{Bytes, Int, Text};
use super::sql::{Param, Row};
use super::txn::Txn;
use crate::keyring::{Keyring, Signer};
use crate::{Actor, Page, Result};

pub(super) const COLUMNS: &str =
    "tenant, seq, at, action, actor, id, creates, retires, detail, mac";

/// An event to be written. Its detail may hold ids, types, spans and keyed hashes, and no text.
pub(crate) struct Event<'a> {
    pub(super) tenant: &'a str,
    actor: &'a str,
    action: &'static str,
    detail: Value,
}

impl<'a> Event<'a> {
    pub(crate) fn new(actor: &'a Actor, action: &'static str) -> Self {
        Self { tenant: actor.tenant(), actor: actor.writer(), action, detail: json!({}) }
    }

    /// Adds to the detail, unless `value` is null or an empty list.
    pub(crate) fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !value.is_null() && value != json!([]) {
            self.detail[name] = value;
        }
        self
    }
}

/// Findings as the trail keeps them. A pointer stops at the request's field, as the keys below
/// that are the user's text.
pub(crate) fn findings_detail(findings: &Findings) -> Value {
    let shorten = |finding: &vetmem_guard::Finding| {
        let mut finding = finding.clone();
        finding.field = finding.field.split('/').take(2).collect::<Vec<_>>().join("/");
        json!(finding)
    };
    findings.iter().map(shorten).collect()
}

/// One decision in a tenant's audit trail.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AuditEvent {
    /// Its place in the chain, from 1.
    pub seq: i64,
    /// When.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub at: Timestamp,
    /// What was decided, such as `stored`, `blocked` or `forgotten`.
    pub action: String,
    /// The writer who asked.
    pub actor: String,
    /// The record that it concerns.
    pub id: Option<String>,
    /// Findings, scores and keyed hashes. Never a user's text.
    pub detail: Value,
    /// Its link in the chain, in hex.
    pub mac: String,
    /// Whether that link holds against the event before it.
    pub intact: bool,
}

/// A page of the audit trail, newest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AuditPage {
    /// The events.
    pub events: Vec<AuditEvent>,
    /// The cursor of the next page, if there is one.
    pub next: Option<i64>,
}

/// How many events of one kind an hour had.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Activity {
    /// The start of the hour.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub hour: Timestamp,
    /// The kind of event.
    pub action: String,
    /// How many.
    pub count: u64,
}

/// A row of the chain.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) tenant: String,
    pub(super) seq: i64,
    at: i64,
    action: String,
    actor: String,
    pub(super) id: String,
    /// Not zero if it wrote a record, whose revision is then `seq`.
    pub(super) creates: i64,
    /// The revision that it deleted or replaced, or zero.
    pub(super) retires: i64,
    detail: String,
    pub(super) mac: Vec<u8>,
}

impl Link {
    pub(super) fn read(row: &dyn Row) -> Self {
        let text = |column| row.text(column).into_owned();
        Self {
            tenant: text(0),
            seq: row.int(1),
            at: row.int(2),
            action: text(3),
            actor: text(4),
            id: text(5),
            creates: row.int(6),
            retires: row.int(7),
            detail: text(8),
            mac: row.bytes(9).to_vec(),
        }
    }

    fn signed_values(&self) -> [Param<'_>; 9] {
        [
            Text(&self.tenant),
            Int(self.seq),
            Int(self.at),
            Text(&self.action),
            Text(&self.actor),
            Text(&self.id),
            Int(self.creates),
            Int(self.retires),
            Text(&self.detail),
        ]
    }

    fn signer(&self, previous: &[u8], keys: &Keyring) -> Signer {
        self.signed_values().into_iter().fold(keys.audit().field(previous), sign)
    }

    pub(super) fn follows(&self, previous: &[u8], keys: &Keyring) -> bool {
        self.signer(previous, keys).matches(&self.mac)
    }
}

impl Session<'_> {
    /// The number and MAC of the tenant's last event.
    pub(crate) fn head(&mut self, tenant: &str) -> Result<(i64, Vec<u8>)> {
        let sql = "SELECT seq, mac FROM audit WHERE tenant = $1 ORDER BY seq DESC LIMIT 1";
        let mut last =
            self.db.rows(sql, &[Text(tenant)], |row| (row.int(0), row.bytes(1).to_vec()))?;
        Ok(last.pop().unwrap_or_default())
    }

    pub(crate) fn activity(&mut self, tenant: &str, since: Timestamp) -> Result<Vec<Activity>> {
        let sql = "SELECT at - at % 3600000000, action, count(*) FROM audit \
                   WHERE tenant = $1 AND at >= $2 GROUP BY 1, 2 ORDER BY 1, 2";
        self.db.rows(sql, &[Text(tenant), Int(since.as_microsecond())], |row| Activity {
            hour: super::timestamp(row.int(0)),
            action: row.text(1).into_owned(),
            count: row.int(2) as u64,
        })
    }

    pub(crate) fn audit(&mut self, tenant: &str, page: Page) -> Result<AuditPage> {
        let (below, limit) = page.bounds()?;
        let sql = format!(
            "SELECT {COLUMNS} FROM audit WHERE tenant = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3"
        );
        let links = self.db.rows(&sql, &[Text(tenant), Int(below), Int(limit)], Link::read)?;
        let earlier = links.iter().skip(1).map(|link| link.mac.as_slice()).chain([&[][..]]);
        let show = |(link, previous): (&Link, &[u8])| AuditEvent {
            seq: link.seq,
            at: super::timestamp(link.at),
            action: link.action.clone(),
            actor: link.actor.clone(),
            id: Some(link.id.clone()).filter(|id| !id.is_empty()),
            detail: serde_json::from_str(&link.detail).unwrap_or_default(),
            mac: hex::encode(&link.mac),
            intact: link.follows(previous, self.keys),
        };
        let mut events = links.iter().zip(earlier).map(show).collect();
        let next = page.cut(&mut events, |event| event.seq);
        Ok(AuditPage { events, next })
    }
}

impl Txn<'_> {
    /// Adds `event` to its tenant's chain, and gives its number.
    pub(super) fn append(
        &mut self,
        event: Event,
        id: &str,
        creates: bool,
        retires: i64,
    ) -> Result<i64> {
        let (head, previous) = self.head(event.tenant)?;
        let mut link = Link {
            tenant: event.tenant.into(),
            seq: head.saturating_add(1),
            at: Timestamp::now().as_microsecond(),
            action: event.action.into(),
            actor: event.actor.into(),
            id: id.into(),
            creates: creates.into(),
            retires,
            detail: event.detail.to_string(),
            mac: Vec::new(),
        };
        link.mac = link.signer(&previous, self.keys).tag().into();
        self.insert_link(&link)?;
        Ok(link.seq)
    }

    pub(super) fn insert_link(&mut self, link: &Link) -> Result<()> {
        let sql = format!(
            "INSERT INTO audit ({COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
        );
        self.db.execute(&sql, &[&link.signed_values()[..], &[Bytes(&link.mac)]].concat())
    }
}
