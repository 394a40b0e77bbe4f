use std::ops::{Deref, Range};

use serde::ser::{Serialize, Serializer};

use crate::{Control, Finding, Findings, Pseudonyms, RefusalCode};

/// What a guard decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// It passes unchanged.
    Allow,
    /// It passes with parts replaced.
    Redact,
    /// It is refused.
    Block,
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Content that has passed a [`Guard`](crate::Guard), redacted if the policy says so.
#[derive(Clone, Debug, PartialEq)]
pub struct Screened<T = String> {
    content: T,
    removed: Vec<Range<usize>>,
    pseudonyms: Pseudonyms,
}

impl<T> Screened<T> {
    pub(crate) fn new(content: T, removed: Vec<Range<usize>>) -> Self {
        Self { content, removed, pseudonyms: Pseudonyms::default() }
    }

    pub(crate) fn with(self, pseudonyms: Pseudonyms) -> Self {
        Self { pseudonyms, ..self }
    }

    /// The tokens that screening put in it, with their originals. They are not serialised with it.
    pub fn pseudonyms(&self) -> &Pseudonyms {
        &self.pseudonyms
    }

    /// Gives up the proof of screening.
    pub fn into_inner(self) -> T {
        self.content
    }
}

impl Screened {
    /// The bytes of the original that were replaced, in order. Unlike findings, never capped.
    pub fn removed(&self) -> &[Range<usize>] {
        &self.removed
    }
}

impl<T: Serialize> Serialize for Screened<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.content.serialize(serializer)
    }
}

impl<T> Deref for Screened<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

/// Why a guard refused. The message never repeats the text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Violation {
    /// The refusal in words.
    pub reason: String,
    /// The finding that decided it.
    pub finding: Box<Finding>,
}

impl Violation {
    pub(crate) fn of(finding: &Finding) -> Self {
        Self { reason: format!("refused by {finding}"), finding: Box::new(finding.clone()) }
    }

    /// The stable name of the refusal.
    pub fn code(&self) -> RefusalCode {
        self.finding.control.into()
    }

    /// Whether the injection control refused, and not the size or PII control.
    pub fn is_injection(&self) -> bool {
        self.finding.control == Control::Injection
    }
}

/// A decision with its reasons.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Verdict<T = Screened> {
    pub(crate) findings: Findings,
    pub(crate) outcome: Result<T, Violation>,
    pub(crate) redacted: bool,
}

impl<T> Verdict<T> {
    pub(crate) fn allow(content: T) -> Self {
        Self { findings: Findings::default(), outcome: Ok(content), redacted: false }
    }

    /// What was decided.
    pub fn action(&self) -> Action {
        match self.outcome {
            Err(_) => Action::Block,
            Ok(_) if self.redacted => Action::Redact,
            Ok(_) => Action::Allow,
        }
    }

    /// What was found, whether or not it led to a refusal.
    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// The content, if it passed.
    pub fn screened(&self) -> Option<&T> {
        self.outcome.as_ref().ok()
    }

    /// Why it was refused, if it was.
    pub fn violation(&self) -> Option<&Violation> {
        self.outcome.as_ref().err()
    }

    /// The findings, and the screened content or the reason that there is none.
    pub fn into_parts(self) -> (Findings, Result<T, Violation>) {
        (self.findings, self.outcome)
    }

    /// One verdict on two fields, which passes only if both do.
    pub fn and<U>(mut self, other: Verdict<U>) -> Verdict<(T, U)> {
        self.findings.append(other.findings);
        Verdict {
            findings: self.findings,
            outcome: self.outcome.and_then(|first| Ok((first, other.outcome?))),
            redacted: self.redacted || other.redacted,
        }
    }

    /// The verdict on a field that may be absent.
    pub fn optional(verdict: Option<Self>) -> Verdict<Option<T>> {
        verdict.map_or_else(|| Verdict::allow(None), |verdict| verdict.map(Some))
    }

    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Verdict<U> {
        let Self { findings, outcome, redacted } = self;
        Verdict { findings, outcome: outcome.map(convert), redacted }
    }
}

impl Findings {
    /// Adds what was found in one field of a request, and gives that field's outcome.
    pub fn absorb<T>(&mut self, verdict: Verdict<T>) -> Result<T, Violation> {
        self.append(verdict.findings);
        verdict.outcome
    }
}

/// What would become of a text.
#[derive(serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Shown<'a> {
    action: Action,
    #[serde(flatten)]
    findings: &'a Findings,
    /// The text, if it was redacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    /// The stable name of the refusal, if it was blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<RefusalCode>,
    /// Why, if it was blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outcome = self.outcome.as_ref();
        let text = outcome.ok().filter(|_| self.redacted).map(|text| text.as_str());
        let reason = outcome.err().map(|violation| violation.reason.as_str());
        let code = outcome.err().map(Violation::code);
        Shown { action: self.action(), findings: &self.findings, text, code, reason }
            .serialize(serializer)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Verdict {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Verdict".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Shown::json_schema(generator)
    }
}
