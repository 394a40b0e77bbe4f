use serde::{Serialize, Serializer};
use vetmem_guard::anomaly::Decision;
use vetmem_guard::{Findings, RefusalCode, RefusalFields, Violation};

use super::{Hit, Status};

/// What came of remembering a note.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[must_use = "the note may have been refused"]
pub struct Remembered {
    /// Stored, blocked or quarantined.
    pub status: Status,
    /// The note's id, unless it was blocked. A chat has none.
    pub id: Option<String>,
    /// What the size, injection and PII controls found.
    #[serde(flatten)]
    pub findings: Findings,
    /// Whether anything was redacted.
    pub redacted: bool,
    /// The anomaly gate's decision, if the note got that far.
    pub anomaly: Option<Decision>,
    /// If it was stored, the few notes of its subject that are most like it, nearest first. One
    /// of them may be a note that it should supersede.
    pub related: Vec<Hit>,
    /// The ids of the writer's earlier notes that it showed to be a flood, now in quarantine.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_quarantined: Vec<String>,
    /// For a chat, the outcome of each turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Remembered>,
    /// Whether it was imported or is a turn of a chat, and the store has it already.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchanged: bool,
    /// Why it was not stored. JSON gives this as `code` and `reason`.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "Option<vetmem_guard::RefusalFields>"))]
    pub refusal: Option<Refusal>,
}

impl Remembered {
    /// An outcome with no findings, which the gate has not seen.
    pub(super) fn new(status: Status, id: Option<String>, refusal: Option<Refusal>) -> Self {
        Self {
            status,
            id,
            findings: Findings::default(),
            redacted: false,
            anomaly: None,
            related: Vec::new(),
            also_quarantined: Vec::new(),
            turns: Vec::new(),
            unchanged: false,
            refusal,
        }
    }

    /// The id of a stored note, or the refusal as an error.
    pub fn into_result(self) -> Result<String, Refusal> {
        self.refusal.map_or(Ok(self.id.unwrap_or_default()), Err)
    }
}

/// Why a note or a query was turned away.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It broke a size limit, or holds PII where that blocks.
    #[error(transparent)]
    Governance(Violation),
    /// It holds a prompt injection.
    #[error(transparent)]
    Injection(Violation),
    /// The anomaly gate stopped it.
    #[error("{0}")]
    Anomaly(Box<Decision>),
    /// It was imported from a quarantine, and stays in one.
    #[error("the note was in quarantine when it was exported")]
    StillQuarantined,
    /// It was imported after its time.
    #[error("the note has expired since it was exported")]
    Expired,
    /// It was imported from a quarantine that keeps no content.
    #[error("the note's text was never kept, as quarantine_raw_content was false")]
    TextNotKept,
    /// It was imported or ingested after it, or all of its subject's, was erased.
    #[error("it was erased; an import or an ingest brings it back with `restore`")]
    Erased,
    /// A reviewer has rejected the same text, so it is held again.
    #[error("a reviewer has rejected this text before")]
    RejectedBefore,
    /// It was imported with a subject that no name could erase.
    #[error(
        "its subject was redacted in another store, so it could not be erased by name here; \
         export it with `reveal` or with that subject's name, or use `vetmem migrate`"
    )]
    SubjectRedacted,
}

impl Refusal {
    /// The stable name of the refusal.
    pub fn code(&self) -> RefusalCode {
        match self {
            Self::Governance(violation) | Self::Injection(violation) => violation.code(),
            Self::Anomaly(_) => RefusalCode::Anomaly,
            Self::StillQuarantined => RefusalCode::StillQuarantined,
            Self::Expired => RefusalCode::Expired,
            Self::TextNotKept => RefusalCode::TextNotKept,
            Self::Erased => RefusalCode::Erased,
            Self::RejectedBefore => RefusalCode::RejectedBefore,
            Self::SubjectRedacted => RefusalCode::SubjectRedacted,
        }
    }
}

impl From<Violation> for Refusal {
    fn from(violation: Violation) -> Self {
        if violation.is_injection() {
            Self::Injection(violation)
        } else {
            Self::Governance(violation)
        }
    }
}

impl Serialize for Refusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RefusalFields { code: self.code(), reason: self.to_string() }.serialize(serializer)
    }
}
