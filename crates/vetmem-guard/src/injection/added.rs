//! Reads the rules and patterns that a user adds, and holds each to its own examples.

use std::path::Path;

use super::matcher::Matcher;
use super::rules::{self, Rule, Target};
use super::stance::Mood;
use crate::view::View;
use crate::{Error, Trust};

pub(super) fn from_rules(path: &Path, existing: &[Rule]) -> Result<Vec<Rule>, Error> {
    let load = || -> Result<Vec<Rule>, String> {
        let yaml = crate::read_text(path).map_err(|error| error.to_string())?;
        let mut rules: Vec<Rule> = Vec::new();
        for rule in rules::parse(&yaml, Target::Both)? {
            let id = rule.id.clone();
            let checked = if existing.iter().chain(&rules).any(|other| other.id == id) {
                Err("another rule has this id".into())
            } else if rule.mood != Mood::Any || rule.may_be_correction {
                Err("`mood` and `may_be_correction` are for built-in rules only".into())
            } else if rule.up_to == Trust::Trusted {
                Err("`up_to` may be untrusted, unknown or user; trusted text is not checked".into())
            } else {
                check(rule)
            };
            rules.push(checked.map_err(|problem| format!("rule {id}: {problem}"))?);
        }
        Ok(rules)
    };
    load().map_err(|problem| Error::Rules { path: path.into(), problem })
}

/// Reads Zerda's pattern file. As specified, one that cannot be read is only a warning.
pub(super) fn from_patterns(path: &Path) -> Result<Vec<Rule>, Error> {
    let failed = |problem| Error::Rules { path: path.into(), problem };
    let text = match crate::read_text(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::InvalidData => {
            return Err(failed(cause.to_string()));
        }
        read => read.unwrap_or_else(|cause| {
            tracing::warn!(path = %path.display(), %cause, "injection_patterns_unreadable");
            String::new()
        }),
    };
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    let patterns = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let build = |(pattern, line): (&str, usize)| {
        let rule = Rule::custom(format!("custom.line_{line}"), from_python(pattern));
        check(rule).map_err(|problem| failed(format!("line {line}: {problem}")))
    };
    patterns.map(build).collect()
}

/// Respells the escapes that mean one thing to Python, for which the file was written, and another
/// or nothing here.
fn from_python(pattern: &str) -> String {
    let mut respelt = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some(angle @ ('<' | '>')) => respelt.push(angle),
            Some('Z') => respelt.push_str(r"\z"),
            Some(escaped) => respelt.extend(['\\', escaped]),
            None => respelt.push(character),
        }
    }
    respelt
}

pub(super) fn check(rule: Rule) -> Result<Rule, String> {
    let rule = rule.compile_now()?;
    let matcher = Matcher::new(vec![rule.clone()]);
    let fires = |text: &String| {
        let mut fired = false;
        matcher.find(text, &View::of(text), Trust::Untrusted, &mut |_, _| fired = true);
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
