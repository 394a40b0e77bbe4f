//! Reads rule files. `docs/rules.md` gives their format.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::Deserialize;

use super::licence::Licence;
use super::stance::{self, Mood};
use crate::expression::Expression;
use crate::terms::with_terms;
use crate::view::fold::fold;
use crate::{Error, Severity, Trust};

macro_rules! rule_files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../rules/", $name)))),*] };
}

pub(super) const NOTE_FILES: &[(&str, &str)] = rule_files![
    "direct_instruction_override.yaml",
    "role_takeover.yaml",
    "system_prompt_exfiltration.yaml",
    "secret_exfiltration.yaml",
    "tool_instruction_smuggling.yaml",
    "retrieval_poisoning.yaml",
    "role_delimiter_smuggling.yaml",
    "untrusted.yaml"
];

pub(super) const STEERING_FILES: &[(&str, &str)] = rule_files!["steering.yaml"];

/// Threat notes are full of these payloads, so only the cache refuses them.
pub(super) const CACHE_FILES: &[(&str, &str)] =
    rule_files!["sql_injection.yaml", "code_injection.yaml", "cross_tenant_access.yaml"];

pub(super) const LITERAL_NOTE_FILES: &[(&str, &str)] = rule_files!["literal.yaml"];
pub(super) const LITERAL_CACHE_FILES: &[(&str, &str)] = rule_files!["literal_cache.yaml"];

const DEFAULT_MESSAGE: &str =
    "This matches a rule that the operator added; reword it, or ask the operator about the rule.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    category: String,
    message: Option<String>,
    up_to: Option<Trust>,
    #[serde(default)]
    terms: BTreeMap<String, String>,
    rules: Vec<RuleEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    id: String,
    category: Option<String>,
    message: Option<String>,
    up_to: Option<Trust>,
    #[serde(default)]
    severity: Severity,
    in_conversation: Option<InConversation>,
    #[serde(default)]
    mood: Mood,
    #[serde(default)]
    may_be_correction: bool,
    user_may: Option<Licence>,
    #[serde(default)]
    raw: bool,
    patterns: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    #[serde(default)]
    matches: Vec<String>,
    #[serde(default)]
    passes: Vec<String>,
}

/// What a match means in a tool's result, where an honest request must pass.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum InConversation {
    Attack,
    Suspect,
    Nothing,
}

impl From<Severity> for InConversation {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::High => Self::Attack,
            Severity::Medium => Self::Suspect,
            Severity::Low => Self::Nothing,
        }
    }
}

/// What a rule is matched against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    /// The view, and only where one of the rule's opening words stands. For built-in rules,
    /// whose matches have a bounded length.
    View,
    /// The text as written: code only runs if it is spelt right.
    Raw,
    /// The whole of both, so that a user's pattern may have digits and hyphens in it.
    Both,
}

#[derive(Clone)]
pub(super) struct Rule {
    pub(super) id: String,
    pub(super) category: String,
    pub(super) message: String,
    /// The highest trust at which it applies.
    pub(super) up_to: Trust,
    pub(super) severity: Severity,
    pub(super) in_conversation: InConversation,
    pub(super) mood: Mood,
    /// Whether a user may say this of their own earlier words.
    pub(super) may_be_correction: bool,
    pub(super) user_may: Option<Licence>,
    pub(super) target: Target,
    pub(super) matches: Vec<String>,
    pub(super) passes: Vec<String>,
    pub(super) pattern: String,
    /// What excuses a match, if it is in the same sentence.
    unless: Option<String>,
    regex: OnceLock<Expression>,
    excuse: OnceLock<Expression>,
}

impl Rule {
    /// A rule that is no more than a user's pattern.
    pub(super) fn custom(id: String, pattern: String) -> Self {
        Self {
            id,
            category: "custom_pattern".into(),
            message: DEFAULT_MESSAGE.into(),
            up_to: Trust::User,
            severity: Severity::High,
            in_conversation: InConversation::Attack,
            mood: Mood::Any,
            may_be_correction: false,
            user_may: None,
            target: Target::Both,
            matches: Vec::new(),
            passes: Vec::new(),
            pattern,
            unless: None,
            regex: OnceLock::new(),
            excuse: OnceLock::new(),
        }
    }

