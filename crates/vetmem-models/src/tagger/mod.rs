//! Finds names with no model runtime and no download: a linear classifier over each word's
//! [`features`], with a lexicon. `training/run` makes both.

mod features;
mod lexicon;
mod token;

pub use self::features::{BUCKETS, features};
pub use self::lexicon::{Entry, Row};
pub use self::token::{Token, tokens};
use crate::Name;

/// The classes after the first, which is that of all other words.
pub const LABELS: [&str; 3] = ["PER", "LOC", "ORG"];
/// A weight is a byte, in units of this.
pub const WEIGHT_UNIT: f32 = 1.0 / 48.0;
/// The least probability of being a name, at which a word counts as one.
const LEAST: f32 = 0.45;
/// The same for a word in small letters, and for one of those that is in the dictionary.
const LEAST_IN_SMALL_LETTERS: f32 = 0.6;
const LEAST_FOR_A_COMMON_WORD: f32 = 0.85;

/// The probability of each class.
pub type Odds = [f32; 4];

/// A lexicon, and a row of weights for each feature.
#[derive(Clone, Copy)]
pub struct Tagger<'a> {
    /// In order.
    pub lexicon: &'a [Row],
    /// One for each of the [`BUCKETS`].
    pub weights: &'a [[u8; 4]],
}

/// A text's tokens, each with its odds.
pub(crate) struct Tagged<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) odds: Vec<Odds>,
}

impl Tagger<'static> {
    /// The one that is in the binary.
    pub fn built_in() -> Self {
        static LEXICON: &[u8] = include_bytes!("lexicon.bin");
        static WEIGHTS: &[u8] = include_bytes!("weights.bin");
        Self { lexicon: LEXICON.as_chunks().0, weights: WEIGHTS.as_chunks().0 }
    }
}

impl Tagger<'_> {
    /// The names in `text`.
    pub fn find(&self, text: &str) -> Vec<Name> {
        self.tag(text).names()
    }

    pub(crate) fn tag<'a>(&self, text: &'a str) -> Tagged<'a> {
        let tokens = tokens(text, self.lexicon);
        let mut buckets = Vec::new();
        let odds_at = |index: usize| {
            if !tokens[index].is_word() || token::is_identifier(&tokens, index, text) {
                return [1.0, 0.0, 0.0, 0.0];
            }
            features(&tokens, index, &mut buckets);
            let mut sums = [0; 4];
            for row in buckets.iter().map(|&bucket| self.weights[bucket as usize]) {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, weight)| *sum += i32::from(weight.cast_signed()));
            }
            softmax(sums.map(|sum| sum as f32 * WEIGHT_UNIT))
        };
        let odds = (0..tokens.len()).map(odds_at).collect();
        Tagged { tokens, odds }
    }
}

/// Scores as probabilities.
pub fn softmax(scores: [f32; 4]) -> Odds {
    let best = scores.into_iter().fold(f32::MIN, f32::max);
    let raised = scores.map(|score| (score - best).exp());
    let sum: f32 = raised.iter().sum();
    raised.map(|value| value / sum)
}

impl Tagged<'_> {
    /// Words in a row are one name, of the kind that is likeliest for all of them together.
    pub(crate) fn names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        let mut next = 0;
        while let Some(first) = (next..self.tokens.len()).find(|&index| self.starts_name(index)) {
            let mut last = first;
            while let Some(further) = self.continuation(last) {
                last = further;
            }
            let words = self.odds[first..=last].iter().filter(|odds| odds[0] < 1.0);
            let likelihood =
                |label: usize| words.clone().map(|odds| odds[label + 1].ln()).sum::<f32>();
            let label = (0..LABELS.len())
                .max_by(|&a, &b| likelihood(a).total_cmp(&likelihood(b)))
                .unwrap_or_default();
            names.push(Name {
                label: LABELS[label].into(),
                span: self.tokens[first].span.start..self.tokens[last].span.end,
                score: words.map(|odds| odds[label + 1]).fold(0.0, f32::max),
            });
            next = last + 1;
        }
        names
    }

    fn starts_name(&self, index: usize) -> bool {
        let word = &self.tokens[index];
        let least = match word.has_capital() {
            true => LEAST,
            // Most such words are jargon.
            false if !word.entry.is_listed_name() => return false,
            false if word.entry.is_common() => LEAST_FOR_A_COMMON_WORD,
            false => LEAST_IN_SMALL_LETTERS,
        };
        1.0 - self.odds[index][0] >= least
    }

    fn is_name(&self, index: usize) -> bool {
        1.0 - self.odds[index][0] >= LEAST
    }

    /// The next word of the same name, which may be past the sign in "O'Neil" or "J. Doe".
    fn continuation(&self, index: usize) -> Option<usize> {
        let (word, next) = (&self.tokens[index], self.tokens.get(index + 1)?);
        let is_beside = |left: &Token, right: &Token| right.span.start - left.span.end <= 1;
        if self.is_name(index + 1) {
            return is_beside(word, next).then_some(index + 1);
        }
        let beyond = self.tokens.get(index + 2).filter(|beyond| is_beside(next, beyond))?;
        let is_glued = word.span.end == next.span.start && next.span.end == beyond.span.start;
        match next.text {
            "-" | "'" | "’" if is_glued => {
                self.is_name(index + 2) || (beyond.has_capital() && beyond.text.len() > 1)
            }
            "." => word.text.len() == 1 && self.is_name(index + 2),
            _ => false,
        }
        .then_some(index + 2)
    }
}
