//! What a pattern has proposed, with all that a check may ask about it.

use std::cell::OnceCell;
use std::ops::Range;

use super::fields::Field;
use super::label::{Nearest, Vocabulary};
use crate::offsets::slice;

/// How far a label may be, in bytes.
const REACH_BEFORE: usize = 56;
const REACH_AFTER: usize = 14;

/// What the nearest label calls a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    /// What its rule looks for, with nothing but small words between.
    Own,
    /// The same, but further off, or by a mere hint.
    Near,
    /// Something else, such as an order number.
    Other,
    None,
}

impl Label {
    pub(super) fn is_own(self) -> bool {
        matches!(self, Self::Own | Self::Near)
    }
}

/// The words that tell for one rule.
pub(super) struct Labels<'a> {
    pub(super) vocabulary: &'a Vocabulary,
    pub(super) own: &'a [String],
    /// These count in prose, and not as a key or a header: "call", "text".
    pub(super) hints: &'a [String],
}

pub(super) struct Candidate<'a> {
    pub(super) text: &'a str,
    pub(super) span: Range<usize>,
    /// Where the pattern's match starts, which may be before the value.
    pub(super) match_start: usize,
    pub(super) field: Option<&'a Field<'a>>,
    pub(super) labels: Labels<'a>,
    /// The rule's last value, if that had its label.
    pub(super) previous: Option<Range<usize>>,
    pub(super) label: OnceCell<Label>,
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

    /// What the pattern matched in front of the value.
    pub(super) fn lead(&self) -> &'a str {
        slice(self.text, self.match_start..self.span.start)
    }

    /// What is in front of it on its line, up to `bytes` of that.
    pub(super) fn line_before(&self, bytes: usize) -> &'a str {
        let near = slice(self.text, self.span.start.saturating_sub(bytes)..self.span.start);
        near.rsplit(['\n', '\r']).next().unwrap_or_default()
    }

    pub(super) fn digits(&self) -> String {
        self.value().chars().filter(char::is_ascii_digit).collect()
    }

    pub(super) fn label(&self) -> Label {
        *self.label.get_or_init(|| self.find_label())
    }

    /// By the nearest label in front, or else its field's name, or else the word straight behind.
    fn find_label(&self) -> Label {
        let Labels { vocabulary, own, hints } = self.labels;
        let bounds = self.field.map_or(0..self.text.len(), |field| field.span.clone());
        let start = self.span.start.saturating_sub(REACH_BEFORE).max(bounds.start);
        let before = slice(self.text, start..self.span.start);
        let after = slice(self.text, self.span.end..bounds.end.min(self.span.end + REACH_AFTER));
        let is_hint = |label: &str| hints.iter().any(|hint| hint == label);
        let judge = |Nearest { label, is_direct }| match own.iter().any(|word| word == label) {
            true if is_direct => Label::Own,
            true => Label::Near,
            false if is_hint(label) => Label::Near,
            false => Label::Other,
        };
        let by_field = || {
            let field = self.field.filter(|_| !before.contains(char::is_alphabetic))?;
            let label = vocabulary.last_in(field.name)?.label;
            (!is_hint(label)).then(|| judge(Nearest { label, is_direct: true }))
        };
        let in_front = vocabulary.last_in(before).map(judge);
        let in_list = || self.continues_list().then_some(Label::Own);
        let behind = || {
            let label = vocabulary.opening(after.lines().next()?)?;
            Some(judge(Nearest { label, is_direct: false }))
        };
        in_front.or_else(by_field).or_else(in_list).or_else(behind).unwrap_or(Label::None)
    }

    /// A label in front of a list names all of it, however long.
    fn continues_list(&self) -> bool {
        const MAX_GAP: usize = 16;
        self.previous.as_ref().is_some_and(|previous| {
            let gap = slice(self.text, previous.end..self.span.start);
            gap.len() <= MAX_GAP
                && !gap.contains(char::is_alphanumeric)
                && previous.len().abs_diff(self.span.len()) <= 1
        })
    }

    /// Whether it stands alone, and is not a piece of a UUID, a decimal or another identifier.
    pub(super) fn is_whole(&self) -> bool {
        let continues = |next: Option<u8>, beyond: Option<u8>| match (next, beyond) {
            (Some(b'.' | b'-'), Some(beyond)) => beyond.is_ascii_digit(),
            (next, _) => next.is_some_and(|next| next.is_ascii_alphanumeric()),
        };
        let mut before = self.before().bytes().rev();
        let mut after = self.after().bytes();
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
        self.has_digit_beyond(' ')
    }

    /// Whether `separator` and then a digit follow it, or come before it.
    pub(super) fn has_digit_beyond(&self, separator: char) -> bool {
        let is_digit = |character: char| character.is_ascii_digit();
        self.before().strip_suffix(separator).is_some_and(|before| before.ends_with(is_digit))
            || self.after().strip_prefix(separator).is_some_and(|after| after.starts_with(is_digit))
    }

    /// Drops closing punctuation that belongs to the sentence.
    pub(super) fn trim_end(&mut self, punctuation: &[char]) {
        self.truncate(self.value().trim_end_matches(punctuation).len());
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.span.end = self.span.start + length;
    }
}
