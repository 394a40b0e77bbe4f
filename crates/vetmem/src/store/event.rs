//! An audit event on its way to the trail.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use vetmem_guard::{Finding, Findings};

use crate::Actor;

/// The most findings, and the most ids, that one event lists. It counts the rest.
const MAX_FINDINGS: usize = 5;
const MAX_IDS: usize = 20;

/// The actions by which something is kept out or held back.
pub(super) const REFUSALS: [&str; 10] = [
    "blocked",
    "quarantined",
    "query_blocked",
    "scan_blocked",
    "chat_blocked",
    "call_held",
    "withheld",
    "cache_blocked",
    "cache_query_blocked",
    "cache_withheld",
];

/// Its detail may hold ids, types, spans and keyed hashes, and no text.
pub(crate) struct Event<'a> {
    pub(super) actor: &'a Actor,
    pub(super) action: &'static str,
    pub(super) detail: Value,
}

impl<'a> Event<'a> {
    pub(crate) fn new(actor: &'a Actor, action: &'static str) -> Self {
        Self { actor, action, detail: json!({}) }.with("request", actor.request_id.as_deref())
    }

    /// Adds to the detail, unless `value` is null or an empty list.
    pub(crate) fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !value.is_null() && value != json!([]) {
            self.detail[name] = value;
        }
        self
    }

    /// Adds a few of the findings, the gravest first and as many different rules as there are.
    pub(crate) fn with_findings(self, findings: &Findings) -> Self {
        let is_repeat = |index: usize| {
            findings[..index].iter().any(|earlier| earlier.rule == findings[index].rule)
        };
        let mut chosen: Vec<usize> = (0..findings.len()).collect();
        chosen.sort_by_cached_key(|&index| {
            (is_repeat(index), std::cmp::Reverse(findings[index].severity))
        });
        chosen.truncate(MAX_FINDINGS);
        chosen.sort_unstable();
        let listed: Vec<Value> = chosen.iter().map(|&index| shorten(&findings[index])).collect();
        let total = (findings.total() > listed.len()).then_some(findings.total());
        self.with("findings", listed).with("findings_total", total)
    }

    /// Counts its rules in the metrics, and logs it if it is a refusal.
    pub(super) fn report(&self) {
        let Self { actor, action, detail } = self;
        let mut causes = causes_in(detail);
        let is_refusal = REFUSALS.contains(action);
        if is_refusal && causes.is_empty() {
            causes.insert(("other", detail["reason"].as_str().unwrap_or(action)));
        }
        for &(control, rule) in &causes {
            let labels = [("action", *action), ("control", control), ("rule", rule)];
            metrics::counter!(
                "vetmem_rule_decisions_total",
                &labels.map(|(name, value)| (name, value.to_owned()))
            )
            .increment(1);
        }
        if is_refusal {
            let rules: Vec<&str> = causes.iter().map(|(_, rule)| *rule).collect();
            let tenant = actor.tenant();
            let writer = actor.writer();
            let request = actor.request_id.as_deref();
            tracing::info!(target: "vetmem::refusal", action, rule = rules.join(","), tenant, writer, request, "refused");
        }
    }

    /// Adds the records that it concerns, if they are several.
    pub(crate) fn with_ids(self, ids: &[&str]) -> Self {
        if ids.len() < 2 {
            return self;
        }
        self.with("ids", &ids[..ids.len().min(MAX_IDS)]).with("ids_total", ids.len())
    }
}

/// The control and the rule, or the anomaly signal, of all that an event's detail lists.
pub(super) fn causes_in(detail: &Value) -> BTreeSet<(&str, &str)> {
    let findings = detail["findings"].as_array().into_iter().flatten();
    let rules = findings.filter_map(|found| found["control"].as_str().zip(found["rule"].as_str()));
    let signals = detail["anomaly"]["signals"].as_array().into_iter().flatten();
    let calls = detail["calls"].as_array().into_iter().flatten();
    let sources = calls.filter_map(|call| call["sources"].as_array()).flatten();
    let traced = sources.filter_map(|source| Some(("tool_calls", source["rule"].as_str()?)));
    rules
        .chain(traced)
        .chain(signals.filter_map(Value::as_str).map(|signal| ("anomaly", signal)))
        .collect()
}

/// A pointer stops at the request's field, as the keys below that are the user's text.
fn shorten(finding: &Finding) -> Value {
    let mut finding = finding.clone();
    finding.field = finding.field.split('/').take(2).collect::<Vec<_>>().join("/");
    let mut shown = json!(finding);
    // It follows from the rule, and would double the size of the trail.
    shown.as_object_mut().map(|fields| fields.shift_remove("message"));
    shown
}
