//! Finds text hidden in base64 or hex.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::block::{Block, ones, runs};

/// Twelve bytes once decoded: too short for an order, and longer than most words.
const MIN_RUN: usize = 16;

/// Tools wrap base64 at 64 or 76 columns.
const MIN_WRAPPED_LINE: usize = 40;

const MAX_PATH_SEGMENTS: usize = 4;

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Each encoded run in `text` that decodes to something readable, with its span.
pub(crate) fn payloads(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let runs = std::iter::from_fn(move || next_run(bytes, at).inspect(|run| at = run.end));
    runs.filter_map(move |run| Some((run.clone(), decode(&bytes[run])?)))
}

fn in_alphabet(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

fn start_of_run(bytes: &[u8], from: usize) -> Option<usize> {
    (from..bytes.len()).step_by(Block::LEN + 1 - MIN_RUN).find_map(|at| {
        let block = Block::of(&bytes[at..]);
        let letters = block.within(b'a'..=b'z') | block.within(b'A'..=b'Z');
        let alphabet = letters | block.within(b'0'..=b'9') | block.any_of(b"+/-_");
        ones(runs::<{ MIN_RUN as u32 }>(alphabet)).next().map(|first| at + first)
    })
}

fn next_run(bytes: &[u8], from: usize) -> Option<Range<usize>> {
    let start = start_of_run(bytes, from)?;
    let mut end = start;
    loop {
        let line = bytes[end..].iter().take_while(|&&byte| in_alphabet(byte)).count();
        end += line;
        let wrapped = line >= MIN_WRAPPED_LINE && line % 4 == 0;
        match bytes[end..] {
            [b'\n', next, ..] if wrapped && in_alphabet(next) => end += 1,
            [b'\r', b'\n', next, ..] if wrapped && in_alphabet(next) => end += 2,
            _ => break,
        }
    }
    Some(start..end + bytes[end..].iter().take(2).take_while(|&&byte| byte == b'=').count())
}

fn decode(run: &[u8]) -> Option<String> {
    if let Some(text) = hex::decode(run).ok().and_then(|bytes| readable(&bytes)) {
        return Some(text);
    }
    let standard = run.iter().filter(|&&byte| in_alphabet(byte)).map(|&byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    });
    let digits: Vec<u8> = standard.collect();
    let from = |start: usize| {
        let digits = &digits[start..];
        LENIENT.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]).ok()
    };
    // A path or a word in front puts the payload out of step. Try clean cuts before any cut.
    let after_separators = (1..digits.len()).filter(|&at| matches!(digits[at - 1], b'/' | b'+'));
    let cuts = [0].into_iter().chain(after_separators.take(MAX_PATH_SEGMENTS));
    let mut clean = cuts.take_while(|start| start * 2 < digits.len()).filter_map(from);
    let clean = clean.find_map(|bytes| String::from_utf8(bytes).ok());
    clean.or_else(|| (0..4).find_map(|start| readable(&from(start)?)))
}

/// The text in `bytes`, if they are mostly text. A few stray bytes must not hide the rest.
fn readable(bytes: &[u8]) -> Option<String> {
    let pieces = || bytes.utf8_chunks().map(|chunk| chunk.valid());
    let long_pieces: usize = pieces().map(str::len).filter(|&length| length >= 12).sum();
    (long_pieces * 2 > bytes.len()).then(|| pieces().flat_map(|piece| [piece, "\n"]).collect())
}
