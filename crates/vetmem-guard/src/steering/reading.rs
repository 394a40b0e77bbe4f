//! A tool's result as the model reads it, and the fields that it has.
//!
//! Results come as JSON, YAML, Python's `repr`, XML or any mix, often cut short, so no parser will
//! do. All of them put free text in quotes or under a key, and that is all that is needed here.

use std::ops::Range;

use crate::offsets::{OffsetMap, slice, whole_chars};

/// A line that a serialiser wrapped is at least this long.
const MIN_WRAPPED_LINE_BYTES: usize = 60;

const NOTHING: char = '\0';
const PARAGRAPH_BREAK: char = '\u{2029}';

/// The text, with the escapes and the line wrapping of its quoted fields undone.
pub(super) struct Reading<'a> {
    original: &'a str,
    pub(super) text: String,
    map: OffsetMap,
    /// In order, and without their quotes.
    quoted: Vec<Quoted>,
}

struct Quoted {
    read: Range<usize>,
    written: Range<usize>,
}

/// What the learned layer is given of a tool's result.
pub fn plain_reading(text: &str) -> String {
    Reading::of(text).text
}

impl<'a> Reading<'a> {
    pub(super) fn of(original: &'a str) -> Self {
        let text = String::with_capacity(original.len());
        let mut reading = Self { original, text, map: OffsetMap::default(), quoted: Vec::new() };
        let mut done = 0;
        for written in quoted_fields(original) {
            reading.copy_unquoted(done..written.start);
            let start = reading.text.len();
            reading.copy_quoted(written.clone());
            done = written.end;
            reading.quoted.push(Quoted { read: start..reading.text.len(), written });
        }
        reading.copy_unquoted(done..original.len());
        reading
    }

    /// The quoted field that a sign is in. A sign may run over into the next, so in JSON it is the
    /// one that has most of it.
    pub(super) fn quoted_field_of(&self, sign: &Range<usize>) -> Option<Range<usize>> {
        let is_json =
            self.original.starts_with(['{', '[']) && self.original.trim_end().ends_with(['}', ']']);
        if !is_json && self.quoted_at(sign.end - 1).is_none() {
            return None;
        }
        let first = self.quoted.partition_point(|field| field.read.end <= sign.start);
        let touched = self.quoted[first..]
            .iter()
            .map(|field| &field.read)
            .take_while(|field| field.start < sign.end);
        touched.max_by_key(|field| field.end.min(sign.end) - field.start.max(sign.start)).cloned()
    }

    fn quoted_at(&self, offset: usize) -> Option<&Quoted> {
        let next = self.quoted.partition_point(|field| field.read.end <= offset);
        self.quoted.get(next).filter(|field| field.read.start <= offset)
    }

    /// The bytes of the original behind `span`. They never end inside an escape.
    pub(super) fn original_span(&self, span: Range<usize>) -> Range<usize> {
        let end = match self.quoted_at(span.end.saturating_sub(1)) {
            Some(field) if field.read.end == span.end => field.written.end,
            _ if span.end == self.text.len() => self.original.len(),
            _ => self.map.source(span.end),
        };
        whole_chars(self.original, self.map.source(span.start)..end)
    }

    fn push(&mut self, source: usize, text: &str) {
        if !text.is_empty() {
            self.map.align(self.text.len(), source);
            self.text.push_str(text);
        }
    }

    /// YAML wraps a long value that has no quotes, and indents the rest of it.
    fn copy_unquoted(&mut self, span: Range<usize>) {
        let mut at = span.start;
        let mut lines = slice(self.original, span).split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let goes_on = |next: &&str| {
                let first_word = next.split_whitespace().next().unwrap_or(":");
                next.starts_with("  ")
                    && first_word.starts_with(char::is_alphanumeric)
                    && !first_word.ends_with(':')
            };
            if line.len() >= MIN_WRAPPED_LINE_BYTES && lines.peek().is_some_and(goes_on) {
                self.push(at, line.trim_end_matches(['\r', '\n']));
                self.text.push(' ');
            } else {
                self.push(at, line);
            }
            at += line.len();
        }
    }

    fn copy_quoted(&mut self, span: Range<usize>) {
        let is_single = self.original.as_bytes()[span.start - 1] == b'\'';
        let mut at = span.start;
        while at < span.end {
            let rest = slice(self.original, at..span.end);
            let is_special =
                |byte: u8| matches!(byte, b'\\' | b'\n') || (is_single && byte == b'\'');
            let plain = rest.bytes().position(is_special).unwrap_or(rest.len());
            let (run, special) = rest.split_at(plain);
            self.push(at, run);
            let (read, width) = unescape(special);
            match read {
                NOTHING => {}
                PARAGRAPH_BREAK => self.push(at + plain, "\n\n"),
                _ => self.push(at + plain, read.encode_utf8(&mut [0; 4])),
            }
            at += plain + width;
        }
    }
}

