//! A regular expression that proposes, and a function that confirms.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::label::{self, Label};
use super::{Entity, EntityMatch};
use crate::offsets::slice;

/// After refusing a candidate this short, look for another inside it. Any longer would be quadratic.
const MAX_RETRIED: usize = 48;

/// Gives a candidate's score if it is real, and may move its ends.
type Confirm = fn(&mut Candidate) -> Option<f32>;

pub(super) struct Pattern {
    pub(super) entity: Entity,
    pub(super) rule: &'static str,
    source: &'static str,
    confirm: Confirm,
    regex: OnceLock<Regex>,
}

impl Pattern {
    /// `source` is matched on bytes, with ASCII classes.
    pub(super) const fn new(
        entity: Entity,
        rule: &'static str,
        source: &'static str,
        confirm: Confirm,
    ) -> Self {
        Self { entity, rule, source, confirm, regex: OnceLock::new() }
    }

    #[expect(clippy::expect_used, reason = "the patterns are fixed, and tests use each")]
    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = EntityMatch> {
        let build = || RegexBuilder::new(self.source).unicode(false).build();
        let regex = self.regex.get_or_init(|| build().expect("a fixed pattern is valid"));
        let mut at = 0;
        std::iter::from_fn(move || {
            loop {
                let found = regex.find_at(text.as_bytes(), at)?.range();
                let mut candidate = Candidate { text, span: found.clone() };
                if let Some(score) = (self.confirm)(&mut candidate) {
                    at = candidate.span.end.max(found.start + 1);
                    return Some(EntityMatch::new(self.entity, candidate.span, score));
                }
                at = if found.len() <= MAX_RETRIED { found.start + 1 } else { found.end };
            }
        })
    }
}

pub(super) struct Candidate<'a> {
    text: &'a str,
    pub(super) span: Range<usize>,
}

impl<'a> Candidate<'a> {
    pub(super) fn value(&self) -> &'a str {
        slice(self.text, self.span.clone())
    }

    pub(super) fn before(&self) -> &'a str {
        slice(self.text, 0..self.span.start)
    }

    pub(super) fn after(&self) -> &'a str {
        slice(self.text, self.span.end..self.text.len())
    }

    pub(super) fn digits(&self) -> String {
        self.value().chars().filter(char::is_ascii_digit).collect()
    }

    /// What the nearest telling word calls it.
    pub(super) fn label(&self) -> Option<Label> {
        label::around(self.before(), self.after())
    }

    /// Whether it stands alone, and is not a piece of a UUID, a decimal or another identifier.
    pub(super) fn is_whole(&self) -> bool {
        let continues = |next: Option<u8>, beyond: Option<u8>| match (next, beyond) {
            (Some(b'.' | b'-'), Some(beyond)) => beyond.is_ascii_digit(),
            (next, _) => next.is_some_and(|next| next.is_ascii_alphanumeric()),
        };
        let (mut before, mut after) = (self.before().bytes().rev(), self.after().bytes());
        !continues(before.next(), before.next())
            && !continues(after.next(), after.next())
            && !self.ends_hex_identifier()
    }

    fn ends_hex_identifier(&self) -> bool {
        let group = self.before().strip_suffix('-').map(|before| before.bytes().rev().take(4));
        group.is_some_and(|group| group.filter(u8::is_ascii_hexdigit).count() == 4)
    }

    /// Whether it is a few columns out of a longer row of numbers.
    pub(super) fn is_among_numbers(&self) -> bool {
        let digit = |it: char| it.is_ascii_digit();
        self.before().strip_suffix(' ').is_some_and(|before| before.ends_with(digit))
            || self.after().strip_prefix(' ').is_some_and(|after| after.starts_with(digit))
    }

    /// Drops closing punctuation that belongs to the sentence.
    pub(super) fn trim_end(&mut self, punctuation: &[char]) {
        self.span.end = self.span.start + self.value().trim_end_matches(punctuation).len();
    }
}
