//! Words that mean the same thing to an attacker, such as "ignore" and "disregard", share an idea.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tokens::{BOUNDARY, each_token};
use crate::view::View;

/// A number for each line of `concepts.txt`, or one of these two.
pub(super) type Idea = u8;
pub(super) const NO_IDEA: Idea = 0;
pub(super) const BOUNDARY_IDEA: Idea = 1;

/// A slip in a shorter word often makes another word.
const MIN_SLIPPED_LETTERS: usize = 8;

/// By the key of a word.
pub(super) static IDEAS: LazyLock<HashMap<u64, Idea>> = LazyLock::new(|| {
    let lines = include_str!("../../../rules/concepts.txt").lines();
    let mut words = Vec::new();
    for (line, idea) in lines.filter(|line| !line.starts_with('#')).zip(BOUNDARY_IDEA + 1..) {
        words.extend(line.split(' ').map(|word| (View::of(word).text, idea)));
    }
    let slips = words.iter().flat_map(|(word, idea)| slips(word).map(|slip| (slip, *idea)));
    let mut ideas = HashMap::default();
    // A word as it is spelt comes last, and so wins over another's slip.
    for (word, idea) in slips.chain(words.iter().cloned()) {
        each_token(&word, |token| _ = ideas.insert(token.word, idea));
    }
    ideas.insert(BOUNDARY, BOUNDARY_IDEA);
    ideas
});

/// A long word with one letter left out or two swapped, which a model reads all the same.
fn slips(word: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_long = word.len() >= MIN_SLIPPED_LETTERS && word.is_ascii();
    (1..word.len() - 1).filter(move |_| is_long).flat_map(|at| {
        let before = &word[..at];
        let after = &word[at + 2..];
        [[before, &word[at + 1..]].concat(), [before, &[word[at + 1], word[at]], after].concat()]
    })
}
