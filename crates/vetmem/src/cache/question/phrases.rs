//! Tells a phrase that has merely moved from words that have changed roles.

use std::ops::Range;

use super::token::{Part, Token, opener};

/// A phrase that opens with one of these keeps its role wherever in its clause it stands. One that
/// opens with "of" does not, as it belongs to the word before it.
const PREPOSITIONS: [&str; 9] = ["in", "on", "at", "by", "for", "with", "from", "to", "since"];

const CLAUSE_OPENERS: [&str; 14] = [
    "and", "or", "but", "if", "then", "than", "when", "where", "while", "because", "who", "which",
    "that", "not",
];

/// A token, seen in its question.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) tokens: &'a [Token],
    pub(super) at: usize,
}

/// What a phrase does in its clause. "In Lima" and "in 1990" do different things.
#[derive(PartialEq)]
struct Role<'a> {
    preposition: &'a str,
    has_number: bool,
}

/// Whether two words may stand in either order. Each is given by its place in both questions.
pub(super) fn may_cross(one: [Place; 2], other: [Place; 2]) -> bool {
    let in_both =
        |holds: fn(Place, Place) -> bool| holds(one[0], other[0]) && holds(one[1], other[1]);
    let is_intact = |[a, b]: [Place; 2]| a.keys().eq(b.keys());
    let keeps_role =
        |[a, b]: [Place; 2]| is_intact([a, b]) && a.role().is_some() && a.role() == b.role();

    let are_listed = is_intact(one) && is_intact(other) && in_both(are_in_one_list);
    let has_moved = (keeps_role(one) || keeps_role(other)) && one[0].role() != other[0].role();
    are_listed || (has_moved && in_both(are_in_one_clause))
}

fn are_in_one_clause(one: Place, other: Place) -> bool {
    let tokens = one.tokens;
    // In "On Friday, which trains run?" the question only starts after the comma.
    let comma = tokens.iter().position(|token| token.key == ",");
    let start = comma.filter(|&at| at > 0 && Place { tokens, at: at - 1 }.is_fronted());
    (one.at.min(other.at) + 1..one.at.max(other.at))
        .filter(|&at| Some(at - 1) != start)
        .all(|at| !CLAUSE_OPENERS.contains(&tokens[at].key.as_str()))
}

/// Whether they belong to different names of a list. "Paris, Texas" is none, as it has no "and".
fn are_in_one_list(one: Place, other: Place) -> bool {
    let is_joiner = |token: &Token| matches!(token.key.as_str(), "and" | "or");
    let is_listed = |token: &&Token| {
        token.part == Part::Name || token.key == "," || is_joiner(token) || token.is_article()
    };
    let mut list = one.tokens[one.at.min(other.at)..].iter().take_while(is_listed);
    list.clone().count() > one.at.abs_diff(other.at)
        && one.phrase() != other.phrase()
        && list.any(is_joiner)
}

impl<'a> Place<'a> {
    /// The run of plain words, or else of names and numbers, that this one stands in.
    fn phrase(self) -> Range<usize> {
        let is_plain = |token: &Token| token.part == Part::Content;
        let (before, rest) = self.tokens.split_at(self.at);
        let belongs =
            |token: &&Token| token.carries_meaning() && is_plain(token) == is_plain(&rest[0]);
        let start = self.at - before.iter().rev().take_while(belongs).count();
        start..self.at + rest.iter().take_while(belongs).count()
    }

    fn keys(self) -> impl Iterator<Item = &'a str> {
        self.tokens[self.phrase()].iter().map(|token| token.key.as_str())
    }

    fn is_fronted(self) -> bool {
        self.role().is_some()
            && !self.tokens[..self.phrase().start].iter().any(Token::carries_meaning)
    }

    fn role(self) -> Option<Role<'a>> {
        let phrase = self.phrase();
        let preposition = opener(self.tokens, phrase.start)?;
        let has_number = self.tokens[phrase].iter().any(|token| token.part == Part::Number);
        PREPOSITIONS.contains(&preposition).then_some(Role { preposition, has_number })
    }
}
