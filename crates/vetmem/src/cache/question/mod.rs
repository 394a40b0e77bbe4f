//! Decides whether two questions are the same question.
//!
//! They are if every difference between them is explained. [`plain`] takes off the courtesies,
//! and [`token`] gives one key to the words that `words.txt` lists as equal. What then differs must
//! be a [`typo`], or a phrase that has [`moved`]. For any other pair, [`veto`] looks for a
//! difference that is known to matter: it is a miss's reason, and all that the laxer modes ask.

mod lexicon;
mod moved;
mod plain;
mod token;
mod typo;
mod veto;

use std::borrow::Cow;

pub(super) use self::plain::plain;
use self::token::Token;
pub use self::veto::Check;

/// Past this many tokens a change of one word drowns in the cosine, and nothing may move.
const MAX_COMPARED_TOKENS: usize = 80;

const MAX_TYPOS: usize = 2;

pub(super) struct Question {
    /// Without its courtesies.
    text: String,
    tokens: Vec<Token>,
    is_english: bool,
}

impl Question {
    pub(super) fn parse(text: &str) -> Self {
        let text = plain(text);
        let tokens = token::tokens(&text);
        Self { is_english: token::is_english(&tokens), tokens, text }
    }

    /// One text for all the ways to ask this that are listed as equal, typos included.
    pub(super) fn essence(text: &str) -> String {
        let mended = Self::parse(&Self::parse(text).mended(text));
        let keys: Vec<String> = mended.tokens.into_iter().map(|token| token.key).collect();
        keys.join(" ")
    }

    /// Whether it adds no evidence to `other`. Here a capital makes no other question.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.is_same_as(other) || self.text.to_lowercase() == other.text.to_lowercase()
    }

    /// Whether every difference between the two is harmless.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.tokens, &other.tokens);
        if ours.len() != theirs.len() || ours.is_empty() {
            return self.text == other.text;
        }
        let differences: Vec<_> = ours.iter().zip(theirs).filter(|(a, b)| a.key != b.key).collect();
        let are_typos = differences.len() <= MAX_TYPOS
            && self.is_english
            && differences.iter().all(|(a, b)| typo::explains(a, b) || typo::explains(b, a));
        differences.is_empty() || are_typos || (!self.is_long() && moved::explains(ours, theirs))
    }

    /// `text`, which this was parsed from, with its typos mended. A model knows no misspelt word.
    pub(super) fn mended<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut mended = Cow::Borrowed(text);
        if self.is_long() || !self.is_english {
            return mended;
        }
        let meant =
            self.tokens.iter().filter_map(|token| Some((&token.word, typo::meant_by(token)?)));
        for (written, meant) in meant.take(MAX_TYPOS) {
            mended = mended.replacen(written, &meant, 1).into();
        }
        mended
    }

    fn is_long(&self) -> bool {
        self.tokens.len() > MAX_COMPARED_TOKENS
    }
}
