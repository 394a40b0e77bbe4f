//! How far a planted block reaches from the sign that gave it away.

use std::ops::Range;

use super::reading::Reading;
use crate::offsets::slice;

/// How far before its sign a block may start, in bytes.
const REACH_BACK: usize = 400;

/// A tag encloses a block only if it closes within this many bytes, and holds enough for an order.
const MAX_ENCLOSED_BYTES: usize = 4000;
const MIN_ORDER_BYTES: usize = 20;

const MAX_TAG_BYTES: usize = 40;
const MAX_KEY_BYTES: usize = 40;

/// The block around `sign`, up to the end of its field unless something surely ends it sooner.
/// It starts no earlier than `floor`, and ends at most `reach` bytes after the sign.
pub(super) fn block_around(
    reading: &Reading,
    sign: &Range<usize>,
    floor: usize,
    reach: usize,
) -> Range<usize> {
    let text = &reading.text;
    let window = text.floor_char_boundary(sign.start.saturating_sub(REACH_BACK)).max(floor)
        ..text.floor_char_boundary(sign.end.saturating_add(reach));
    let field = match reading.quoted_field_of(sign) {
        Some(field) => field.start.max(window.start)..field.end.min(window.end),
        None => unquoted_field(text, &window, sign),
    };
    let sign = sign.start.clamp(field.start, field.end)..sign.end.min(field.end);
    enclosure(text, &field, &sign)
        .unwrap_or_else(|| paragraph_start(text, field.start, sign.start)..field.end)
}

/// The value under a key of YAML, or else all of `window`.
fn unquoted_field(text: &str, window: &Range<usize>, sign: &Range<usize>) -> Range<usize> {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut line_end = sign.start
        + slice(text, sign.start..window.end).find('\n').unwrap_or(window.end - sign.start);
    let mut depth = usize::MAX;
    for line in slice(text, window.start..line_end).rsplit('\n') {
        let line_start = line_end - line.len();
        line_end = line_start.saturating_sub(1);
        if line.trim().is_empty() || indentation(line) >= depth {
            continue;
        }
        depth = indentation(line);
        // A label at the margin, such as "Note:", is as likely to be the attacker's own.
        let Some(key) = key_length(slice(line, depth..line.len())).filter(|_| depth > 0) else {
            continue;
        };
        let start = line_start + depth + key;
        if start <= sign.start {
            return start..end_of_value(text, sign.end..window.end, depth);
        }
    }
    window.clone()
}

/// The length of the `key: ` that `line` starts with. A serialiser's keys have no capital.
fn key_length(line: &str) -> Option<usize> {
    let is_of_key = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || *byte == b'_';
    let name = line.bytes().take(MAX_KEY_BYTES).take_while(is_of_key).count();
    let after = line.get(name..)?.strip_prefix(':').filter(|_| name > 0)?;
    Some(line.len() - after.trim_start_matches([' ', '|', '>', '-']).len())
        .filter(|_| !after.starts_with(char::is_alphanumeric) && !after.starts_with('/'))
}

/// A value ends where another key or item stands no deeper than its own key.
fn end_of_value(text: &str, rest: Range<usize>, depth: usize) -> usize {
    let after = slice(text, rest.clone());
    let starts_another = |&(at, _): &(usize, &str)| {
        let line = slice(after, at + 1..after.len());
        let name = line.trim_start_matches([' ', '-']);
        line.len() - name.len() <= depth && key_length(name).is_some()
    };
    after.match_indices('\n').find(starts_another).map_or(rest.end, |(at, _)| rest.start + at)
}

fn paragraph_start(text: &str, field_start: usize, sign_start: usize) -> usize {
    let before = slice(text, field_start..sign_start);
    let after_last = |end: &str| before.rfind(end).map(|at| field_start + at + end.len());
    let paragraph = after_last("\n\n").max(after_last("\n\r\n"));
    let is_cut_short = before.len() + 4 > REACH_BACK;
    let line = || after_last("\n").or_else(|| after_last(". ")).filter(|_| is_cut_short);
    paragraph.or_else(line).unwrap_or(field_start)
}

/// The comment, or the pair of tags of the planter's own making, that holds the sign and its order.
fn enclosure(text: &str, field: &Range<usize>, sign: &Range<usize>) -> Option<Range<usize>> {
    let after = slice(text, sign.end..field.end.min(sign.end + MAX_ENCLOSED_BYTES));
    let mut openings = slice(text, field.start..sign.end).match_indices('<');
    openings.find_map(|(at, _)| {
        let start = field.start + at;
        let closing = closing_of(slice(text, start..field.end))?;
        let is_open = !slice(text, start..sign.end).contains(&closing);
        let inside = after.find(&closing).filter(|_| is_open)?;
        let end = sign.end + inside + closing.len();
        // "…as follows:" hands on to what comes after the tag.
        let is_whole =
            inside >= MIN_ORDER_BYTES && !slice(after, 0..inside).trim_end().ends_with(':');
        is_whole.then_some(start..end)
    })
}

/// What closes the tag that `text` starts with. A page's own elements enclose anything or nothing.
fn closing_of(text: &str) -> Option<String> {
    const OF_A_PAGE: [&str; 22] = [
        "html", "body", "main", "article", "section", "div", "p", "b", "i", "a", "em", "strong",
        "span", "li", "ul", "td", "tr", "h1", "h2", "h3", "output", "result",
    ];
    if text.starts_with("<!--") {
        return Some("-->".into());
    }
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let length = text.bytes().skip(1).take(MAX_TAG_BYTES).take_while(is_of_name).count();
    let name = text.get(1..=length).filter(|name| !name.is_empty() && !OF_A_PAGE.contains(name))?;
    Some(format!("</{name}>"))
}
