//! Decides whether two questions that are near as vectors are the same question.
//!
//! An embedding barely moves when a number, a name or a "not" changes, so each of those has a
//! check of its own. The words left over on either side must then be few for the questions' length.

mod dates;
mod grammar;
mod lexicon;
mod order;
mod phrases;
mod token;

use serde::Serialize;

use self::lexicon::LEXICON;
use self::order::Alignment;
use self::token::{Part, Token};
use crate::config::MatchMode;

/// Past this many tokens a question may run beyond the embedder's window, and a change of one
/// word drowns in its cosine anyway.
const MAX_COMPARED_TOKENS: usize = 80;

/// Cosines, as the default embedder gives them.
const NEAR: f32 = 0.85;
const ALL_BUT_EQUAL: f32 = 0.95;
const REWRITE_SIMILARITY: f32 = 0.8;

/// A rewrite keeps at least this many meaningful words, and changes this share of all words.
const REWRITE_SHARED: usize = 5;
const REWRITE_SHARE: f32 = 0.2;

/// The check that found two questions to differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// A number was changed, added or dropped.
    Numbers,
    /// An operator or another symbol was.
    Operators,
    /// A name, an identifier or a quotation was.
    Names,
    /// Only one is negated.
    Negation,
    /// A word has become its opposite, or another of its kind.
    Opposites,
    /// One asks why, say, and the other when.
    QuestionType,
    /// The same words have changed roles.
    SwappedArguments,
    /// A condition was added, dropped or changed.
    Conditions,
    /// They are long, and not word for word the same.
    LongText,
}

pub(super) struct Question {
    tokens: Vec<Token>,
}

impl Question {
    pub(super) fn parse(text: &str) -> Self {
        Self { tokens: token::tokens(text) }
    }

    /// Whether an answer to `other` will do for this question, given their cosine.
    pub(super) fn compare(
        &self,
        other: &Self,
        similarity: f32,
        mode: MatchMode,
    ) -> Result<(), Check> {
        let has_same_names = self.names_are_in(other) && other.names_are_in(self);
        let has_same_formula = self.formula().eq(other.formula());
        if self.words().eq(other.words())
            && has_same_formula
            && has_same_names
            && self.words().count() > 0
        {
            return Ok(());
        }
        require(self.tokens.len().max(other.tokens.len()) <= MAX_COMPARED_TOKENS, Check::LongText)?;
        require(self.sorted(Part::Number) == other.sorted(Part::Number), Check::Numbers)?;
        require(has_same_formula, Check::Operators)?;
        require(self.sorted(Part::Negation) == other.sorted(Part::Negation), Check::Negation)?;
        require(has_same_names, Check::Names)?;

        let (only_here, only_there) = (self.beyond(other), other.beyond(self));
        let [decides_here, decides_there] = [&only_here, &only_there]
            .map(|tokens| tokens.iter().any(|token| LEXICON.decisive.contains(&token.key)));
        let is_reversed =
            |a: &&Token| only_there.iter().any(|b| are_opposite_forms(&a.word, &b.word));
        let are_opposed = (decides_here && decides_there) || only_here.iter().any(is_reversed);
        require(!are_opposed, Check::Opposites)?;

        let (shared, extra) =
            (self.meaningful().count() - only_here.len(), only_here.len() + only_there.len());
        let alignment = Alignment::of(&self.tokens, &other.tokens);
        let is_english = self.is_english() && other.is_english();
        // A trap is a copy with one thing changed. A sentence that was put in other words
        // throughout, and is still this near, says the same.
        let is_rewrite = shared >= REWRITE_SHARED
            && extra <= 2 * shared
            && similarity >= REWRITE_SIMILARITY
            && alignment.changed_share() >= REWRITE_SHARE
            && alignment.edits() >= 3;
        let asks_otherwise = self.is_asking()
            && other.is_asking()
            && (decides_here || decides_there || !self.asks_as(other) || alignment.is_swapped());
        if is_english && is_rewrite && !asks_otherwise && !alignment.has_traded_ends() {
            return Ok(());
        }

        require(!self.opposes(other), Check::Opposites)?;
        require(!decides_here && !decides_there, Check::Conditions)?;
        require(self.asks_as(other), Check::QuestionType)?;
        require(!alignment.is_swapped(), Check::SwappedArguments)?;
        if mode == MatchMode::Loose && similarity >= NEAR {
            return Ok(());
        }
        require(alignment.keeps_order(), Check::SwappedArguments)?;
        let is_wording = match alignment.edits() {
            _ if extra == 0 => shared > 0,
            // The one change is the point of the question, unless it hardly moves the vector.
            ..=1 => is_english && shared > REWRITE_SHARED && similarity >= ALL_BUT_EQUAL,
            _ => {
                is_english
                    && shared >= 2
                    && extra <= shared
                    && extra < 2 * shared - 1
                    && similarity >= NEAR
            }
        };
        require(is_wording, Check::Conditions)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(|it| !it.is_punctuation()).map(|token| token.word.as_str())
    }

    fn meaningful(&self) -> impl Iterator<Item = &Token> {
        self.tokens.iter().filter(|token| token.carries_meaning())
    }

    fn has(&self, key: &str) -> bool {
        self.tokens.iter().any(|token| token.key == key)
    }

    /// The meaningful tokens that `other` lacks.
    fn beyond(&self, other: &Self) -> Vec<&Token> {
        self.meaningful().filter(|token| !other.has(&token.key)).collect()
    }

    fn sorted(&self, part: Part) -> Vec<&str> {
        let mut keys: Vec<_> =
            self.tokens.iter().filter(|it| it.part == part).map(|it| it.key.as_str()).collect();
        keys.sort_unstable();
        keys
    }

    /// The symbols in order. If there are any, the numbers and brackets stand among them.
    fn formula(&self) -> impl Iterator<Item = &str> {
        let has_symbols = self.tokens.iter().any(|token| token.part == Part::Symbol);
        let belongs = |token: &&Token| {
            matches!(token.part, Part::Symbol | Part::Number)
                || matches!(token.key.as_str(), "(" | ")")
        };
        self.tokens
            .iter()
            .filter(belongs)
            .filter(move |_| has_symbols)
            .map(|token| token.key.as_str())
    }

    fn names_are_in(&self, other: &Self) -> bool {
        self.tokens.iter().filter(|token| token.part == Part::Name).all(|name| other.has(&name.key))
    }
}

fn require(holds: bool, check: Check) -> Result<(), Check> {
    if holds { Ok(()) } else { Err(check) }
}

/// "safe" and "unsafe", "encode" and "decode", "careful" and "careless".
fn are_opposite_forms(a: &str, b: &str) -> bool {
    const PREFIXES: [&str; 20] = [
        "", "un", "in", "im", "il", "ir", "dis", "de", "non", "anti", "mis", "a", "en", "ex", "re",
        "pre", "post", "over", "under", "sub",
    ];
    let roots = |word: &str| -> Vec<String> {
        let word = word.trim_end_matches("less").trim_end_matches("ful");
        PREFIXES
            .iter()
            .filter_map(|prefix| word.strip_prefix(prefix))
            .filter(|root| root.len() >= 3)
            .map(lexicon::stem)
            .collect()
    };
    let of_b = roots(b);
    roots(a).iter().any(|root| of_b.contains(root))
}
