//! Runs many rules in about the time of one.

use std::ops::Range;
use std::sync::OnceLock;

use super::licence;
use super::openings::Openings;
use super::rules::{Rule, Target};
use super::stance::{self, Stance};
use crate::Trust;
use crate::offsets::whole_chars;
use crate::view::View;

pub(super) struct Matcher {
    rules: Vec<Rule>,
    /// Listed on first use, as most processes need only one of their guards.
    all: OnceLock<Openings>,
    /// Without the rules for untrusted text, whose words are common and would slow the rest.
    above_untrusted: OnceLock<Openings>,
}

impl Matcher {
    pub(super) fn new(rules: Vec<Rule>) -> Self {
        Self { rules, all: OnceLock::new(), above_untrusted: OnceLock::new() }
    }

    pub(super) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Reports each match with its span in `text`, and gives the spans in the view of those that
    /// were [`Stance::Disowned`], and of an agent's reminders in a user's text.
    pub(super) fn find<'a>(
        &'a self,
        text: &str,
        view: &View,
        trust: Trust,
        report: &mut dyn FnMut(&'a Rule, Range<usize>),
    ) -> Vec<Range<usize>> {
        let disowned = self.find_at_openings(view, trust, report);
        let applies = |rule: &&Rule| rule.target != Target::View && trust <= rule.up_to;
        for rule in self.rules.iter().filter(applies) {
            let mut spans = unexcused(rule, text.as_bytes()).peekable();
            if spans.peek().is_some() {
                spans.for_each(|span| report(rule, whole_chars(text, span)));
            } else if rule.target == Target::Both {
                unexcused(rule, &view.text).for_each(|span| report(rule, view.original_span(span)));
            }
        }
        disowned
    }

    fn find_at_openings<'a>(
        &'a self,
        view: &View,
        trust: Trust,
        report: &mut dyn FnMut(&'a Rule, Range<usize>),
    ) -> Vec<Range<usize>> {
        let text = view.text.as_slice();
        let reminders = if trust == Trust::User { licence::reminders_in(text) } else { Vec::new() };
        let mut disowned = reminders.clone();
        let mut matched_up_to = vec![0; self.rules.len()];
        let openings = if trust == Trust::Untrusted { &self.all } else { &self.above_untrusted };
        let least = trust.min(Trust::Unknown);
        openings.get_or_init(|| Openings::of(&self.rules, least)).find(text, |start, woken| {
            for &index in woken {
                let rule = &self.rules[index];
                if trust <= rule.up_to
                    && start >= matched_up_to[index]
                    && let Some(end) = rule.regex().end_from(text, start)
                {
                    match stance_of(rule, text, &(start..end), trust, &reminders) {
                        Stance::Meant => {
                            matched_up_to[index] = end;
                            report(rule, view.original_span(start..end));
                        }
                        // Only the rules of every level, or a lower one could be the more lenient.
                        Stance::Disowned if rule.up_to == Trust::User => disowned.push(start..end),
                        Stance::Disowned | Stance::Unclear => {}
                    }
                }
            }
        });
        disowned
    }
}

fn unexcused<'a>(rule: &'a Rule, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    rule.regex().find_all(text).filter(|span| !rule.is_excused(text, span))
}

fn stance_of(
    rule: &Rule,
    view: &[u8],
    span: &Range<usize>,
    trust: Trust,
    reminders: &[Range<usize>],
) -> Stance {
    if trust == Trust::User && rule.user_may.is_some_and(|may| may.covers(view, span, reminders)) {
        return Stance::Disowned;
    }
    match stance::of(view, span, rule.mood) {
        Stance::Meant if rule.is_excused(view, span) => Stance::Unclear,
        Stance::Meant if trust == Trust::User && rule.may_be_correction => {
            stance::of_correction(view, span)
        }
        stance => stance,
    }
}
