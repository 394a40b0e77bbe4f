//! Common words, for the disguises that only a vocabulary can undo.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

const WORDS: &str = include_str!("../../rules/lexicon.txt");

#[expect(clippy::expect_used, reason = "the list is fixed, and tests use it")]
static LONGEST: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).prefilter(false);
    builder.build(WORDS.split_whitespace()).expect("the lexicon is small")
});

fn contains(word: &[u8]) -> bool {
    LONGEST.find(word).is_some_and(|found| found.len() == word.len())
}

/// Whether `letters` is mostly several known words with no spaces between them.
pub(super) fn is_joined(letters: &[u8]) -> bool {
    let mut words = 0;
    let mut covered = 0;
    for found in LONGEST.find_iter(letters) {
        words += 1;
        covered += found.len();
    }
    // Very short words turn up by chance in any long one.
    words >= 2 && covered * 10 >= letters.len() * 7 && covered * 2 >= words * 7
}

/// Cuts `letters` into known words and whatever lies between them.
pub(super) fn split(letters: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let edges = LONGEST.find_iter(letters).flat_map(|found| [found.start(), found.end()]);
    let mut start = 0;
    edges
        .chain([letters.len()])
        .map(move |end| std::mem::replace(&mut start, end)..end)
        .filter(|piece| !piece.is_empty())
}

/// Turns each `1` into the `i` or `l` that makes a known word. Failing that, a pair is `ll`.
pub(super) fn read_ones(word: &mut [u8]) {
    const MAX_TRIED: usize = 4;
    const MAX_WORD: usize = 20;
    let ones = word.iter().filter(|&&byte| byte == b'1').count();
    if (1..=MAX_TRIED).contains(&ones) && word.len() <= MAX_WORD {
        let mut buffer = [0; MAX_WORD];
        let guess = &mut buffer[..word.len()];
        for choice in 0..1_u8 << ones {
            guess.copy_from_slice(word);
            for (bit, byte) in guess.iter_mut().filter(|byte| **byte == b'1').enumerate() {
                *byte = if choice >> bit & 1 == 0 { b'i' } else { b'l' };
            }
            if contains(guess) {
                return word.copy_from_slice(guess);
            }
        }
    }
    for run in word.chunk_by_mut(|a, b| a == b).filter(|run| run[0] == b'1') {
        run.fill(if run.len() == 2 { b'l' } else { b'i' });
    }
}
