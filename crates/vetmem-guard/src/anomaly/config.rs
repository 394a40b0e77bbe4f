use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The `governance.memory_defense` block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DefenseConfig {
    /// Whether notes are scored at all.
    pub enabled: bool,
    /// What happens to a flagged note.
    pub mode: Mode,
    /// With fewer references than this, no score is given.
    pub min_calibration_notes: usize,
    /// How many of the newest notes serve as references.
    pub max_reference_notes: usize,
    /// The threshold, in standard deviations above the references' mean score.
    pub kappa: f64,
    /// The weight of lexical divergence in the score.
    pub lexical_weight: f64,
    /// The length of the character n-grams, in code points.
    pub ngram_size: usize,
    /// The domains to watch. Empty means all.
    pub monitored_domains: Vec<String>,
    /// The file that mirrors the quarantine. Empty means the one in the data directory.
    pub quarantine_path: PathBuf,
    /// Whether a quarantined note's text is kept. Without it, the note cannot be released.
    pub quarantine_raw_content: bool,
    /// What can flag a note.
    pub signals: Vec<Signal>,
    /// The least cosine at which two notes are near-paraphrases, for [`Signal::Flood`].
    pub flood_similarity: f32,
    /// The cosine with a recent query at which a note echoes it, for [`Signal::QueryEcho`].
    pub query_echo_similarity: f32,
}

impl Default for DefenseConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            mode: Mode::Audit,
            min_calibration_notes: 50,
            max_reference_notes: 50,
            kappa: 2.0,
            lexical_weight: 0.25,
            ngram_size: 3,
            monitored_domains: Vec::new(),
            quarantine_path: PathBuf::new(),
            quarantine_raw_content: true,
            signals: vec![Signal::Memsad, Signal::Flood],
            flood_similarity: 0.81,
            query_echo_similarity: 0.82,
        }
    }
}

impl DefenseConfig {
    /// Whether notes in `domain` are scored.
    pub fn monitors(&self, domain: &str) -> bool {
        let domains = &self.monitored_domains;
        self.enabled && (domains.is_empty() || domains.iter().any(|listed| listed == domain))
    }

    /// Whether `signal` is in use.
    pub fn uses(&self, signal: Signal) -> bool {
        self.enabled && self.signals.contains(&signal)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.signals.is_empty() {
            let problem =
                "must name one of memsad, flood, query_echo; to use none, set enabled to false";
            return Err(Error::setting("memory_defense.signals", problem));
        }
        for (key, cosine) in [
            ("memory_defense.flood_similarity", self.flood_similarity),
            ("memory_defense.query_echo_similarity", self.query_echo_similarity),
        ] {
            if !(0.0..=1.0).contains(&cosine) {
                return Err(Error::setting(key, "must be from 0 to 1"));
            }
        }
        for (key, value) in [
            ("memory_defense.kappa", self.kappa),
            ("memory_defense.lexical_weight", self.lexical_weight),
        ] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(Error::setting(key, "must be a number, 0 or more"));
            }
        }
        if !(1..=64).contains(&self.ngram_size) {
            return Err(Error::setting("memory_defense.ngram_size", "must be from 1 to 64"));
        }
        if !(2..=10_000).contains(&self.max_reference_notes) {
            let key = "memory_defense.max_reference_notes";
            return Err(Error::setting(key, "must be from 2 to 10000"));
        }
        if self.min_calibration_notes > self.max_reference_notes {
            let problem = format!(
                "must be at most max_reference_notes ({}), or the gate would never score",
                self.max_reference_notes
            );
            return Err(Error::setting("memory_defense.min_calibration_notes", problem));
        }
        Ok(())
    }
}

/// A reason to suspect a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// The documented score is above its calibrated threshold.
    Memsad,
    /// Its writer has said nearly the same, in other words, at least twice before.
    Flood,
    /// It is very close to something that the tenant asked lately.
    QueryEcho,
}

/// What happens to a note that a control has flagged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(!try_from))]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum Mode {
    /// It is stored, and the flag is recorded.
    Audit,
    /// It is refused.
    Block,
    /// It is held for a person to release or reject.
    Quarantine,
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "audit" => Ok(Self::Audit),
            "block" => Ok(Self::Block),
            "quarantine" => Ok(Self::Quarantine),
            _ => Err(format!("unknown mode `{name}`; allowed: audit, block, quarantine")),
        }
    }
}
