//! The operations that a person needs to judge what is kept, and what the policy would do.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem::cache::Entry;
use vetmem::guard::{Action, Findings, Verdict};
use vetmem::memory::Note;
use vetmem::{Error, Firing, Result, Scan, ScanAs, Timestamp, Trust};

use super::requests::{Id, Period};
use crate::operation::Caller;

/// A record as it is kept, even if today's rules withhold it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kept {
    Note(Box<Note>),
    Entry(Box<Entry>),
}

pub(super) fn inspect(caller: &Caller, Id { id }: Id) -> Result<Kept> {
    match caller.memory().inspect(&id) {
        Err(Error::NotFound(why)) => match caller.cache().entry(&id) {
            Err(Error::NotFound(_)) => Err(Error::NotFound(why)),
            entry => Ok(Kept::Entry(entry?.into())),
        },
        note => Ok(Kept::Note(note?.into())),
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Firings {
    firings: Vec<Firing>,
}

pub(super) fn firings(caller: &Caller, period: Period) -> Result<Firings> {
    let since = Timestamp::now() - Duration::from_hours(period.hours.unwrap_or(48).into());
    Ok(Firings { firings: caller.vetmem.firings(&caller.actor, since)? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Trial {
    text: String,
    /// Which controls to apply to the text.
    #[serde(default, rename = "as")]
    scan_as: ScanAs,
    trust: Option<Trust>,
    /// Screened as a note's is.
    metadata: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Tried {
    text: Verdict,
    /// If the text holds an injection, what cleaning makes of it.
    cleaned: Option<Verdict>,
    metadata: Option<TriedMetadata>,
}

#[derive(Serialize, JsonSchema)]
struct TriedMetadata {
    action: Action,
    #[serde(flatten)]
    findings: Findings,
    /// What would be kept.
    value: Option<Value>,
}

/// Unlike a scan it is not audited, so that trials do not count among real refusals.
pub(super) fn try_out(Caller { vetmem, actor }: &Caller, trial: Trial) -> Result<Tried> {
    let mut scan = Scan::new(trial.text);
    (scan.scan_as, scan.trust) = (trial.scan_as, trial.trust);
    let text = vetmem.scan(actor, scan.clone())?;
    let has_attack = text.findings().attack().is_some();
    let cleaned = has_attack.then(|| vetmem.scan(actor, scan.clean(true))).transpose()?;
    let screen = |metadata: Value| -> Result<_> {
        let verdict = vetmem.scan_metadata(actor, &metadata, trial.trust)?;
        let action = verdict.action();
        let (findings, kept) = verdict.into_parts();
        Ok(TriedMetadata { action, findings, value: kept.ok().map(|kept| kept.into_inner()) })
    };
    Ok(Tried { text, cleaned, metadata: trial.metadata.map(screen).transpose()? })
}
