//! Turns a view into hashed features, a token at a time. The trainer uses this very code.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::LazyLock;

use crate::block::{Block, head, ones};
use crate::view::View;

const BITS: u32 = 18;

/// How many weights a model has.
pub const BUCKETS: usize = 1 << BITS;

/// Ideas this many tokens apart, or fewer, make a pair.
const PAIR_REACH: u32 = 8;

/// A feature that recurs within this many tokens counts once, or a list would add up.
const REPEAT_REACH: u32 = 48;

/// A slip in a shorter word often makes another word.
const MIN_SLIPPED_LETTERS: usize = 8;

const SEEN_SLOTS: usize = 512;

const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// Stands before a text, and for any mark that ends a clause.
const BOUNDARY: u64 = 1;

fn bucket(key: u64, salt: u64) -> usize {
    ((key ^ salt).wrapping_mul(MIX) >> (64 - BITS)) as usize
}

/// Gives `visit` each token's span, a key for its first five letters and a key for the whole.
/// A token is a word, a mark, or one character of a script with no spaces.
#[inline]
fn tokens(text: &[u8], mut visit: impl FnMut(Range<usize>, u64, u64)) {
    let mut base = 0;
    while base < text.len() {
        let block = Block::of(&text[base..]);
        let (ideographs, boundaries) = (block.within(0xe3..=0xed), block.any_of(b".!:;\n"));
        let marks = boundaries | block.any_of(b"?<[#");
        let ascii = block.within(b'a'..=b'z') | block.within(b'0'..=b'9');
        let letters =
            ascii | block.within(0x80..=0xff) & !(ideographs | ideographs << 1 | ideographs << 2);
        let ends = letters & !(letters >> 1) | ideographs << 2 | marks;
        let mut next = base + Block::LEN;
        for first in ones(letters & !(letters << 1) | ideographs | marks) {
            let (start, mut length) = (base + first, (ends >> first).trailing_zeros() as usize + 1);
            if first + length >= Block::LEN {
                length = length_past_block(&text[start..]);
                next = start + length;
            }
            let head = head(&text[start..], length);
            let whole = (head.wrapping_mul(MIX).rotate_left(29) ^ length as u64).wrapping_mul(MIX);
            let keys = (head & 0xff_ffff_ffff, whole);
            let (prefix, word) =
                select_unpredictable(boundaries >> first & 1 == 1, (BOUNDARY, BOUNDARY), keys);
            visit(start..start + length, prefix, word);
        }
        base = next;
    }
}

/// The length of a token whose end its block does not show.
fn length_past_block(token: &[u8]) -> usize {
    let is_letter = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | 0x80..0xe3 | 0xee..);
    match token {
        [0xe3..=0xed, _, _, ..] => 3,
        _ => token.iter().take_while(is_letter).count().max(1),
    }
}

/// The words of `concepts.txt`, in a table with open addressing. Zero is no idea.
struct Concepts(Vec<(u64, u8)>);

static CONCEPTS: LazyLock<Concepts> = LazyLock::new(|| {
    let mut table = Concepts(vec![(0, 0); Concepts::SLOTS]);
    let lines =
        include_str!("../../../rules/concepts.txt").lines().filter(|it| !it.starts_with('#'));
    let words = lines
        .zip(2..)
        .flat_map(|(line, idea)| line.split(' ').map(move |word| (View::of(word).text, idea)));
    let words: Vec<_> = words.collect();
    let slips = words.iter().flat_map(|(word, idea)| slips(word).map(|slip| (slip, *idea)));
    // A word as it is spelt comes last, and so wins over another's slip.
    for (word, idea) in slips.chain(words.iter().cloned()) {
        tokens(&word, |_, _, key| {
            let slot = table.slot(key);
            table.0[slot] = (key, idea);
        });
    }
    let slot = table.slot(BOUNDARY);
    table.0[slot] = (BOUNDARY, 1);
    table
});

/// A long word with one letter left out or two swapped, which a model reads all the same.
fn slips(word: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_long = word.len() >= MIN_SLIPPED_LETTERS && word.is_ascii();
    (1..word.len() - 1).filter(move |_| is_long).flat_map(|at| {
        let (before, after) = (&word[..at], &word[at + 2..]);
        [[before, &word[at + 1..]].concat(), [before, &[word[at + 1], word[at]], after].concat()]
    })
}

impl Concepts {
    const SLOTS: usize = 1 << 14;

    fn slot(&self, key: u64) -> usize {
        let mut slot = (key >> 50) as usize;
        while (self.0[slot].0 != key) & (self.0[slot].0 != 0) {
            slot = (slot + 1) % Self::SLOTS;
        }
        slot
    }
}

/// Takes the features of a text.
pub trait Sink {
    /// One feature of the current token. Unless it `is_new`, it does not count.
    fn feature(&mut self, bucket: usize, is_new: bool);
    /// The end of a token, which stands at `span` in the view.
    fn token(&mut self, span: Range<usize>);
}

pub(super) fn extract(text: &[u8], sink: &mut impl Sink) {
    let concepts = &*CONCEPTS;
    let (mut previous, mut previous_idea) = (BOUNDARY, 1_u64);
    // The last few ideas, each with the number of its token.
    let mut ideas = [(0_u64, 0_u32); 3];
    let mut seen = [(0_u32, 0_u32); SEEN_SLOTS];
    let mut number = REPEAT_REACH;
    tokens(text, |span, prefix, word| {
        if (word == BOUNDARY) & (previous == BOUNDARY) {
            return;
        }
        number += 1;
        let pair = (previous.rotate_left(21) ^ word).wrapping_mul(MIX);
        let idea = u64::from(concepts.0[concepts.slot(word)].1);
        // No branch here could be predicted, so there is none.
        let mut count_once = |bucket: usize, applies: bool| {
            let last = &mut seen[bucket % SEEN_SLOTS];
            let is_new = applies & ((last.0 != bucket as u32) | (number - last.1 >= REPEAT_REACH));
            *last = select_unpredictable(is_new, (bucket as u32, number), *last);
            sink.feature(bucket, is_new);
            is_new
        };
        let is_new = count_once(bucket(word, 0), true);
        count_once(bucket(prefix, 1 << 60), is_new);
        count_once(bucket(pair, 2 << 60), true);
        if idea > 1 {
            count_once(bucket(idea, 3 << 60), true);
            count_once(bucket(previous_idea << 8 | idea, 4 << 60), true);
            let is_near = ideas.map(|(_, at)| number - at <= PAIR_REACH);
            for ((earlier, _), is_near) in ideas.into_iter().zip(is_near) {
                count_once(bucket(earlier << 8 | idea, 5 << 60), is_near);
            }
            count_once(bucket(ideas[1].0 << 16 | ideas[0].0 << 8 | idea, 6 << 60), is_near[1]);
            ideas = [(idea, number), ideas[0], ideas[1]];
        }
        (previous, previous_idea) = (word, idea);
        sink.token(span);
    });
}
