//! The differences that are known to change an answer.

use serde::Serialize;

use super::Question;
use super::lexicon::LEXICON;
use super::token::{Part, Token};
use super::typo;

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
    /// Some other difference is not known to be harmless.
    Conditions,
    /// They are long, and not word for word the same.
    LongText,
}

fn require(holds: bool, check: Check) -> Result<(), Check> {
    if holds { Ok(()) } else { Err(check) }
}

impl Question {
    /// Every veto.
    pub(in crate::cache) fn veto(&self, other: &Self) -> Result<(), Check> {
        require(!self.is_long() && !other.is_long(), Check::LongText)?;
        require(self.numbers() == other.numbers(), Check::Numbers)?;
        require(self.symbols() == other.symbols(), Check::Operators)?;
        require(self.count("negation") == other.count("negation"), Check::Negation)?;
        let (ours, theirs) = (self.beyond(other), other.beyond(self));
        require(ours.iter().chain(&theirs).all(|token| token.part != Part::Name), Check::Names)?;
        require(!self.opposes(other, |_| true), Check::Opposites)?;
        require(!ours.iter().chain(&theirs).any(|token| is_decisive(token)), Check::Conditions)?;
        require(self.sort() == other.sort(), Check::QuestionType)?;
        require(!self.is_swap_of(other), Check::SwappedArguments)
    }

    /// The few that hold against several answers that agree. Those questions are worded freely, so
    /// a tense or a person that differs says little.
    pub(in crate::cache) fn veto_of_consensus(&self, other: &Self) -> Result<(), Check> {
        require(!self.is_long() && !other.is_long(), Check::LongText)?;
        require((self.count("negation") > 0) == (other.count("negation") > 0), Check::Negation)?;
        let (ours, theirs) = (self.numbers(), other.numbers());
        require(ours == theirs || ours.is_empty() || theirs.is_empty(), Check::Numbers)?;
        let (ours, theirs) = (self.beyond(other), other.beyond(self));
        let is_near_copy = ours.len().max(theirs.len()) <= 1;
        require(!ours.iter().any(|token| token.is("patient")), Check::Conditions)?;
        require(!is_near_copy || !ours.iter().any(|token| typo::is_rare(token)), Check::Names)?;
        require(
            !self.opposes(other, |words| is_near_copy || is_particle(words)),
            Check::Opposites,
        )?;
        require(!is_near_copy || !self.is_swap_of(other), Check::SwappedArguments)
    }

    fn count(&self, list: &str) -> usize {
        self.tokens.iter().filter(|token| token.is(list)).count()
    }

    fn places_of(&self, key: &str) -> Vec<usize> {
        (0..self.tokens.len()).filter(|&at| self.tokens[at].key == key).collect()
    }

    /// The tokens that `other` lacks.
    fn beyond(&self, other: &Self) -> Vec<&Token> {
        let is_missing = |token: &&Token| other.tokens.iter().all(|known| known.key != token.key);
        self.tokens.iter().filter(is_missing).collect()
    }

