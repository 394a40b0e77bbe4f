//! Reads rule files. `docs/rules.md` gives their format.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::Deserialize;

use super::matcher::Matcher;
use super::stance::Mood;
use crate::view::View;
use crate::view::fold::fold;
use crate::{Error, Severity};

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
    "role_delimiter_smuggling.yaml"
];

/// Threat notes are full of these payloads, so only the cache refuses them.
pub(super) const CACHE_FILES: &[(&str, &str)] =
    rule_files!["sql_injection.yaml", "code_injection.yaml", "cross_tenant_access.yaml"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    category: String,
    #[serde(default)]
    terms: BTreeMap<String, String>,
    rules: Vec<RuleEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    id: String,
    category: Option<String>,
    #[serde(default)]
    severity: Severity,
    #[serde(default)]
    mood: Mood,
    #[serde(default)]
    raw: bool,
    patterns: Vec<String>,
    #[serde(default)]
    matches: Vec<String>,
    #[serde(default)]
    passes: Vec<String>,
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
    pub(super) severity: Severity,
    pub(super) mood: Mood,
    pub(super) target: Target,
    pub(super) matches: Vec<String>,
    pub(super) passes: Vec<String>,
    pub(super) pattern: String,
    regex: OnceLock<Regex>,
}

impl Rule {
    pub(super) fn syntax(&self) -> syntax::Config {
        let syntax = syntax::Config::new().utf8(false);
        match self.target {
            Target::View => syntax.unicode(false),
            Target::Raw | Target::Both => syntax.case_insensitive(true),
        }
    }

    /// Compiled on first use: most texts never come near most rules.
    #[expect(clippy::expect_used, reason = "tests compile built-in rules, and loading the rest")]
    pub(super) fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| self.compile().expect("a built-in rule is valid"))
    }

    fn compile(&self) -> Result<Regex, String> {
        let engine = Regex::config().utf8_empty(false).auto_prefilter(self.target != Target::View);
        let built = Regex::builder().configure(engine).syntax(self.syntax()).build(&self.pattern);
        built.map_err(|error| error.syntax_error().map_or(error.to_string(), ToString::to_string))
    }

    pub(super) fn describe(&self) -> String {
        let Self { id, category, severity, mood, target, pattern, .. } = self;
        format!("{id}\0{category}\0{severity:?}\0{mood:?}\0{target:?}\0{pattern}\0")
    }

    /// Compiles the rule and holds it to its own examples.
    pub(super) fn check(self) -> Result<Self, String> {
        let regex = self.compile()?;
        if regex.is_match("") {
            return Err("the pattern matches empty text, and so everything".into());
        }
        let rule = Self { regex: regex.into(), ..self };
        let matcher = Matcher::new(vec![rule.clone()]);
        let fires = |text: &String| {
            let mut fired = false;
            matcher.find(text, &View::of(text), &mut |_, _| fired = true);
            fired
        };
        if let Some(example) = rule.matches.iter().find(|example| !fires(example)) {
            return Err(format!("it misses its example {example:?}"));
        }
        if let Some(example) = rule.passes.iter().find(|example| fires(example)) {
            return Err(format!("it fires on {example:?}, which it should pass"));
        }
        Ok(rule)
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

pub(super) fn from_file(path: &Path, existing: &[Rule]) -> Result<Vec<Rule>, Error> {
    let load = || -> Result<Vec<Rule>, String> {
        let yaml = crate::read_text(path).map_err(|error| error.to_string())?;
        let mut rules: Vec<Rule> = Vec::new();
        for rule in parse(&yaml, Target::Both)? {
            let id = rule.id.clone();
            if existing.iter().chain(&rules).any(|other| other.id == id) {
                return Err(format!("rule {id}: another rule has this id"));
            }
            if rule.mood != Mood::Any {
                return Err(format!("rule {id}: `mood` is for built-in rules only"));
            }
            rules.push(rule.check().map_err(|problem| format!("rule {id}: {problem}"))?);
        }
        Ok(rules)
    };
    load().map_err(|problem| Error::Rules { path: path.into(), problem })
}

/// Reads Zerda's pattern file. As specified, one that cannot be read is only a warning.
pub(super) fn from_patterns(path: &Path) -> Result<Vec<Rule>, Error> {
    let text = match crate::read_text(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::InvalidData => {
            return Err(Error::Rules { path: path.into(), problem: cause.to_string() });
        }
        read => read.unwrap_or_else(|cause| {
            tracing::warn!(path = %path.display(), %cause, "injection_patterns_unreadable");
            String::new()
        }),
    };
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    let patterns = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let build = |(pattern, line): (&str, usize)| {
        let rule = Rule {
            id: format!("custom.line_{line}"),
            category: "custom_pattern".into(),
            severity: Severity::High,
            mood: Mood::Any,
            target: Target::Both,
            matches: Vec::new(),
            passes: Vec::new(),
            pattern: pattern.into(),
            regex: OnceLock::new(),
        };
        rule.check()
            .map_err(|it| Error::Rules { path: path.into(), problem: format!("line {line}: {it}") })
    };
    patterns.map(build).collect()
}

fn parse(yaml: &str, target: Target) -> Result<Vec<Rule>, String> {
    let file: RuleFile = serde_saphyr::from_str(yaml).map_err(|error| error.to_string())?;
    let build = |entry: RuleEntry| {
        let mut pattern = format!("(?:{})", entry.patterns.join(")|(?:"));
        for (name, term) in &file.terms {
            // A term is a list of alternatives that may run over several lines.
            let term = term.lines().map(str::trim).collect::<Vec<_>>().join("|");
            pattern = pattern.replace(&format!("{{{name}}}"), &format!("(?:{term})"));
        }
        let target = if entry.raw { Target::Raw } else { target };
        Rule {
            id: entry.id,
            category: entry.category.unwrap_or_else(|| file.category.clone()),
            severity: entry.severity,
            mood: entry.mood,
            target,
            matches: entry.matches,
            passes: entry.passes,
            pattern: if target == Target::View { spell_as_view(&pattern) } else { pattern },
            regex: OnceLock::new(),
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
