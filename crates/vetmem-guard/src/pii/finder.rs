//! Runs the rules, each only where it could match.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::candidate::{Candidate, Labels};
use super::fields::{self, Field};
use super::plain;
use super::rules::{self, Rule};
use crate::Error;
use crate::expression;
use crate::offsets::{slice, whole_chars};

/// After refusing a candidate this short, look for another inside it. Any longer would be quadratic.
const MAX_RETRIED: usize = 48;

/// Digits with no more than this between them are one run.
const MAX_GAP: usize = 3;

/// How far a value may reach beyond its run of digits.
const MARGIN: usize = 20;

/// How much of its line may excuse a match.
const EXCUSE_REACH: usize = 200;

const MAX_ADDED_RULES: usize = 1000;

pub(super) struct Finder {
    rules: Vec<Arc<Rule>>,
    words: AhoCorasick,
    /// The rule that each of those words wakes.
    woken: Vec<usize>,
}

pub(super) struct Found {
    pub(super) rule: usize,
    pub(super) span: Range<usize>,
    pub(super) score: f32,
}

struct Run {
    span: Range<usize>,
    digits: usize,
}

impl Finder {
    #[expect(clippy::expect_used, reason = "the words of some rules are far below its limits")]
    pub(super) fn new(rules: Vec<Arc<Rule>>) -> Self {
        let of_rule = |index: usize| rules[index].words.iter().map(move |word| (word, index));
        let (words, woken): (Vec<_>, _) = (0..rules.len()).flat_map(of_rule).unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        Self { words: builder.build(words).expect("a few words"), woken, rules }
    }

    pub(super) fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    /// `key` is the name that all of `text` has, if it is a value in JSON.
    pub(super) fn find(&self, text: &str, key: Option<&str>, report: &mut dyn FnMut(Found)) {
        let (plain, map) = plain::copy(text);
        let mut fields = fields::of(&plain, |name| self.is_telling(name));
        if let Some(name) = key.filter(|_| fields.is_empty()) {
            fields.push(Field { name, span: 0..plain.len() });
        }
        let runs = runs_of_digits(&plain);
        let is_awake = self.awake([&plain, key.unwrap_or_default()]);
        for (index, rule) in self.rules.iter().enumerate().filter(|(index, _)| is_awake[*index]) {
            let mut search = Search { rule, text: &plain, fields: &fields, previous: None };
            for window in windows(rule, &plain, &fields, &runs) {
                search.within(window, &mut |span, score| {
                    let span = whole_chars(text, map.source(span.start)..map.source(span.end));
                    report(Found { rule: index, span, score });
                });
            }
        }
    }

    fn awake(&self, texts: [&str; 2]) -> Vec<bool> {
        let mut is_awake: Vec<bool> = self.rules.iter().map(|rule| rule.words.is_empty()).collect();
        for word in texts.into_iter().flat_map(|text| self.words.find_overlapping_iter(text)) {
            is_awake[self.woken[word.pattern().as_usize()]] = true;
        }
        is_awake
    }

    /// Whether a header or a key says something to any rule.
    fn is_telling(&self, name: &str) -> bool {
        let mut by_vocabulary =
            self.rules.chunk_by(|a, b| Arc::ptr_eq(&a.vocabulary, &b.vocabulary));
        let is_label = by_vocabulary.any(|rules| {
            let label = rules[0].vocabulary.last_in(name).map(|nearest| nearest.label);
            rules.iter().flat_map(|rule| &rule.labels).any(|own| Some(own.as_str()) == label)
        });
        let mut patterns = self.rules.iter().filter_map(|rule| rule.field.as_ref());
        is_label || patterns.any(|pattern| pattern.regex().is_match(name))
    }
}

fn runs_of_digits(text: &str) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (at, _) in text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_digit()) {
        match runs.last_mut() {
            Some(run) if at - run.span.end <= MAX_GAP => {
                run.span.end = at + 1;
                run.digits += 1;
            }
            _ => runs.push(Run { span: at..at + 1, digits: 1 }),
        }
    }
    runs
}

/// The stretches of `text` in which `rule` is tried, in order.
fn windows(rule: &Rule, text: &str, fields: &[Field], runs: &[Run]) -> Vec<Range<usize>> {
    if let Some(pattern) = &rule.field {
        let named = fields.iter().filter(|field| pattern.regex().is_match(field.name));
        return named.map(|field| field.span.clone()).collect();
    }
    let Some(digits) = rule.digits else { return Vec::from_iter(Some(0..text.len())) };
    let mut windows: Vec<Range<usize>> = Vec::new();
    for Run { span, .. } in runs.iter().filter(|run| run.digits >= digits) {
        let start = span.start.saturating_sub(MARGIN);
        let end = text.len().min(span.end + MARGIN);
        match windows.last_mut() {
            Some(last) if last.end >= start => last.end = end,
            _ => windows.push(start..end),
        }
    }
    windows
}

