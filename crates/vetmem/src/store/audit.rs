//! The audit trail, as a person reads it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::chain::{Chained, Link};
use super::session::Session;
use super::sql::Param;
use crate::{Page, Result};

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

impl Session<'_> {
    pub(crate) fn activity(&mut self, tenant: &str, since: Timestamp) -> Result<Vec<Activity>> {
        let sql = "SELECT at - at % 3600000000 AS hour, action, count(*) AS events FROM audit \
                   WHERE tenant = $1 AND at >= $2 GROUP BY 1, 2 ORDER BY 1, 2";
        self.db.rows(sql, &[Param::text(tenant), Param::time(since)], |row| Activity {
            hour: row.time("hour").unwrap_or_default(),
            action: row.text("action"),
            count: row.int("events") as u64,
        })
    }

    pub(crate) fn audit(&mut self, tenant: &str, page: Page) -> Result<AuditPage> {
        let sql = "SELECT * FROM audit WHERE tenant = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3";
        // One more shows whether there are more, and gives the MAC that the last must follow.
        let limit = i64::try_from(page.size()?).unwrap_or(i64::MAX).saturating_add(1);
        let below = page.cursor.unwrap_or(i64::MAX);
        let params = [Param::text(tenant), Param::int(below), Param::int(limit)];
        let links = self.db.rows(sql, &params, Link::read)?;

        let pruned = self.last_pruned_mac(tenant)?;
        let earlier = links.iter().skip(1).map(Link::mac).chain([pruned.as_slice()]);
        let show = |(link, previous): (&Link, &[u8])| AuditEvent {
            seq: link.seq.0,
            at: link.at,
            action: link.action.clone(),
            actor: link.actor.clone(),
            id: link.id.clone(),
            detail: serde_json::from_str(&link.detail).unwrap_or_default(),
            mac: hex::encode(&link.mac),
            intact: link.follows(previous, self.keys),
        };
        let mut events: Vec<AuditEvent> = links.iter().zip(earlier).map(show).collect();
        events.truncate(page.limit);
        let next = events.last().filter(|_| links.len() > page.limit).map(|event| event.seq);
        Ok(AuditPage { events, next })
    }

    /// What the oldest event that is left must follow. It is empty if none was pruned.
    pub(super) fn last_pruned_mac(&mut self, tenant: &str) -> Result<Vec<u8>> {
        let sql =
            "SELECT last_mac FROM audit_summaries WHERE tenant = $1 ORDER BY seq DESC LIMIT 1";
        let mut last =
            self.db.rows(sql, &[Param::text(tenant)], |row| row.bytes("last_mac").to_vec())?;
        Ok(last.pop().unwrap_or_default())
    }
}