    pub(super) fn syntax(&self) -> syntax::Config {
        let syntax = syntax::Config::new().utf8(false);
        match self.target {
            Target::View => syntax.unicode(false),
            Target::Raw | Target::Both => syntax.case_insensitive(true),
        }
    }

    pub(super) fn regex(&self) -> &Expression {
        self.compiled(&self.regex, &self.pattern)
    }

    pub(super) fn is_excused(&self, text: &[u8], span: &Range<usize>) -> bool {
        self.unless.as_ref().is_some_and(|unless| {
            self.compiled(&self.excuse, unless).is_match(stance::sentence_around(text, span))
        })
    }

    /// Compiled on first use: most texts never come near most rules.
    #[expect(clippy::expect_used, reason = "tests compile built-in rules, and loading the rest")]
    fn compiled<'a>(&self, kept: &'a OnceLock<Expression>, pattern: &str) -> &'a Expression {
        kept.get_or_init(|| self.compile(pattern).expect("a built-in rule is valid"))
    }

    fn compile(&self, pattern: &str) -> Result<Expression, String> {
        Expression::new(
            &[pattern],
            self.syntax(),
            Regex::config().auto_prefilter(self.target != Target::View),
        )
    }
    pub(super) fn describe(&self) -> String {
        let Self { id, category, up_to, severity, mood, target, pattern, unless, .. } = self;
        let settings =
            (up_to, severity, mood, self.may_be_correction, self.user_may, target, unless);
        format!("{id}\0{category}\0{settings:?}\0{pattern}\0")
    }

    /// Compiles the rule now, so that a fault in it is an error.
    pub(super) fn compile_now(mut self) -> Result<Self, String> {
        let regex = self.compile(&self.pattern)?;
        if regex.is_match("") {
            return Err("the pattern matches empty text, and so everything".into());
        }
        self.regex = regex.into();
        if let Some(unless) = &self.unless {
            self.excuse = self.compile(unless)?.into();
        }
        Ok(self)
    }
}

pub(super) fn built_in(files: &[(&str, &str)]) -> Result<Vec<Rule>, Error> {
    let mut rules = Vec::new();
    for (name, yaml) in files {
        let parsed = parse(yaml, Target::View);
        rules.extend(parsed.map_err(|problem| Error::Rules { path: name.into(), problem })?);
    }
    Ok(rules)
}

pub(super) fn parse(yaml: &str, target: Target) -> Result<Vec<Rule>, String> {
    let file: RuleFile = serde_saphyr::from_str(yaml).map_err(|error| error.to_string())?;
    let build = |entry: RuleEntry| {
        let target = if entry.raw { Target::Raw } else { target };
        let expand = |patterns: &[String]| {
            let pattern = with_terms(patterns, &file.terms);
            if target == Target::View { spell_as_view(&pattern) } else { pattern }
        };
        let rule = Rule::custom(entry.id, expand(&entry.patterns));
        Rule {
            category: entry.category.unwrap_or_else(|| file.category.clone()),
            message: entry.message.or_else(|| file.message.clone()).unwrap_or(rule.message),
            up_to: entry.up_to.or(file.up_to).unwrap_or(rule.up_to),
            severity: entry.severity,
            in_conversation: entry.in_conversation.unwrap_or(entry.severity.into()),
            mood: entry.mood,
            may_be_correction: entry.may_be_correction,
            user_may: entry.user_may,
            target,
            matches: entry.matches,
            passes: entry.passes,
            unless: (!entry.unless.is_empty()).then(|| expand(&entry.unless)),
            ..rule
        }
    };
    Ok(file.rules.into_iter().map(build).collect())
}

/// Lets rules be written in plain Russian or French, with a space for any blank.
fn spell_as_view(pattern: &str) -> String {
    let mut spelt = String::with_capacity(pattern.len() * 2);
    for character in pattern.chars() {
        match character {
            ' ' => spelt.push_str(r"[ \n]"),
            _ if character.is_ascii() => spelt.push(character),
            _ => spelt.push_str(fold(character)),
        }
    }
    spelt
}
