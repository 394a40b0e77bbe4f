//! The audit trail, as a person reads it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chain::{Chained, Link};
use super::select::Clause;
use super::session::Session;
use super::sql::{Param, Row};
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

/// Which events to give. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AuditFilter {
    /// What was decided.
    pub action: Option<String>,
    /// Who asked.
    pub writer: Option<String>,
    /// A rule or an anomaly signal that the event lists.
    pub rule: Option<String>,
    /// The id of the request.
    pub request: Option<String>,
    /// From this time on.
    pub since: Option<Timestamp>,
    /// Before this time.
    pub until: Option<Timestamp>,
    /// With a higher `seq` than this.
    pub after: Option<i64>,
    #[serde(skip)]
    pub(crate) is_of_gateway: bool,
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

pub(crate) struct Decided {
    pub(crate) action: String,
    pub(crate) actor: String,
    pub(crate) at: Timestamp,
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

    pub(crate) fn audit(
        &mut self,
        tenant: &str,
        filter: &AuditFilter,
        page: Page,
    ) -> Result<AuditPage> {
        let quoted_rule = filter.rule.as_ref().map(|rule| json!(rule).to_string());
        let request = filter.request.as_ref().map(|id| format!(r#""request":{}"#, json!(id)));
        let mut clause = Clause {
            sql: "FROM audit WHERE tenant = $1".into(),
            params: vec![Param::text(tenant)],
        };
        clause.require("seq < $", page.cursor.map(Param::int));
        clause.require("seq > $", filter.after.map(Param::int));
        clause.require("action = $", filter.action.as_deref().map(Param::text));
        clause.require("actor = $", filter.writer.as_deref().map(Param::text));
        clause.require("at >= $", filter.since.map(Param::time));
        clause.require("at < $", filter.until.map(Param::time));
        for part in [&quoted_rule, &request] {
            clause.require("replace(detail, $, '') <> detail", part.as_deref().map(Param::text));
        }
        if filter.is_of_gateway {
            clause.sql +=
                " AND action IN ('chat_screened', 'chat_blocked', 'call_held', 'call_flagged')";
        }
        // One more shows whether there are more.
        clause
            .params
            .push(Param::int(i64::try_from(page.size()?).unwrap_or(i64::MAX).saturating_add(1)));
        let sql = format!(
            "SELECT *, (SELECT mac FROM audit earlier WHERE earlier.tenant = audit.tenant AND \
             earlier.seq < audit.seq ORDER BY seq DESC LIMIT 1) AS previous {} ORDER BY seq DESC LIMIT ${}",
            clause.sql,
            clause.params.len()
        );
        let links = self
            .db
            .rows(&sql, &clause.params, |row| (Link::read(row), row.bytes("previous").to_vec()))?;

        let pruned = self.last_pruned_mac(tenant)?;
        let show = |(link, previous): &(Link, Vec<u8>)| AuditEvent {
            seq: link.seq.0,
            at: link.at,
            action: link.action.clone(),
            actor: link.actor.clone(),
            id: link.id.clone(),
            detail: serde_json::from_str(&link.detail).unwrap_or_default(),
            mac: hex::encode(&link.mac),
            intact: link.follows(if previous.is_empty() { &pruned } else { previous }, self.keys),
        };
        let mut events: Vec<AuditEvent> = links.iter().map(show).collect();
        events.truncate(page.limit);
        let next = events.last().filter(|_| links.len() > page.limit).map(|event| event.seq);
        Ok(AuditPage { events, next })
    }

    /// The event by which a note last left the quarantine, if the trail still has it.
    pub(crate) fn last_decision_on(&mut self, tenant: &str, id: &str) -> Result<Option<Decided>> {
        let sql = "SELECT action, actor, at FROM audit WHERE tenant = $1 AND id = $2 \
                   AND action IN ('released', 'rejected', 'forgotten') ORDER BY seq DESC LIMIT 1";
        let read = |row: &dyn Row| Decided {
            action: row.text("action"),
            actor: row.text("actor"),
            at: row.time("at").unwrap_or_default(),
        };
        Ok(self.db.rows(sql, &[Param::text(tenant), Param::text(id)], read)?.pop())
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
