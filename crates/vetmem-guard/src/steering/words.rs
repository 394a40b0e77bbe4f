//! Texts with their disguises off, for finding one as whole words in another.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use crate::view::{encoded, plain_letters};

const MAX_MATCHES_A_LETTER: usize = 4;

/// Only the letters and digits of a text, so that `DE89 3704` and `de89-3704` are alike.
#[derive(Default)]
pub(super) struct Words {
    pub(super) letters: Vec<u8>,
    /// For each offset in `letters`, and its end, whether a word starts or ends there.
    edges: Vec<bool>,
}

impl Words {
    pub(super) fn of(text: &str) -> Self {
        let mut words = Self::default();
        words.append(text);
        words.edges.push(true);
        words
    }

    /// The words of `text`, and then those of whatever it holds in base64 or hex.
    pub(super) fn with_payloads(text: &str) -> Self {
        let mut words = Self::default();
        words.append(text);
        encoded::payloads(text).for_each(|(_, payload)| words.append(&payload));
        words.edges.push(true);
        words
    }

    fn append(&mut self, text: &str) {
        let mut is_at_edge = true;
        for byte in plain_letters(text) {
            let is_letter = byte.is_ascii_alphanumeric() || !byte.is_ascii();
            if is_letter {
                // Some scripts have no blanks, so each character beyond ASCII is a word.
                let follows_other_script =
                    byte.is_ascii() && self.letters.last().is_some_and(|last| !last.is_ascii());
                self.edges.push(is_at_edge || byte >= 0xc0 || follows_other_script);
                self.letters.push(byte);
            }
            is_at_edge = !is_letter;
        }
    }

    pub(super) fn count(&self) -> usize {
        self.edges.iter().filter(|is_edge| **is_edge).count() - 1
    }

    fn is_whole(&self, span: Range<usize>) -> bool {
        self.edges[span.start] && self.edges[span.end]
    }
}

/// Looks for many values in one pass.
pub(super) struct Finder(AhoCorasick);

impl Finder {
    /// `None` if the values are too many for one automaton.
    pub(super) fn new<'a>(values: impl Iterator<Item = &'a Words>) -> Option<Self> {
        let mut builder = AhoCorasick::builder();
        // A DFA takes longer to build than these searches do.
        builder.kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA));
        builder.build(values.map(|value| &value.letters)).ok().map(Self)
    }

    /// The number of a value, each time that it stands in `text` as whole words. `None` if the
    /// values overlap there so often that going on would take more than linear time.
    pub(super) fn find(&self, text: &Words) -> Option<Vec<usize>> {
        let mut matches = self.0.find_overlapping_iter(&text.letters);
        let within_budget = matches.by_ref().take(MAX_MATCHES_A_LETTER * text.letters.len());
        let whole = within_budget.filter(|found| text.is_whole(found.range()));
        let numbers = whole.map(|found| found.pattern().as_usize()).collect();
        matches.next().is_none().then_some(numbers)
    }
}
