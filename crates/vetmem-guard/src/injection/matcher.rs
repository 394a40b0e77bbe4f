//! Runs many rules in about the time of one.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::literal::Extractor;

use super::rules::{Rule, Target};
use super::stance;
use crate::offsets::whole_chars;
use crate::view::View;

/// Longer openings wake fewer rules, and take longer to index.
const OPENING_BYTES: usize = 7;

pub(super) struct Matcher {
    rules: Vec<Rule>,
    /// Every way in which a built-in rule can begin.
    openings: AhoCorasick,
    /// For each opening, the rules to try there.
    woken: Vec<Vec<usize>>,
}

impl Matcher {
    #[expect(clippy::expect_used, reason = "only built-in rules get here, and tests load them")]
    pub(super) fn new(rules: Vec<Rule>) -> Self {
        let mut by_opening: BTreeMap<Vec<u8>, Vec<usize>> = BTreeMap::new();
        for (index, rule) in rules.iter().enumerate().filter(|(_, it)| it.target == Target::View) {
            for opening in openings(rule).expect("a built-in rule opens with fixed text") {
                by_opening.entry(opening).or_default().push(index);
            }
        }
        let openings = AhoCorasick::new(by_opening.keys()).expect("the openings are few");
        Self { rules, openings, woken: by_opening.into_values().collect() }
    }

    pub(super) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Reports each match with its span in `text`.
    pub(super) fn find<'a>(
        &'a self,
        text: &str,
        view: &View,
        report: &mut dyn FnMut(&'a Rule, Range<usize>),
    ) {
        self.find_at_openings(view, report);
        for rule in self.rules.iter().filter(|rule| rule.target != Target::View) {
            let mut spans = rule.regex().find_iter(text).peekable();
            if spans.peek().is_some() {
                spans.for_each(|found| report(rule, whole_chars(text, found.range())));
            } else if rule.target == Target::Both {
                let disguised = rule.regex().find_iter(&view.text);
                disguised.for_each(|found| report(rule, view.original_span(found.range())));
            }
        }
    }

    fn find_at_openings<'a>(&'a self, view: &View, report: &mut dyn FnMut(&'a Rule, Range<usize>)) {
        let text = view.text.as_slice();
        let mut matched_up_to = vec![0; self.rules.len()];
        for opening in self.openings.find_overlapping_iter(text) {
            let start = opening.start();
            if start > 0 && text[start - 1..=start].iter().all(u8::is_ascii_alphanumeric) {
                continue;
            }
            let here = Input::new(text).range(start..).anchored(Anchored::Yes);
            for &index in &self.woken[opening.pattern()] {
                let rule = &self.rules[index];
                if start >= matched_up_to[index]
                    && let Some(end) = rule.regex().search_half(&here).map(|end| end.offset())
                    && stance::is_meant(text, &(start..end), rule.mood)
                {
                    matched_up_to[index] = end;
                    report(rule, view.original_span(start..end));
                }
            }
        }
    }
}

/// The texts that every match of `rule` begins with, if they can be listed.
fn openings(rule: &Rule) -> Option<Vec<Vec<u8>>> {
    let hir = syntax::parse_with(&rule.pattern, &rule.syntax()).ok()?;
    // An unbounded match, tried at every opening, would take quadratic time.
    hir.properties().maximum_len()?;
    let prefixes =
        Extractor::new().limit_literal_len(OPENING_BYTES).limit_total(2000).extract(&hir);
    let mut openings: Vec<Vec<u8>> =
        prefixes.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect();
    openings.sort();
    openings.dedup_by(|longer, shorter| longer.starts_with(shorter));
    Some(openings)
}
