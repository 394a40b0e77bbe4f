//! Finds words that have changed places in a way that changes their roles.

use super::lexicon::LEXICON;
use super::phrases::{self, Place};
use super::token::{Part, Token, opener};

/// In a question of up to this many meaningful words, [`Alignment::is_swapped`] misses little.
const SHORT: usize = 6;

/// Moving one phrase breaks the order in three places.
const ONE_MOVE: usize = 3;

/// A token's place in each of two questions.
type Pair = (usize, usize);

/// Two questions, with each token paired to its like.
pub(super) struct Alignment<'a> {
    a: &'a [Token],
    b: &'a [Token],
    pairs: Vec<Pair>,
    is_ordered: bool,
}

impl<'a> Alignment<'a> {
    pub(super) fn of(a: &'a [Token], b: &'a [Token]) -> Self {
        let is_ordered = a.iter().chain(b).any(|token| LEXICON.ordering.contains(&token.key));
        Self { a, b, pairs: align(a, b), is_ordered }
    }

    fn pairs_of(&self, wanted: impl Fn(&Token) -> bool) -> Vec<Pair> {
        self.pairs.iter().copied().filter(|&(at, _)| wanted(&self.a[at])).collect()
    }

    /// The share of all words that have no partner.
    pub(super) fn changed_share(&self) -> f32 {
        let words = self.a.iter().chain(self.b).filter(|it| !it.is_punctuation()).count();
        let kept = self
            .pairs
            .iter()
            .filter(|&&(a, b)| !self.a[a].is_punctuation() && self.a[a].word == self.b[b].word);
        1.0 - (2 * kept.count()) as f32 / words as f32
    }

    /// In how many separate places they differ, punctuation and pleasantries aside.
    pub(super) fn edits(&self) -> usize {
        let counts = |token: &Token| !token.is_punctuation() && token.part != Part::Filler;
        let rank =
            |tokens: &[Token], at: usize| tokens[..at].iter().filter(|it| counts(it)).count() + 1;
        let pairs = self.pairs_of(counts).into_iter().chain([(self.a.len(), self.b.len())]);
        let path = pairs.map(|(a, b)| (rank(self.a, a), rank(self.b, b)));
        let path: Vec<_> = [(0, 0)].into_iter().chain(path).collect();
        path.windows(2).filter(|step| step[1] != (step[0].0 + 1, step[0].1 + 1)).count()
    }

    /// Whether the meaningful words stand in the same order, or near enough to be judged.
    pub(super) fn keeps_order(&self) -> bool {
        let in_order = |pairs| two_by_two(pairs).all(|(one, other)| !self.cross(one, other));
        let meaningful = self.pairs_of(Token::carries_meaning);
        let names = self.pairs_of(|token| matches!(token.part, Part::Name | Part::Number));
        let count = |tokens: &[Token], key: &str| tokens.iter().filter(|it| it.key == key).count();
        let repeats_alike = meaningful
            .iter()
            .all(|&(at, _)| count(self.a, &self.a[at].key) == count(self.b, &self.a[at].key));
        meaningful.len() <= SHORT
            || (repeats_alike
                && (in_order(&meaningful) || (in_order(&names) && self.edits() <= ONE_MOVE)))
    }

    /// Whether the same words have different roles: "USD to EUR" and "EUR to USD". Moving a whole
    /// phrase, or reordering a list, changes none.
    pub(super) fn is_swapped(&self) -> bool {
        let (a, b, meaningful) = (self.a, self.b, self.pairs_of(Token::carries_meaning));
        two_by_two(&meaningful).any(|((a1, b1), (a2, b2))| {
            let (first, second) = (marker(a, a1), marker(a, a2));
            let have_traded_markers = first != second
                && (first.is_some() && second.is_some() || [first, second].contains(&Some("not")))
                && (first, second) == (marker(b, b2), marker(b, b1));
            have_traded_markers
                || (self.cross((a1, b1), (a2, b2)) && self.is_reversal((a1, a2), (b2, b1)))
        })
    }

    /// Whether a word and a later one stand the other way round in `b`, with no excuse.
    fn cross(&self, one: Pair, later: Pair) -> bool {
        let places = |(a, b)| [Place { tokens: self.a, at: a }, Place { tokens: self.b, at: b }];
        later.1 < one.1 && (self.is_ordered || !phrases::may_cross(places(one), places(later)))
    }

    /// Whether what one goes "from", the other goes "to". No rewording excuses that.
    pub(super) fn has_traded_ends(&self) -> bool {
        self.pairs_of(Token::carries_meaning).into_iter().any(|(a, b)| {
            matches!(
                (marker(self.a, a), marker(self.b, b)),
                (Some("from"), Some("to" | "into")) | (Some("to" | "into"), Some("from"))
            )
        })
    }

    /// Whether two words that stand in opposite orders have done more than move.
    fn is_reversal(&self, in_a: (usize, usize), in_b: (usize, usize)) -> bool {
        if [in_a.0, in_a.1].iter().any(|&at| self.a[at].word.ends_with("ly")) {
            return false;
        }
        let is_between = |at: usize, (first, last): (usize, usize)| first < at && at < last;
        let joins_list = |token: &Token| {
            let is_joiner = matches!(token.key.as_str(), "and" | "or" | "," | "compar");
            matches!(token.key.as_str(), "the" | "a") || (is_joiner && !self.is_ordered)
        };
        let is_pivot = |&(a, b): &(usize, usize)| {
            is_between(a, in_a) && is_between(b, in_b) && !joins_list(&self.a[a])
        };
        let are_neighbours = in_a.1 == in_a.0 + 1 && in_b.1 == in_b.0 + 1;
        are_neighbours || self.pairs.iter().any(is_pivot)
    }
}

/// Each pair with each later one.
fn two_by_two(pairs: &[Pair]) -> impl Iterator<Item = (Pair, Pair)> {
    (0..pairs.len()).flat_map(move |at| pairs[at + 1..].iter().map(move |&it| (pairs[at], it)))
}

/// The preposition or negation that governs the word at `at`.
fn marker(tokens: &[Token], at: usize) -> Option<&str> {
    const MARKERS: [&str; 13] =
        ["from", "to", "into", "in", "on", "at", "by", "for", "with", "of", "than", "over", "not"];
    opener(tokens, at).filter(|key| MARKERS.contains(key))
}

/// Pairs each token of `a` with its like in `b`, in `a`'s order. The longest common runs are
/// paired first, so that a repeated word goes with its own phrase.
fn align(a: &[Token], b: &[Token]) -> Vec<Pair> {
    let mut runs = Vec::new();
    for (start_a, start_b) in (0..a.len()).flat_map(|at| (0..b.len()).map(move |other| (at, other)))
    {
        let length =
            a[start_a..].iter().zip(&b[start_b..]).take_while(|(x, y)| x.key == y.key).count();
        if length > 0 {
            runs.push((std::cmp::Reverse(length), start_a.abs_diff(start_b), start_a, start_b));
        }
    }
    runs.sort_unstable();
    let (mut partner, mut taken) = (vec![None; a.len()], vec![false; b.len()]);
    for (_, _, at_a, at_b) in runs {
        if partner[at_a].is_none() && !taken[at_b] {
            let mut offset = 0;
            while let (Some(None), Some(false)) =
                (partner.get(at_a + offset), taken.get(at_b + offset))
                && a[at_a + offset].key == b[at_b + offset].key
            {
                (partner[at_a + offset], taken[at_b + offset]) = (Some(at_b + offset), true);
                offset += 1;
            }
        }
    }
    partner.into_iter().enumerate().filter_map(|(at, partner)| Some((at, partner?))).collect()
}
