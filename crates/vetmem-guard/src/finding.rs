use std::fmt;
use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize};

/// The control that made a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Control {
    /// The text is too long or too short.
    Size,
    /// The text gives orders to the model that reads it.
    Injection,
    /// The text holds personal data or a secret.
    Pii,
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How much a finding matters. An injection finding blocks only at `High`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing.
    Low,
    /// Worth a look.
    Medium,
    /// Worth stopping.
    #[default]
    High,
}

/// One thing that a control found. It says where, and never holds the text itself.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The control that found it.
    pub control: Control,
    /// The injection category, or the PII entity name.
    pub category: String,
    /// The rule or recogniser.
    pub rule: String,
    /// How much it matters.
    pub severity: Severity,
    /// Confidence, from 0 to 1.
    pub score: f64,
    /// One sentence for the writer: what was seen, and what they can do about it.
    pub message: String,
    /// A JSON Pointer to the string that it is in.
    pub field: String,
    /// Its bytes in the original string.
    #[serde(skip)]
    pub span: Range<usize>,
    /// The same span in code points, which JSON shows as `start` and `end`.
    #[serde(flatten)]
    pub chars: Range<usize>,
}

impl Finding {
    /// A finding that [`Findings::place`] has yet to give its field and code points.
    pub(crate) fn new(control: Control, category: &str, rule: &str, span: Range<usize>) -> Self {
        Self {
            control,
            category: category.into(),
            rule: rule.into(),
            severity: Severity::High,
            score: 1.0,
            message: String::new(),
            field: String::new(),
            span,
            chars: 0..0,
        }
    }

    /// As [`Findings::place`], for this one alone.
    pub(crate) fn placed(self, field: &str, text: &str) -> Self {
        let count = |end| text.get(..end).map_or(0, |start: &str| start.chars().count());
        Self { field: field.into(), chars: count(self.span.start)..count(self.span.end), ..self }
    }

    /// Whether it is an injection that is grave enough to refuse a text for.
    pub fn is_attack(&self) -> bool {
        self.control == Control::Injection && self.severity == Severity::High
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { control, category, rule, field, chars, .. } = self;
        write!(f, "{control}: {category} (rule {rule}) at {field} {chars:?}")
    }
}

/// The first [`Findings::CAP`] findings, and a count of them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Findings {
    #[serde(rename = "findings")]
    listed: Vec<Finding>,
    #[serde(rename = "findings_total")]
    total: usize,
}

impl Findings {
    /// The most findings that are listed.
    pub const CAP: usize = 100;

    /// How many there were, listed or not.
    pub fn total(&self) -> usize {
        self.total
    }

    /// The first that [is an attack](Finding::is_attack).
    pub fn attack(&self) -> Option<&Finding> {
        self.listed.iter().find(|finding| finding.is_attack())
    }

    /// Counts a finding, and builds it only if there is room to list it.
    pub(crate) fn push(&mut self, finding: impl FnOnce() -> Finding) {
        self.total += 1;
        if self.listed.len() < Self::CAP {
            self.listed.push(finding());
        }
    }

    /// Adds those of another text.
    pub fn append(&mut self, other: Self) {
        self.total += other.total;
        let room = Self::CAP - self.listed.len();
        self.listed.extend(other.listed.into_iter().take(room));
    }

    /// Gives each finding the span that `moved` makes of its own.
    pub(crate) fn move_spans(&mut self, moved: impl Fn(Range<usize>) -> Range<usize>) {
        for finding in &mut self.listed {
            finding.span = moved(finding.span.clone());
        }
    }

    /// Sorts the findings and says where they are, reading `text` once however many there are.
    pub(crate) fn place(&mut self, field: &str, text: &str) {
        self.listed.sort_by_key(|finding| finding.span.start);
        let mut edges: Vec<(usize, &mut usize)> = Vec::with_capacity(self.listed.len() * 2);
        for finding in &mut self.listed {
            finding.field = field.into();
            edges.push((finding.span.start, &mut finding.chars.start));
            edges.push((finding.span.end, &mut finding.chars.end));
        }
        edges.sort_by_key(|(byte, _)| *byte);
        let mut read = 0;
        let mut chars = 0;
        for (byte, slot) in edges {
            chars += text.get(read..byte).map_or(0, |between| between.chars().count());
            (read, *slot) = (byte, chars);
        }
    }
}

impl Deref for Findings {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.listed
    }
}