/// One rule, as it goes through a text.
struct Search<'a> {
    rule: &'a Rule,
    text: &'a str,
    fields: &'a [Field<'a>],
    /// Its last value, if that had its label.
    previous: Option<Range<usize>>,
}

impl<'a> Search<'a> {
    fn within(&mut self, window: Range<usize>, report: &mut dyn FnMut(Range<usize>, f32)) {
        let regex = self.rule.pattern.regex();
        let mut at = window.start;
        while at < window.end
            && let Some(found) = regex.find(self.text, at..window.end)
        {
            let mut candidate = self.candidate(&found);
            if let Some(score) = self.confirm(&mut candidate) {
                at = candidate.span.end.max(found.whole.start + 1);
                let is_labelled = self.rule.needs_label
                    || (!self.rule.labels.is_empty() && candidate.label().is_own());
                self.previous = is_labelled.then(|| candidate.span.clone());
                report(candidate.span, score);
            } else {
                let is_retried = found.whole.len() <= MAX_RETRIED && self.rule.field.is_none();
                at = if is_retried { found.whole.start + 1 } else { found.whole.end };
            }
        }
    }

    fn candidate(&self, found: &expression::Found) -> Candidate<'a> {
        let rule = self.rule;
        let span = found.value.clone();
        let field = self.fields.get(self.fields.partition_point(|field| field.span.end < span.end));
        Candidate {
            text: self.text,
            field: field.filter(|field| field.span.start <= span.start),
            span,
            match_start: found.whole.start,
            labels: Labels { vocabulary: &rule.vocabulary, own: &rule.labels, hints: &rule.hints },
            previous: self.previous.clone(),
            label: OnceCell::new(),
        }
    }

    fn confirm(&self, candidate: &mut Candidate) -> Option<f32> {
        let rule = self.rule;
        let score =
            rule.check.map_or(Some(rule.score), |check| check.run(candidate, rule.score))?;
        let is_excused = rule.unless.as_ref().is_some_and(|unless| {
            let Range { start, end } = candidate.span;
            let after = slice(self.text, end..self.text.len().min(end + EXCUSE_REACH));
            let start = start - candidate.line_before(EXCUSE_REACH).len();
            let end = end + after.find(['\n', '\r']).unwrap_or(after.len());
            unless.regex().is_match(slice(self.text, start..end))
        });
        let lacks_label = rule.needs_label && !candidate.label().is_own();
        (!candidate.span.is_empty() && !is_excused && !lacks_label).then_some(score)
    }
}

/// Reads a user's rules, and holds each to its own examples.
pub(super) fn read_added(path: &Path) -> Result<Vec<Arc<Rule>>, Error> {
    let load = || -> Result<Vec<Arc<Rule>>, String> {
        let yaml = crate::read_text(path).map_err(|error| error.to_string())?;
        let added = rules::parse(&[&yaml], false)?;
        if added.len() > MAX_ADDED_RULES {
            return Err(format!("a file may have {MAX_ADDED_RULES} rules"));
        }
        for (index, rule) in added.iter().enumerate() {
            let mut earlier = rules::built_in().iter().chain(&added[..index]);
            let checked = match earlier.any(|other| other.id == rule.id) {
                true => Err("another rule has this id".into()),
                false => check(rule),
            };
            checked.map_err(|problem| format!("rule {}: {problem}", rule.id))?;
        }
        Ok(added)
    };
    load().map_err(|problem| Error::Rules { path: path.into(), problem })
}

/// An example may put «guillemets» around exactly what is to be found.
fn check(rule: &Arc<Rule>) -> Result<(), String> {
    for pattern in [&rule.pattern].into_iter().chain(&rule.unless).chain(&rule.field) {
        if pattern.compile()?.is_match("") {
            return Err("a pattern matches empty text, and so everything".into());
        }
    }
    let finder = Finder::new(vec![Arc::clone(rule)]);
    let values = |example: &str| {
        let text = example.replace(['«', '»'], "");
        let mut values = Vec::new();
        finder.find(&text, None, &mut |found| values.push(slice(&text, found.span).to_owned()));
        values
    };
    for example in &rule.matches {
        let (found, marked): (_, Vec<_>) =
            (values(example), example.split(['«', '»']).skip(1).step_by(2).collect());
        if found.is_empty() {
            return Err(format!("it misses its example {example:?}"));
        } else if !marked.is_empty() && found != marked {
            return Err(format!("in its example {example:?} it finds {found:?}"));
        }
    }
    match rule.passes.iter().find(|example| !values(example).is_empty()) {
        Some(example) => Err(format!("it fires on {example:?}, which it should pass")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_examples_and_agrees_with_them() {
        let problem = |rule: &Arc<Rule>| {
            assert!(!rule.matches.is_empty() && !rule.passes.is_empty(), "{}", rule.id);
            assert!(crate::Entity::named(&rule.category).is_some(), "{}", rule.id);
            check(rule).err().map(|problem| format!("{}: {problem}", rule.id))
        };
        let problems: Vec<_> = rules::built_in().iter().filter_map(problem).collect();
        assert!(problems.is_empty(), "{problems:#?}");
    }
}
