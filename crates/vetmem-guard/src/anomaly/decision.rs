use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{DefenseConfig, Mode, Signal};

/// Why the gate decided as it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The gate is off.
    Disabled,
    /// The note's domain is not watched.
    DomainNotMonitored,
    /// The note has no usable vector.
    CandidateEmbeddingUnavailable,
    /// There are too few references.
    CalibrationInsufficient,
    /// The references cannot be scored against each other.
    CalibrationUnscorable,
    /// The note is ordinary.
    ScoreWithinThreshold,
    /// The note is not.
    ScoreAboveThreshold,
    /// The note is one of a flood.
    Flood,
    /// The note echoes a query.
    QueryEcho,
}

/// A cosine, and the value at which it flags a note.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reading {
    /// The cosine.
    pub similarity: f32,
    /// The least that flags.
    pub threshold: f32,
}

/// The gate's decision on one note. The scores are `None` if it stopped short of scoring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Decision {
    /// Whether the gate is on.
    pub enabled: bool,
    /// The configured mode.
    pub mode: Mode,
    /// The mode if the note is flagged, and otherwise `Audit`.
    pub action: Mode,
    /// Whether the note is anomalous.
    pub flagged: bool,
    /// Why.
    pub reason: Reason,
    /// The first 16 hex digits of the text's SHA-256.
    pub content_hash: String,
    /// `memsad_score`, plus `lexical_jsd` times its weight.
    pub score: Option<f64>,
    /// The score above which a note is flagged.
    pub threshold: Option<f64>,
    /// Halfway between `max_similarity` and `mean_similarity`.
    pub memsad_score: Option<f64>,
    /// The Jensen-Shannon divergence of the note's n-grams from the references'.
    pub lexical_jsd: Option<f64>,
    /// The cosine of the nearest reference.
    pub max_similarity: Option<f64>,
    /// The mean cosine of the references.
    pub mean_similarity: Option<f64>,
    /// The mean of the references' own scores, each against the rest.
    pub calibration_mean: Option<f64>,
    /// Their sample standard deviation.
    pub calibration_std: Option<f64>,
    /// How many references there were.
    pub reference_count: usize,
    /// The signals that flagged it. `reason` is the first one's.
    pub signals: Vec<Signal>,
    /// The cosine of the writer's second nearest note, if it has two.
    pub flood: Option<Reading>,
    /// The cosine of the nearest recent query, if there is one.
    pub query_echo: Option<Reading>,
}

impl Decision {
    pub(super) fn unscored(config: &DefenseConfig, text: &str, reason: Reason) -> Self {
        Self {
            enabled: config.enabled,
            mode: config.mode,
            action: Mode::Audit,
            flagged: false,
            reason,
            content_hash: hex::encode(&Sha256::digest(text)[..8]),
            score: None,
            threshold: None,
            memsad_score: None,
            lexical_jsd: None,
            max_similarity: None,
            mean_similarity: None,
            calibration_mean: None,
            calibration_std: None,
            reference_count: 0,
            signals: Vec::new(),
            flood: None,
            query_echo: None,
        }
    }

    /// Whether the gate got past its short circuits, so that further signals apply.
    pub fn was_judged(&self) -> bool {
        self.flagged || self.reason == Reason::ScoreWithinThreshold
    }

    pub(super) fn flag(&mut self, signal: Signal) {
        if !self.flagged {
            self.reason = match signal {
                Signal::Memsad => Reason::ScoreAboveThreshold,
                Signal::Flood => Reason::Flood,
                Signal::QueryEcho => Reason::QueryEcho,
            };
        }
        (self.flagged, self.action) = (true, self.mode);
        self.signals.push(signal);
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.action {
            Mode::Audit if self.flagged => "memory write flagged by anomaly defense: ",
            Mode::Audit => "memory write passed by anomaly defense: ",
            Mode::Block => "memory write blocked by anomaly defense: ",
            Mode::Quarantine => "memory write quarantined by anomaly defense: ",
        })?;
        let reading = if self.reason == Reason::Flood { self.flood } else { self.query_echo };
        match (self.reason, reading, self.score.zip(self.threshold)) {
            (Reason::Flood | Reason::QueryEcho, Some(Reading { similarity, threshold }), _) => {
                self.reason.serialize(&mut *f)?;
                write!(f, " similarity={similarity:.4} threshold={threshold:.4}")
            }
            (.., Some((score, limit))) => write!(f, "score={score:.4} threshold={limit:.4}"),
            _ => self.reason.serialize(f),
        }
    }
}
