//! A typo is no word, and is one slip from a common one. `spelling/build.py` makes the lists.

use std::sync::LazyLock;

use super::lexicon::LEXICON;
use super::token::{Part, Token};

static COMMON: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("spelling/common.txt").lines().collect());
static OTHERS: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("spelling/others.txt").lines().collect());

const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
const VOWELS: &[u8] = b"aeiouy";
const LENGTHS: std::ops::RangeInclusive<usize> = 4..=24;

/// Whether `written` is a typo for `meant`.
pub(super) fn explains(written: &Token, meant: &Token) -> bool {
    let is_meant =
        |word: String| word == meant.word && LEXICON.same.get(&word).unwrap_or(&word) == &meant.key;
    meant.part != Part::Name && corrections(written).any(is_meant)
}

/// The likeliest word that a token is a typo for.
pub(super) fn meant_by(token: &Token) -> Option<String> {
    corrections(token).next()
}

/// Whether a word is too rare to be guessed from its neighbours, as the name of a drug is.
pub(super) fn is_rare(token: &Token) -> bool {
    token.part != Part::Grammar
        && token.word.len() > 5
        && COMMON.binary_search(&token.word.as_str()).is_err()
        && meant_by(token).is_none()
}

fn corrections(token: &Token) -> impl Iterator<Item = String> {
    let word = token.word.as_str();
    let is_suspect = token.part == Part::Content
        && token.key == word
        && LENGTHS.contains(&word.len())
        && word.bytes().all(|letter| letter.is_ascii_lowercase())
        && COMMON.binary_search(&word).is_err()
        && OTHERS.binary_search(&word).is_err()
        && !token.is("jargon");
    let before_slips = if is_suspect { before_one_slip(word.as_bytes()) } else { Vec::new() };
    let words = before_slips.into_iter().filter_map(|letters| String::from_utf8(letters).ok());
    words.filter(|word| COMMON.binary_search(&word.as_str()).is_ok())
}

/// What it was before a letter was turned round, dropped, added or mistaken. The first letter is
/// never the slip, and the last is added only by doubling: `preact` and `printf` are meant.
fn before_one_slip(typed: &[u8]) -> Vec<Vec<u8>> {
    let with = |at: usize, removed: usize, put: &[u8]| {
        [&typed[..at], put, &typed[at + removed..]].concat()
    };
    let pairs = typed.windows(2).enumerate().skip(1);
    let mut words: Vec<_> = pairs.map(|(at, pair)| with(at, 2, &[pair[1], pair[0]])).collect();
    for at in 1..=typed.len() {
        words.extend((b'a'..=b'z').map(|dropped| with(at, 0, &[dropped])));
    }
    for (at, &letter) in typed.iter().enumerate().skip(1) {
        let before = typed[at - 1];
        let after = typed.get(at + 1).copied();
        let is_stray =
            after.is_some_and(|after| are_confused(letter, before) || are_confused(letter, after));
        words.extend((letter == before || is_stray).then(|| with(at, 1, &[])));
        let meant = (b'a'..=b'z').filter(|&meant| are_confused(letter, meant));
        words.extend(meant.map(|meant| with(at, 1, &[meant])));
    }
    words
}

/// Two vowels, or neighbours on the keyboard.
fn are_confused(a: u8, b: u8) -> bool {
    let place = |letter: u8| {
        KEYBOARD
            .iter()
            .enumerate()
            .find_map(|(row, keys)| Some((row, keys.find(char::from(letter))?)))
    };
    let is_near = || {
        let (row_a, key_a) = place(a)?;
        let (row_b, key_b) = place(b)?;
        Some(row_a.abs_diff(row_b) <= 1 && key_a.abs_diff(key_b) <= 1)
    };
    (VOWELS.contains(&a) && VOWELS.contains(&b)) || is_near() == Some(true)
}
