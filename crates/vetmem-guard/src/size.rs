//! The size control.

use crate::{Control, Finding, Findings, GovernanceConfig, Verdict, Violation};

/// Holds whatever the settings say: offsets are kept in 32 bits, and databases stop near here too.
pub(crate) const CEILING_BYTES: usize = 512 * 1024 * 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) enum SizeLimit {
    /// For notes.
    Bytes { min: usize, max: usize },
    /// For the cache, whose limits count code points. `subject` is `Query` or `Response`.
    Chars { subject: &'static str, max: usize },
}

impl SizeLimit {
    /// `readable` is the most that the other controls can take.
    pub(crate) fn for_notes(config: &GovernanceConfig, readable: usize) -> Self {
        let ceiling = CEILING_BYTES.min(readable);
        match (config.enabled, config.limits.max_content_length) {
            (false, _) => Self::Bytes { min: 0, max: ceiling },
            (true, 0) => Self::Bytes { min: config.min_content_length, max: ceiling },
            (true, max) => Self::Bytes { min: config.min_content_length, max: max.min(ceiling) },
        }
    }

    pub(crate) fn chars(subject: &'static str, max: usize) -> Self {
        Self::Chars { subject, max: max.min(CEILING_BYTES / char::MAX_LEN_UTF8) }
    }

    pub(crate) fn without_minimum(self) -> Self {
        match self {
            Self::Bytes { max, .. } => Self::Bytes { min: 0, max },
            Self::Chars { .. } => self,
        }
    }

    pub(crate) fn max_bytes(self) -> usize {
        match self {
            Self::Bytes { max, .. } => max,
            Self::Chars { max, .. } => max * char::MAX_LEN_UTF8,
        }
    }

    /// The refusal of `text`, if it is too long or too short.
    pub(crate) fn check<T>(self, field: &str, text: &str) -> Option<Verdict<T>> {
        let length = text.len();
        let (rule, reason) = match self {
            Self::Bytes { max, .. } if length > max => {
                (self.rule(), format!("content is {length} bytes; the limit is {max}"))
            }
            Self::Bytes { min, .. } if length < min => (
                "min_content_length".into(),
                format!("content is {length} bytes; the minimum is {min}"),
            ),
            Self::Chars { subject, max } if length > max => {
                let length = Some(text.chars().count()).filter(|&length| length > max)?;
                (self.rule(), format!("{subject} length {length} exceeds limit {max}"))
            }
            _ => return None,
        };
        Some(refuse(field, text, &rule, reason))
    }

    pub(crate) fn refuse_unread<T>(self, field: &str) -> Verdict<T> {
        refuse(
            field,
            "",
            &self.rule(),
            format!("content exceeds the limit of {} bytes", self.max_bytes()),
        )
    }

    /// The setting that holds the maximum.
    fn rule(self) -> String {
        match self {
            Self::Bytes { .. } => "max_content_length".into(),
            Self::Chars { subject, .. } => format!("max_{}_length", subject.to_lowercase()),
        }
    }
}

pub(crate) fn refuse<T>(field: &str, text: &str, rule: &str, reason: String) -> Verdict<T> {
    let advice = match rule {
        "min_content_length" => "The text is too short to keep; say more, or leave it out.",
        "max_depth" => "The JSON is nested too deeply; flatten it.",
        _ => "The text is longer than the limit; shorten it, or send it in parts.",
    };
    let finding = Finding {
        message: advice.into(),
        field: field.into(),
        chars: 0..text.chars().count(),
        ..Finding::new(Control::Size, "content_length", rule, 0..text.len())
    };
    let mut findings = Findings::default();
    findings.push(|| finding.clone());
    let outcome = Err(Violation { reason, finding: Box::new(finding) });
    Verdict { findings, outcome, redacted: false }
}
