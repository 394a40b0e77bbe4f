//! The `governance:` block.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::anomaly::{DefenseConfig, Mode};
use crate::steering::ToolCallsConfig;
use crate::{Entity, Error};

/// The controls that notes and recall queries pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GovernanceConfig {
    /// Switches the size and injection controls. The other two have their own switches.
    pub enabled: bool,
    /// The fewest bytes that a note may have.
    pub min_content_length: usize,
    /// Limits on size and time.
    pub limits: LimitsConfig,
    /// The injection control.
    pub injection: InjectionConfig,
    /// Which of an agent's tool calls are held.
    pub tool_calls: ToolCallsConfig,
    /// The PII control.
    pub pii: PiiConfig,
    /// The anomaly gate.
    pub memory_defense: DefenseConfig,
}

impl Default for GovernanceConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            min_content_length: 1,
            limits: LimitsConfig::default(),
            injection: InjectionConfig::default(),
            tool_calls: ToolCallsConfig::default(),
            pii: PiiConfig::default(),
            memory_defense: DefenseConfig::default(),
        }
    }
}

impl GovernanceConfig {
    /// Checks what the types alone cannot.
    pub fn validate(&self) -> Result<(), Error> {
        let max = self.limits.max_content_length;
        if max != 0 && self.min_content_length > max {
            let problem = format!("must be at most limits.max_content_length ({max})");
            return Err(Error::setting("min_content_length", problem));
        }
        if Duration::try_from_secs_f64(self.limits.recall_timeout_seconds).is_err() {
            return Err(Error::setting("limits.recall_timeout_seconds", "must be 0 or more"));
        }
        self.injection.validate()?;
        self.memory_defense.validate()
    }
}

/// Limits on size and time. Zero switches a limit off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LimitsConfig {
    /// The most bytes that a note may have.
    pub max_content_length: usize,
    /// How long a recall may take.
    pub recall_timeout_seconds: f64,
}

impl Default for LimitsConfig {
    fn default() -> Self {
        Self { max_content_length: 50 * 1024 * 1024, recall_timeout_seconds: 30.0 }
    }
}

/// Changes to the built-in injection detector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InjectionConfig {
    /// What becomes of an attack. Only a note can wait in quarantine: all else is then refused.
    pub mode: Mode,
    /// Whether to refuse every phrase that the specifications spell out, whatever surrounds it.
    pub literal: bool,
    /// A YAML file of further rules.
    pub rules_path: Option<PathBuf>,
    /// Rule ids, or whole categories, to switch off.
    pub disabled_rules: Vec<String>,
    /// Whether the learned layer runs behind the rules.
    pub learned: bool,
    /// The probability at which the learned layer blocks. Lower catches more, honest text too.
    pub threshold: f64,
}

impl Default for InjectionConfig {
    fn default() -> Self {
        Self {
            mode: Mode::Block,
            literal: false,
            rules_path: None,
            disabled_rules: Vec::new(),
            learned: true,
            threshold: 0.5,
        }
    }
}

impl InjectionConfig {
    /// Checks what the types alone cannot.
    pub fn validate(&self) -> Result<(), Error> {
        if (0.05..1.0).contains(&self.threshold) {
            return Ok(());
        }
        Err(Error::setting("injection.threshold", "must be at least 0.05 and less than 1"))
    }
}

/// The PII control.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PiiConfig {
    /// Whether to look for PII at all.
    pub enabled: bool,
    /// What to do with it.
    pub action: PiiAction,
    /// The types that are treated otherwise, by name. Naming one here also asks for it to be found.
    pub actions: BTreeMap<String, PiiAction>,
    /// A YAML file of further recognisers.
    pub rules_path: Option<PathBuf>,
    /// What takes the place of redacted text. `{entity}` in it stands for the type's name.
    pub redact_placeholder: String,
    /// The types to find. Empty means all but IP addresses, URLs, domains and `NRP`.
    pub entities: Vec<Entity>,
    /// Types to leave alone.
    pub exclude_entities: Vec<Entity>,
    /// Values that are never PII, compared whole and without case.
    pub allowed_terms: Vec<String>,
    /// The language of the text, which only the model for names depends on.
    pub language: String,
    /// The model that finds names: a hub name, a folder, `builtin` or `none`.
    pub nlp_model: String,
}

impl Default for PiiConfig {
    fn default() -> Self {
        Self {
            enabled: false,
            action: PiiAction::Log,
            actions: BTreeMap::new(),
            rules_path: None,
            redact_placeholder: "[REDACTED]".into(),
            entities: Vec::new(),
            exclude_entities: Vec::new(),
            allowed_terms: Vec::new(),
            language: "en".into(),
            nlp_model: "en_core_web_sm".into(),
        }
    }
}

impl PiiConfig {
    /// Whether these settings ask for `entity` to be found.
    pub fn wants(&self, entity: Entity) -> bool {
        let listed = if self.entities.is_empty() {
            !entity.is_threat_indicator() && entity != Entity::Nrp
        } else {
            self.entities.contains(&entity)
        };
        let is_named = listed || self.own_action(entity.name()).is_some();
        self.enabled && is_named && !self.exclude_entities.contains(&entity)
    }

    /// What these settings do with the type that has this name.
    pub fn action_for(&self, entity: &str) -> PiiAction {
        self.own_action(entity).unwrap_or(self.action)
    }

    /// An environment variable gives a name in lower case, which sorts last, and so wins.
    fn own_action(&self, entity: &str) -> Option<PiiAction> {
        let own = self.actions.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(entity));
        own.map(|(_, action)| *action)
    }
}

/// What happens to text that holds PII.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum PiiAction {
    /// Report it and keep the text.
    Log,
    /// Replace it with the placeholder.
    Redact,
    /// Refuse the text.
    Block,
    /// Replace it with a token that is the same wherever that value stands. A secret is redacted.
    Pseudonymize,
}

impl TryFrom<String> for PiiAction {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "log" => Ok(Self::Log),
            "redact" => Ok(Self::Redact),
            "block" => Ok(Self::Block),
            "pseudonymize" | "pseudonymise" => Ok(Self::Pseudonymize),
            _ => Err(format!("unknown action `{name}`; allowed: log, redact, block, pseudonymize")),
        }
    }
}
