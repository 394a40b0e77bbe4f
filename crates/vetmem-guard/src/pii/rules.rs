//! Reads recognisers from files. `docs/personal-data.md` gives their format.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::checks::{self, Check};
use super::label::{self, Vocabulary};
use crate::Severity;
use crate::expression::Expression;
use crate::terms::with_terms;

macro_rules! rule_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../../rules/pii/", $name))),*] };
}

const FILES: [&str; 5] =
    rule_files!["numbers.yaml", "national.yaml", "network.yaml", "secrets.yaml", "personal.yaml"];

const DEFAULT_SCORE: f32 = 0.8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    #[serde(alias = "entity")]
    category: Option<String>,
    message: Option<String>,
    #[serde(default)]
    terms: BTreeMap<String, String>,
    /// Labels of what is not personal, such as "invoice".
    #[serde(default)]
    other_labels: Vec<String>,
    rules: Vec<RuleEntry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleEntry {
    id: String,
    #[serde(alias = "entity")]
    category: Option<String>,
    message: Option<String>,
    severity: Option<Severity>,
    score: Option<f32>,
    patterns: Vec<String>,
    unless: Vec<String>,
    field: Option<String>,
    check: Option<String>,
    labels: Vec<String>,
    hints: Vec<String>,
    alone: bool,
    digits: Option<usize>,
    words: Vec<String>,
    matches: Vec<String>,
    passes: Vec<String>,
}

pub(super) struct Rule {
    pub(super) id: String,
    pub(super) category: String,
    pub(super) message: Option<String>,
    pub(super) severity: Option<Severity>,
    /// Of a match, unless a check gives another.
    pub(super) score: f32,
    pub(super) pattern: Pattern,
    /// What excuses a match, if it is on the same line.
    pub(super) unless: Option<Pattern>,
    /// If given, the rule reads only the values whose key or header matches this.
    pub(super) field: Option<Pattern>,
    pub(super) check: Option<Check>,
    pub(super) labels: Vec<String>,
    pub(super) hints: Vec<String>,
    pub(super) needs_label: bool,
    pub(super) vocabulary: Arc<Vocabulary>,
    /// For speed, it is tried only near so many digits together, or in a text with one of `words`.
    pub(super) digits: Option<usize>,
    pub(super) words: Vec<String>,
    pub(super) matches: Vec<String>,
    pub(super) passes: Vec<String>,
    pub(super) digest: String,
}

/// Compiled on first use: most texts never come near most rules.
pub(super) struct Pattern {
    sources: Vec<String>,
    is_built_in: bool,
    regex: OnceLock<Expression>,
}

impl Pattern {
    #[expect(clippy::expect_used, reason = "tests compile built-in rules, and loading the rest")]
    pub(super) fn regex(&self) -> &Expression {
        self.regex.get_or_init(|| self.compile().expect("a built-in rule is valid"))
    }

    /// Built-in patterns have ASCII classes, so that `\b` holds beside Chinese text too.
    pub(super) fn compile(&self) -> Result<Expression, String> {
        let syntax = syntax::Config::new().utf8(false).unicode(!self.is_built_in);
        Expression::new(&self.sources, syntax.case_insensitive(!self.is_built_in), Regex::config())
    }
}

#[expect(clippy::expect_used, reason = "tests load the built-in rules")]
pub(super) fn built_in() -> &'static [Arc<Rule>] {
    static RULES: LazyLock<Vec<Arc<Rule>>> =
        LazyLock::new(|| parse(&FILES, true).expect("the built-in rules are valid"));
    &RULES
}

/// The rules of some files, which share one vocabulary.
pub(super) fn parse(files: &[&str], is_built_in: bool) -> Result<Vec<Arc<Rule>>, String> {
    let read = |yaml: &&str| serde_saphyr::from_str(yaml).map_err(|error| error.to_string());
    let mut files: Vec<RuleFile> = files.iter().map(read).collect::<Result<_, _>>()?;
    let mut vocabulary = Vocabulary::default();
    for file in &mut files {
        let of_rules = file.rules.iter_mut().flat_map(|rule| [&mut rule.labels, &mut rule.hints]);
        for label in of_rules.chain([&mut file.other_labels]).flatten() {
            let spelt = label::spelt(label);
            *label =
                spelt.ok_or_else(|| format!("the label {label:?} must be one or two words"))?;
            vocabulary.add(label);
        }
    }
    let vocabulary = Arc::new(vocabulary);
    let mut rules = Vec::new();
    for mut file in files {
        for entry in std::mem::take(&mut file.rules) {
            let id = entry.id.clone();
            let rule = build(entry, &file, &vocabulary, is_built_in);
            rules.push(Arc::new(rule.map_err(|problem| format!("rule {id}: {problem}"))?));
        }
    }
    Ok(rules)
}

fn build(
    entry: RuleEntry,
    file: &RuleFile,
    vocabulary: &Arc<Vocabulary>,
    is_built_in: bool,
) -> Result<Rule, String> {
    let category = entry.category.clone().or_else(|| file.category.clone()).unwrap_or_default();
    let is_name = category.starts_with(|first: char| first.is_ascii_alphabetic())
        && category.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if entry.id.is_empty() || entry.patterns.is_empty() || !is_name {
        return Err("it needs an `id`, `patterns`, and a `category` such as EMPLOYEE_ID".into());
    }
    let settings = format!("{entry:?} {:?} {:?}", file.terms, file.other_labels);
    let pattern = |sources: &[String]| {
        let expand = |source| with_terms(std::slice::from_ref(source), &file.terms);
        let sources = sources.iter().map(expand).collect();
        Pattern { sources, is_built_in, regex: OnceLock::new() }
    };
    let needs_label = !entry.labels.is_empty() && !entry.alone;
    let mut words = entry.words;
    if is_built_in && needs_label {
        words.extend(entry.labels.iter().map(|label| label::opening_of(label).to_owned()));
    }
    Ok(Rule {
        id: entry.id,
        category,
        message: entry.message.or_else(|| file.message.clone()),
        severity: entry.severity,
        score: entry.score.unwrap_or(DEFAULT_SCORE),
        pattern: pattern(&entry.patterns),
        unless: (!entry.unless.is_empty()).then(|| pattern(&entry.unless)),
        field: entry.field.map(|field| pattern(&[field])),
        check: entry.check.as_deref().map(checks::named).transpose()?,
        needs_label,
        labels: entry.labels,
        hints: entry.hints,
        vocabulary: Arc::clone(vocabulary),
        digits: entry.digits,
        words,
        matches: entry.matches,
        passes: entry.passes,
        digest: hex::encode(Sha256::digest(settings)),
    })
}
