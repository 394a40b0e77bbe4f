//! The stable name of each kind of refusal.

use std::fmt;

use serde::Serialize;

use crate::Control;

/// What a program should match on. The `reason` beside it is for people, and its words may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusalCode {
    /// The text is too long or too short.
    Size,
    /// The text holds a prompt injection.
    Injection,
    /// The text holds personal data or a secret, of a type that is blocked.
    Pii,
    /// The anomaly gate stopped the note.
    Anomaly,
    /// A control could not run, and so could not let the text through.
    ControlFailed,
    /// The tenant may not read or share the cache entry.
    Access,
    /// The cache entry is larger than the tenant's whole quota.
    Quota,
    /// The imported note was in quarantine, and stays in one.
    StillQuarantined,
    /// The imported record is past its time.
    Expired,
    /// The imported note comes from a quarantine that kept no text.
    TextNotKept,
    /// The record, or all of its subject's, was erased.
    Erased,
    /// A reviewer has rejected the note's text before, so it waits for review again.
    RejectedBefore,
    /// The imported record's subject was redacted, so it could not be erased by name here.
    SubjectRedacted,
}

impl From<Control> for RefusalCode {
    fn from(control: Control) -> Self {
        match control {
            Control::Size => Self::Size,
            Control::Injection => Self::Injection,
            Control::Pii => Self::Pii,
        }
    }
}

impl fmt::Display for RefusalCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A refusal as JSON gives it, among the fields of a reply.
#[doc(hidden)]
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RefusalFields {
    /// The stable name of the refusal.
    pub code: RefusalCode,
    /// The refusal in words.
    pub reason: String,
}
