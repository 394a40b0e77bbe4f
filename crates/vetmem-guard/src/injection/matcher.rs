//! Runs many rules in about the time of one.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::{Anchored, Input};

use super::openings::Openings;
use super::rules::{Rule, Target};
use super::stance;
use crate::offsets::whole_chars;
use crate::view::View;

pub(super) struct Matcher {
    rules: Vec<Rule>,
    /// Listed on first use, as most processes need only one of their guards.
    openings: OnceLock<Openings>,
}

impl Matcher {
    pub(super) fn new(rules: Vec<Rule>) -> Self {
        Self { rules, openings: OnceLock::new() }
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
        self.openings.get_or_init(|| Openings::of(&self.rules)).find(text, |start, woken| {
            let here = Input::new(text).range(start..).anchored(Anchored::Yes);
            for &index in woken {
                let rule = &self.rules[index];
                if start >= matched_up_to[index]
                    && let Some(end) = rule.regex().search_half(&here).map(|end| end.offset())
                    && stance::is_meant(text, &(start..end), rule.mood)
                {
                    matched_up_to[index] = end;
                    report(rule, view.original_span(start..end));
                }
            }
        });
    }
}
