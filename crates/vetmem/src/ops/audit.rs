//! The audit trail.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::operation::Operation;
use crate::Role::Admin;
use crate::gateway::IncidentPage;
use crate::runtime::time;
use crate::{Activity, AuditFilter, AuditPage, Error, Firing, Loss, Result};

const DEFAULT_HOURS: u16 = 48;

/// Read the audit trail, newest first.
pub const AUDIT: Operation<Auditing, AuditPage> =
    Operation::new("audit", Admin, "Read the audit trail, newest first", read);

/// List what the gateway found, in plain words.
pub const INCIDENTS: Operation<IncidentListing, IncidentPage> = Operation::new(
    "incidents",
    Admin,
    "List what the gateway found, in plain words",
    |caller, wanted| {
        caller.vetmem.incidents(
            &caller.actor,
            wanted.request.as_deref(),
            caller.page(wanted.limit, wanted.cursor),
        )
    },
);

/// Remove the older audit events.
pub const PRUNE_AUDIT: Operation<Prune, Pruned> =
    Operation::new("prune_audit", Admin, "Remove the older audit events", prune);

/// Accept a loss that verification reports.
pub const ACKNOWLEDGE: Operation<Acknowledge, Acknowledged> =
    Operation::new("acknowledge", Admin, "Accept a loss that verification reports", acknowledge);

/// Count decisions by the hour.
pub const ACTIVITY: Operation<Period, Counts> =
    Operation::new("activity", Admin, "Count decisions by the hour", |caller, period| {
        Ok(Counts { counts: caller.vetmem.activity(&caller.actor, period.start())? })
    });

/// Count the rules that fired, by writer and hour.
pub const FIRINGS: Operation<Period, Firings> = Operation::new(
    "firings",
    Admin,
    "Count the rules that fired, by writer and hour",
    |caller, period| Ok(Firings { firings: caller.vetmem.firings(&caller.actor, period.start())? }),
);

/// Which events to give. Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Auditing {
    /// Such as `stored` or `blocked`.
    pub action: Option<String>,
    /// Who asked.
    pub writer: Option<String>,
    /// A rule or an anomaly signal that the event lists.
    pub rule: Option<String>,
    /// The `X-Request-Id` of a reply.
    pub request: Option<String>,
    /// From this RFC 3339 time or date on.
    #[serde(default, deserialize_with = "time::deserialize")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub since: Option<Timestamp>,
    /// Before this time or date.
    #[serde(default, deserialize_with = "time::deserialize")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub until: Option<Timestamp>,
    /// With a higher `seq` than this, to follow the trail.
    pub after: Option<i64>,
    /// The most to give: 50 by default.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1000)))]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
}

fn read(caller: &Caller, wanted: Auditing) -> Result<AuditPage> {
    let Auditing { action, writer, rule, request, since, until, after, limit, cursor } = wanted;
    let filter =
        AuditFilter { action, writer, rule, request, since, until, after, is_of_gateway: false };
    caller.vetmem.audit(&caller.actor, &filter, caller.page(limit, cursor))
}

/// Which incidents to give.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct IncidentListing {
    /// The `X-Vetmem-Request` of a reply.
    pub request: Option<String>,
    /// The most to give: 50 by default.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1000)))]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
}

/// Which events to remove.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Prune {
    /// Events from this RFC 3339 time or date on are kept.
    #[serde(deserialize_with = "time::deserialize_required")]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub before: Timestamp,
}

/// What came of pruning.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pruned {
    /// How many events were removed.
    pub pruned: u64,
}

fn prune(caller: &Caller, Prune { before }: Prune) -> Result<Pruned> {
    Ok(Pruned { pruned: caller.vetmem.prune_audit(&caller.actor, before)? })
}

/// Exactly one of `id` and `event`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Acknowledge {
    /// The id of a `missing` record.
    pub id: Option<String>,
    /// The number of the event at a `broken_chain`.
    pub event: Option<i64>,
}

/// The loss is on record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Acknowledged {
    acknowledged: bool,
}

fn acknowledge(caller: &Caller, request: Acknowledge) -> Result<Acknowledged> {
    let loss = match (request.id, request.event) {
        (Some(id), None) => Loss::Record(id),
        (None, Some(event)) => Loss::Event(event),
        _ => return Err(Error::Invalid("give one of `id` and `event`".into())),
    };
    caller.vetmem.acknowledge(&caller.actor, &loss)?;
    Ok(Acknowledged { acknowledged: true })
}

/// The latest hours.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Period {
    /// How far back to count: 48 by default.
    pub hours: Option<u16>,
}

impl Period {
    fn start(&self) -> Timestamp {
        Timestamp::now() - Duration::from_hours(self.hours.unwrap_or(DEFAULT_HOURS).into())
    }
}

/// Decisions, by the hour.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counts {
    counts: Vec<Activity>,
}

/// The rules that fired, by writer and hour.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Firings {
    firings: Vec<Firing>,
}
