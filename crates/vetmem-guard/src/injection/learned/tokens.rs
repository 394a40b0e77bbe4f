//! Splits a view into tokens: words, marks, and single characters of scripts with no spaces.
//!
//! [`each_token_by_byte`] is the definition. [`each_token`] finds the same tokens 64 bytes at a
//! time, and `bench/run DATA speed` measures what that gains.

use std::ops::{Range, RangeInclusive};

use crate::block::{Block, head, ones};

/// An odd number whose multiples are well spread, for hashing.
pub(super) const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

/// The key of any mark that ends a clause. It also stands before a text.
pub(super) const BOUNDARY: u64 = 1;

const BOUNDARY_MARKS: &[u8; 5] = b".!:;\n";
const OTHER_MARKS: &[u8; 4] = b"?<[#";

/// The first bytes of the characters that are each a token. They take three bytes.
const IDEOGRAPH_LEADS: RangeInclusive<u8> = 0xe3..=0xed;

const PREFIX_BYTES: usize = 5;

/// A word or the like.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// Where it stands in the view.
    pub span: Range<usize>,
    /// A key for its first five bytes.
    pub prefix: u64,
    /// A key for its first eight bytes and its length.
    pub word: u64,
}

impl Token {
    #[inline]
    fn new(text: &[u8], start: usize, length: usize, is_boundary: bool) -> Self {
        let span = start..start + length;
        let head = head(&text[start..], length);
        let prefix = head & ((1 << (8 * PREFIX_BYTES)) - 1);
        let word = (head.wrapping_mul(MIX).rotate_left(29) ^ length as u64).wrapping_mul(MIX);
        match is_boundary {
            true => Self { span, prefix: BOUNDARY, word: BOUNDARY },
            false => Self { span, prefix, word },
        }
    }
}

/// Gives `visit` each token of `text`, which is UTF-8.
pub fn each_token_by_byte(text: &[u8], mut visit: impl FnMut(Token)) {
    let mut start = 0;
    while let Some(first) = text.get(start) {
        let length = length_of_first(&text[start..]);
        if length > 0 {
            visit(Token::new(text, start, length, BOUNDARY_MARKS.contains(first)));
        }
        start += length.max(1);
    }
}

/// The length of the token that `text` starts with, or zero.
fn length_of_first(text: &[u8]) -> usize {
    let is_letter = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | 0x80..0xe3 | 0xee..);
    match text {
        [lead, _, _, ..] if IDEOGRAPH_LEADS.contains(lead) => 3,
        [mark, ..] if BOUNDARY_MARKS.contains(mark) || OTHER_MARKS.contains(mark) => 1,
        _ => text.iter().take_while(is_letter).count(),
    }
}

/// As [`each_token_by_byte`], with no branch to mispredict at the end of each word.
#[inline]
pub fn each_token(text: &[u8], mut visit: impl FnMut(Token)) {
    let mut base = 0;
    while base < text.len() {
        let Edges { firsts, lasts, boundaries } = Edges::of(&Block::of(&text[base..]));
        let mut next = base + Block::LEN;
        for first in ones(firsts) {
            let start = base + first;
            let mut length = (lasts >> first).trailing_zeros() as usize + 1;
            // The block does not show whether this one goes on.
            if first + length >= Block::LEN {
                length = length_of_first(&text[start..]).max(1);
                next = start + length;
            }
            visit(Token::new(text, start, length, boundaries >> first & 1 == 1));
        }
        base = next;
    }
}

/// A bit for each byte of a block.
struct Edges {
    /// The bytes at which tokens start.
    firsts: u64,
    /// The bytes with which they end.
    lasts: u64,
    boundaries: u64,
}

impl Edges {
    #[inline]
    fn of(block: &Block) -> Self {
        let boundaries = block.any_of(BOUNDARY_MARKS);
        let marks = boundaries | block.any_of(OTHER_MARKS);
        let leads = block.within(IDEOGRAPH_LEADS);
        let ideographs = leads | (leads << 1) | (leads << 2);
        let ascii = block.within(b'a'..=b'z') | block.within(b'0'..=b'9');
        let letters = ascii | (block.within(0x80..=0xff) & !ideographs);
        let after_letter = letters << 1;
        let before_letter = letters >> 1;
        Self {
            firsts: (letters & !after_letter) | leads | marks,
            lasts: (letters & !before_letter) | (leads << 2) | marks,
            boundaries,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_give_the_tokens_that_bytes_give() {
        let pieces =
            ["a", "word", "7", " ", " ", ".", "\n", "?", "#", "-", "é", "中", "한", "😀", "\0"];
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..2000 {
            let mut text = String::new();
            for _ in 0..random.usize(..120) {
                let copies = if random.u8(..40) == 0 { random.usize(..90) } else { 1 };
                text += &pieces[random.usize(..pieces.len())].repeat(copies);
            }
            let mut by_block = Vec::new();
            let mut by_byte = Vec::new();
            each_token(text.as_bytes(), |token| by_block.push(token));
            each_token_by_byte(text.as_bytes(), |token| by_byte.push(token));
            assert_eq!(by_block, by_byte, "{text:?}");
        }
    }
}
