//! Saying what the policy makes of a text, of a conversation, or of what is stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::{Action, Findings, Verdict};

use super::caller::Caller;
use super::operation::Operation;
use crate::Role::{Admin, Reader};
use crate::{CheckCalls, CheckedCalls, Rescan, Result, Scan, ScanAs, Trust};

/// Say what would become of a text.
pub const SCAN: Operation<Scan, Verdict> =
    Operation::screened("scan", Reader, "Say what would become of a text", |caller, scan| {
        caller.vetmem.scan(&caller.actor, scan)
    });

/// Say what would become of each of several texts.
pub const SCAN_MANY: Operation<Scans, Verdicts> = Operation::new(
    "scan_many",
    Reader,
    "Say what would become of each of several texts",
    scan_many,
);

/// Try a text and its metadata against the policy, with no audit event.
pub const TRY: Operation<Trial, Tried> = Operation::new(
    "try",
    Admin,
    "Try a text and its metadata against the policy, with no audit event",
    try_out,
);

/// Put what is stored through today's policy.
pub const RESCAN: Operation<Rescanning, Rescan> =
    Operation::new("rescan", Admin, "Put what is stored through today's policy", rescan);

/// Trace a reply's tool calls to where their values came from.
pub const CHECK_CALLS: Operation<CheckCalls, CheckedCalls> = Operation::new(
    "check_calls",
    Reader,
    "Trace a reply's tool calls to where their values came from",
    |caller, request| caller.vetmem.check_calls(&caller.actor, request),
);

/// Several texts to scan.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Scans {
    /// Each is what a single scan takes.
    #[cfg_attr(feature = "schema", schemars(length(max = 1000)))]
    pub rows: Vec<Scan>,
}

/// The verdicts on several texts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Verdicts {
    /// One for each row.
    pub results: Vec<Verdict>,
}

fn scan_many(caller: &Caller, Scans { rows }: Scans) -> Result<Verdicts> {
    caller.check_row_count(rows.len())?;
    Ok(Verdicts { results: caller.vetmem.scan_many(&caller.actor, rows)? })
}

/// A text that a reviewer wants to try.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Trial {
    text: String,
    /// Which controls to apply to the text.
    #[serde(default, rename = "as")]
    scan_as: ScanAs,
    trust: Option<Trust>,
    /// Screened as a note's metadata is.
    metadata: Option<Value>,
}

/// What would become of a trial.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tried {
    text: Verdict,
    /// If the text holds an injection, what cleaning makes of it.
    cleaned: Option<Verdict>,
    metadata: Option<TriedMetadata>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct TriedMetadata {
    action: Action,
    #[serde(flatten)]
    findings: Findings,
    /// What would be kept.
    value: Option<Value>,
}

/// Unlike a scan it is not audited, so that trials do not count among real refusals.
fn try_out(Caller { vetmem, actor, .. }: &Caller, trial: Trial) -> Result<Tried> {
    let Trial { text, scan_as, trust, metadata } = trial;
    let scan = Scan { text, scan_as, trust, clean: false };
    let text = vetmem.scan_unaudited(actor, scan.clone())?;
    let has_attack = text.findings().attack().is_some();
    let cleaned = has_attack.then(|| vetmem.scan_unaudited(actor, scan.clean(true))).transpose()?;
    let screen = |metadata: Value| -> Result<_> {
        let guard = vetmem.engine.guard(actor.tenant(), ScanAs::Note);
        let verdict = guard.trusting(actor.trust_of(trust)?).screen_json("/metadata", &metadata)?;
        let action = verdict.action();
        let (findings, kept) = verdict.into_parts();
        Ok(TriedMetadata { action, findings, value: kept.ok().map(|kept| kept.into_inner()) })
    };
    Ok(Tried { text, cleaned, metadata: metadata.map(screen).transpose()? })
}

/// Whether a rescan changes anything.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rescanning {
    /// If true, say what today's policy does to what is stored. If false, also redact it on disk.
    pub dry_run: bool,
}

fn rescan(Caller { vetmem, actor, .. }: &Caller, request: Rescanning) -> Result<Rescan> {
    if request.dry_run { vetmem.preview_rescan(actor) } else { vetmem.rescan(actor) }
}