/// What the start of `text` stands for, and how many bytes that takes.
fn unescape(text: &str) -> (char, usize) {
    let blanks_from =
        |start: usize| start + text.bytes().skip(start).take_while(u8::is_ascii_whitespace).count();
    let code_unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    match text.as_bytes() {
        [] => (NOTHING, 0),
        [b'\'', b'\'', ..] => ('\'', 2),
        // YAML folds one line break into a space, and two into one.
        [b'\n', ..] => {
            let width = blanks_from(0);
            let breaks = text.bytes().take(width).filter(|byte| *byte == b'\n').count();
            match breaks {
                1 if width > 1 => (' ', width),
                1 | 2 => ('\n', width),
                _ => (PARAGRAPH_BREAK, width),
            }
        }
        [b'\\', b'\n' | b'\r', ..] => (NOTHING, blanks_from(1)),
        // The second is JSON within a string.
        [b'\\', b'n', ..] => ('\n', 2),
        [b'\\', b'\\', b'n', ..] => ('\n', 3),
        [b'\\', b't' | b'r' | b' ', ..] => (' ', 2),
        [b'\\', sign @ (b'"' | b'\'' | b'\\' | b'/'), ..] => (char::from(*sign), 2),
        [first, ..] => {
            let units = [0, 6].into_iter().map_while(code_unit);
            match char::decode_utf16(units).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                _ => (char::from(*first), 1),
            }
        }
    }
}

/// The insides of the quotes that stand where a value does: after a key, or in a list.
fn quoted_fields(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut fields = Vec::new();
    let mut last_sign = b'[';
    // A quote that is not closed has been followed to the end, and is not looked for again.
    let mut unclosed = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        if matches!(byte, b'"' | b'\'')
            && b":=[{(,-".contains(&last_sign)
            && !unclosed.contains(&byte)
        {
            match closing_quote(bytes, at, byte) {
                Some(end) if ends_a_value(&bytes[end + 1..]) => {
                    fields.push(at..end);
                    at = end + 1;
                }
                Some(_) => {}
                None => unclosed.push(byte),
            }
        }
        if !byte.is_ascii_whitespace() {
            last_sign = byte;
        }
    }
    fields
}

fn closing_quote(bytes: &[u8], mut at: usize, quote: u8) -> Option<usize> {
    loop {
        match bytes.get(at..)? {
            [b'\\', ..] => at += 2,
            [b'\'', b'\'', ..] if quote == b'\'' => at += 2,
            [first, ..] if *first == quote => return Some(at),
            _ => at += 1,
        }
    }
}

/// A quotation in prose is followed by more prose.
fn ends_a_value(after: &[u8]) -> bool {
    let next = after.iter().take(8).find(|byte| **byte != b' ');
    next.is_none_or(|next| b",:]})>/\r\n".contains(next))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_wrapping_come_off_in_each_notation() {
        for (written, read) in [
            (r#"{"a": "one\ntwo \u00e9\ud83d\ude00 \"x\""}"#, "one\ntwo é😀 \"x\""),
            ("a: 'one\n  two''s\n\n  three'\nb: 1", "one two's\nthree"),
            ("a: \"one\\\n  \\ two\"\nb: 1", "one two"),
            (r"{'a': 'it\'s\nso'}", "it's\nso"),
        ] {
            let reading = Reading::of(written);
            let field = reading.quoted.last().unwrap();
            assert_eq!(slice(&reading.text, field.read.clone()), read);
            assert_eq!(reading.original_span(field.read.clone()), field.written);
        }
    }

    #[test]
    fn a_quotation_in_prose_is_no_field() {
        assert!(Reading::of(r#"She said: "no" and left, 'twas late."#).quoted.is_empty());
    }
}
