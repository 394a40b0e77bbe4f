//! Which rules have fired, and for whom, as the audit trail has it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::event::{REFUSALS, causes_in};
use super::session::Session;
use super::sql::Param;
use crate::Result;

/// How often one rule fired for one writer in one hour.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Firing {
    /// The start of the hour.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub hour: Timestamp,
    /// Who asked.
    pub writer: String,
    /// `size`, `injection`, `pii` or `anomaly`.
    pub control: String,
    /// The rule, or the anomaly signal.
    pub rule: String,
    /// Whether the request was refused or held. If not, it went through, perhaps redacted.
    pub refused: bool,
    /// In how many requests.
    pub count: u64,
}

impl Session<'_> {
    /// A withheld note is left out, as it would count again with every read.
    pub(crate) fn firings(&mut self, tenant: &str, since: Timestamp) -> Result<Vec<Firing>> {
        let sql = "SELECT at - at % 3600000000 AS hour, action, actor, detail FROM audit \
                   WHERE tenant = $1 AND at >= $2 AND action NOT IN ('withheld', 'cache_withheld') \
                   AND (detail LIKE '%\"findings\"%' OR detail LIKE '%\"signals\"%')";
        let mut counts = BTreeMap::<Firing, u64>::new();
        self.db.each(sql, &[Param::text(tenant), Param::time(since)], &mut |row| {
            let detail: Value = serde_json::from_str(&row.text("detail")).unwrap_or_default();
            for (control, rule) in causes_in(&detail) {
                let firing = Firing {
                    hour: row.time("hour").unwrap_or_default(),
                    writer: row.text("actor"),
                    control: control.into(),
                    rule: rule.into(),
                    refused: REFUSALS.contains(&row.text("action").as_str()),
                    count: 0,
                };
                *counts.entry(firing).or_default() += 1;
            }
            Ok(())
        })?;
        Ok(counts.into_iter().map(|(firing, count)| Firing { count, ..firing }).collect())
    }
}
