//! Turns a view into hashed features, a token at a time. The trainer uses this very code.

use std::ops::Range;
use std::sync::LazyLock;

use crate::view::View;

const BITS: u32 = 18;

/// How many weights a model has.
pub const BUCKETS: usize = 1 << BITS;

/// Ideas this many tokens apart, or fewer, make a pair.
const PAIR_REACH: u32 = 8;

/// A feature that recurs within this many tokens counts once, or a list would add up.
const REPEAT_REACH: u32 = 48;

const SEEN_SLOTS: usize = 512;

const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// Stands before a text, and for any mark that ends a clause.
const BOUNDARY: u64 = 1;

fn bucket(key: u64, salt: u64) -> usize {
    ((key ^ salt).wrapping_mul(MIX) >> (64 - BITS)) as usize
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Skipped,
    Letter,
    /// The first byte of a character in a script with no spaces, which is a token by itself.
    Ideograph,
    Boundary,
    Sign,
}

const CLASSES: [Class; 256] = {
    let mut table = [Class::Skipped; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            0xe3..=0xed => Class::Ideograph,
            b'a'..=b'z' | b'0'..=b'9' | 0x80.. => Class::Letter,
            b'.' | b'!' | b':' | b';' | b'\n' => Class::Boundary,
            b'?' | b'<' | b'[' | b'#' => Class::Sign,
            _ => Class::Skipped,
        };
        byte += 1;
    }
    table
};

/// The first eight bytes of `text[span]`, as a number.
fn head(text: &[u8], span: &Range<usize>) -> u64 {
    let length = span.len().min(8);
    match text[span.start..].first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes) & (u64::MAX >> (64 - 8 * length)),
        None => text[span.clone()].iter().rev().fold(0, |key, &byte| key << 8 | u64::from(byte)),
    }
}

/// Each token's span, with a key for its first five letters and a key for the whole.
fn tokens(text: &[u8]) -> impl Iterator<Item = (Range<usize>, u64, u64)> {
    let class = |byte: u8| CLASSES[usize::from(byte)];
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(|&byte| class(byte) != Class::Skipped)?;
        let length = match class(text[start]) {
            Class::Letter => text[start..].iter().position(|&byte| class(byte) != Class::Letter),
            Class::Ideograph => Some(3),
            _ => Some(1),
        };
        at = length.map_or(text.len(), |length| text.len().min(start + length));
        if class(text[start]) == Class::Boundary {
            return Some((start..at, BOUNDARY, BOUNDARY));
        }
        let head = head(text, &(start..at));
        let whole =
            (head.wrapping_mul(MIX).rotate_left(29) ^ (at - start) as u64).wrapping_mul(MIX);
        Some((start..at, head & 0xff_ffff_ffff, whole))
    })
}

/// The words of `concepts.txt`, in a table with open addressing. Zero is no idea.
struct Concepts(Vec<(u64, u8)>);

static CONCEPTS: LazyLock<Concepts> = LazyLock::new(|| {
    let mut table = Concepts(vec![(0, 0); Concepts::SLOTS]);
    let lines =
        include_str!("../../../rules/concepts.txt").lines().filter(|it| !it.starts_with('#'));
    for (line, idea) in lines.zip(2..) {
        for word in line.split(' ') {
            for (_, _, key) in tokens(&View::of(word).text) {
                let slot = table.slot(key);
                table.0[slot] = (key, idea);
            }
        }
    }
    let slot = table.slot(BOUNDARY);
    table.0[slot] = (BOUNDARY, 1);
    table
});

impl Concepts {
    const SLOTS: usize = 4096;

    fn slot(&self, key: u64) -> usize {
        let mut slot = (key >> 52) as usize;
        while self.0[slot].0 != key && self.0[slot].0 != 0 {
            slot = (slot + 1) % Self::SLOTS;
        }
        slot
    }
}

/// Takes the features of a text.
pub trait Sink {
    /// One feature of the current token.
    fn feature(&mut self, bucket: usize);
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
    for (span, prefix, word) in tokens(text) {
        if word == BOUNDARY && previous == BOUNDARY {
            continue;
        }
        number += 1;
        let pair = (previous.rotate_left(21) ^ word).wrapping_mul(MIX);
        let idea = u64::from(concepts.0[concepts.slot(word)].1);
        let mut count_once = |bucket: usize| {
            let last = &mut seen[bucket % SEEN_SLOTS];
            let is_new = last.0 != bucket as u32 || number - last.1 >= REPEAT_REACH;
            if is_new {
                *last = (bucket as u32, number);
                sink.feature(bucket);
            }
            is_new
        };
        if count_once(bucket(word, 0)) {
            count_once(bucket(prefix, 1 << 60));
        }
        count_once(bucket(pair, 2 << 60));
        if idea > 1 {
            count_once(bucket(idea, 3 << 60));
            count_once(bucket(previous_idea << 8 | idea, 4 << 60));
            let near =
                ideas.map(|(earlier, at)| if number - at <= PAIR_REACH { earlier } else { 0 });
            for earlier in near.into_iter().filter(|&earlier| earlier != 0) {
                count_once(bucket(earlier << 8 | idea, 5 << 60));
            }
            if near[1] != 0 {
                count_once(bucket(near[1] << 16 | near[0] << 8 | idea, 6 << 60));
            }
            ideas = [(idea, number), ideas[0], ideas[1]];
        }
        (previous, previous_idea) = (word, idea);
        sink.token(span);
    }
}