    fn numbers(&self) -> Vec<&str> {
        let keys = self.tokens.iter().map(|token| token.key.as_str());
        let runs =
            keys.flat_map(|key| key.split(|sign: char| !sign.is_numeric() && !is_numeral(sign)));
        let mut numbers: Vec<_> = runs.filter(|run| !run.is_empty()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn symbols(&self) -> String {
        let signs = self.tokens.iter().flat_map(|token| token.key.chars());
        signs.filter(|sign| !sign.is_alphanumeric() && !" '\"`,:".contains(*sign)).collect()
    }

    /// Whether a word has given way to its opposite. `counts` chooses among the small words.
    fn opposes(&self, other: &Self, counts: impl Fn(&str) -> bool) -> bool {
        let surplus = |words: &str| {
            let count = |question: &Self| {
                let is_listed = |token: &&Token| words.split(' ').any(|word| word == token.key);
                question.tokens.iter().filter(is_listed).count()
            };
            count(self).cmp(&count(other))
        };
        let have_traded = |(one, another): &(&str, &str)| {
            counts(one) && surplus(one).is_ne() && surplus(one) == surplus(another).reverse()
        };
        let (ours, theirs) = (self.beyond(other), other.beyond(self));
        let is_reversed = |a: &&Token| {
            theirs.iter().any(|b| are_opposite_forms(&a.key, &b.key) || are_of_one_kind(a, b))
        };
        LEXICON.opposed.iter().any(have_traded) || ours.iter().any(is_reversed)
    }

    /// The question word, "whether" for a yes or no, and nothing for a statement or an order.
    fn sort(&self) -> &str {
        let mut keys = self.tokens.iter().map(|token| token.key.as_str());
        match keys
            .find(|key| matches!(*key, "why" | "when" | "where" | "who" | "how" | "what" | "which"))
        {
            Some("which") => "what",
            Some(word) => word,
            None if self.tokens.first().is_some_and(|first| first.is("auxiliary")) => "whether",
            None => "",
        }
    }

    /// Whether two words have changed sides of a third, or places, or the words that govern them.
    /// It needs no grammar, and so holds in any script.
    fn is_swap_of(&self, other: &Self) -> bool {
        // A word that both have twice is paired in order.
        let pair = |(here, token): (usize, &Token)| {
            let ours = self.places_of(&token.key);
            let theirs = other.places_of(&token.key);
            let rank =
                ours.iter().position(|&at| at == here).filter(|_| ours.len() == theirs.len())?;
            Some((here, theirs[rank]))
        };
        let pairs: Vec<(usize, usize)> = self.tokens.iter().enumerate().filter_map(pair).collect();
        let governor = |question: &Self, at: usize| {
            let before = question.tokens[..at].last();
            before
                .filter(|token| token.is("preposition") || token.is("negation"))
                .map(|token| token.key.clone())
        };
        let is_ordered = self.count("ordering") > 0;
        (0..pairs.len()).any(|index| {
            let (here, there) = pairs[index];
            let earlier = &pairs[..index];
            let later = &pairs[index + 1..];
            let is_list = matches!(&*self.tokens[here].key, "and" | "or") && !is_ordered;
            let is_pivot = !is_list
                && earlier.iter().any(|&(_, moved)| moved > there)
                && later.iter().any(|&(_, moved)| moved < there);
            let is_turned = later.first().is_some_and(|&(next, moved)| {
                next == here + 1 && moved + 1 == there && self.tokens[here].part != Part::Grammar
            });
            let has_other_governor = later.iter().any(|&(next, moved)| {
                let ours = [governor(self, here), governor(self, next)];
                ours[0] != ours[1] && ours == [governor(other, moved), governor(other, there)]
            });
            is_pivot || is_turned || has_other_governor
        })
    }
}

fn is_numeral(sign: char) -> bool {
    "零一二两三四五六七八九十百千万亿".contains(sign)
}

/// As opposed to the persons, tenses and modals among the small words.
fn is_particle(words: &str) -> bool {
    matches!(words, "on" | "in" | "up")
}

fn kind_of(token: &Token) -> Option<usize> {
    let singular = token.key.strip_suffix('s').unwrap_or(&token.key);
    LEXICON.kinds.get(token.key.as_str()).or_else(|| LEXICON.kinds.get(singular)).copied()
}

fn is_decisive(token: &Token) -> bool {
    kind_of(token).is_some()
}

fn are_of_one_kind(a: &Token, b: &Token) -> bool {
    kind_of(a).is_some()
        && kind_of(a) == kind_of(b)
        && a.key.trim_end_matches('s') != b.key.trim_end_matches('s')
}

/// "safe" and "unsafe", "encode" and "decode", "careful" and "careless".
fn are_opposite_forms(a: &str, b: &str) -> bool {
    const PREFIXES: &str =
        " un in im il ir dis de non anti mis a en ex pre post over under hyper hypo";
    fn roots(word: &str) -> impl Iterator<Item = &str> {
        let word = word.trim_end_matches("less").trim_end_matches("ful");
        PREFIXES
            .split(' ')
            .filter_map(|prefix| word.strip_prefix(prefix))
            .filter(|root| root.len() >= 3)
    }
    roots(a).any(|root| roots(b).any(|other| other == root))
}
