//! Finds the addresses in a reply's text, whole or as it streams.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// An address starts with one of the first four, or right after one of the others.
const OPENINGS: [&str; 7] = ["https:", "http:", "www.", "//", "](", "src=", "href="];
const STARTS_AN_ADDRESS: usize = 4;

#[expect(clippy::expect_used, reason = "the patterns are fixed, and tests use them")]
static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(OPENINGS).expect("a few short words")
});

/// The next address in a text.
pub(super) enum Next {
    /// It stands here, and has ended.
    Whole(Range<usize>),
    /// One may start at this offset, and go on in the text to come. With none, that is the end.
    From(usize),
}

pub(super) fn next_address(text: &str) -> Next {
    let Some(found) = FINDER.find(text) else {
        let is_opening = |at: &usize| {
            let end = &text.as_bytes()[*at..];
            OPENINGS.iter().any(|opening| {
                opening
                    .as_bytes()
                    .get(..end.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(end))
            })
        };
        let longest = OPENINGS.map(str::len).into_iter().max().unwrap_or_default();
        return Next::From(
            (text.len().saturating_sub(longest)..text.len()).find(is_opening).unwrap_or(text.len()),
        );
    };
    let bytes = text.as_bytes();
    let start = match found.pattern().as_usize() < STARTS_AN_ADDRESS {
        true => found.start(),
        false => {
            found.end()
                + bytes[found.end()..]
                    .iter()
                    .take(3)
                    .take_while(|byte| b"\"'<\\ ".contains(byte))
                    .count()
        }
    };
    match length_of_address(&bytes[start..]) {
        Some(length) => Next::Whole(start..start + length),
        None => Next::From(found.start()),
    }
}

/// `None` if it has not ended. Brackets that it opens, as a pseudonym's, do not end it.
fn length_of_address(bytes: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, byte) in bytes.iter().enumerate() {
        let next = bytes.get(at + 1);
        match byte {
            b'<' if next == Some(&b'/') => return Some(at),
            b'\\' if matches!(next, Some(b'"' | b'n')) => return Some(at),
            b'(' | b'<' | b'[' => depth += 1,
            b')' | b'>' | b']' if depth > 0 => depth -= 1,
            b')' | b'>' | b']' | b'"' | b'`' => return Some(at),
            _ if byte.is_ascii_whitespace() => return Some(at),
            _ => {}
        }
    }
    None
}
