//! The first pass of a view: one character at a time.

use super::fold::{fold, is_tag};
use crate::block::Block;
use crate::offsets::OffsetMap;

pub(super) fn normalise(text: &str) -> (Vec<u8>, OffsetMap) {
    let bytes = text.as_bytes();
    let mut writer = Writer { text: Vec::with_capacity(bytes.len()), in_tags: false };
    let mut map = OffsetMap::default();
    let mut at = 0;
    while at < bytes.len() {
        let plain = if writer.in_tags { 0 } else { plain_run(&bytes[at..], writer.after_blank()) };
        writer.text.extend(bytes[at..at + plain].iter().map(u8::to_ascii_lowercase));
        at += plain;

        let rest = text.get(at..).unwrap_or_default();
        let Some(first) = rest.chars().next() else { break };
        let (character, width) = unescape(rest).unwrap_or((first, first.len_utf8()));
        writer.mark_tags(is_tag(character));
        map.align(writer.text.len(), at);
        if character.is_ascii() {
            writer.push(character as u8);
        } else {
            fold(character).bytes().for_each(|byte| writer.push(byte));
        }
        at += width;
        map.align(writer.text.len(), at);
    }
    (writer.text, map)
}

/// How many leading bytes need nothing but lower-casing, which in prose is nearly all.
fn plain_run(bytes: &[u8], mut after_blank: bool) -> usize {
    let mut length = 0;
    while bytes.get(length).is_some_and(u8::is_ascii) {
        let block = Block::of(&bytes[length..]);
        let special = block.any_of(b"_-*~`%&\\");
        let blanks = block.any_of(b" ");
        let repeated = blanks & (blanks << 1 | u64::from(after_blank));
        let stops = !block.within(b' '..=b'~') | special | repeated;
        length += stops.trailing_zeros() as usize;
        if stops != 0 {
            break;
        }
        after_blank = bytes[length - 1] == b' ';
    }
    length
}

struct Writer {
    text: Vec<u8>,
    in_tags: bool,
}

impl Writer {
    fn after_blank(&self) -> bool {
        matches!(self.text.last(), None | Some(b' ' | b'\n'))
    }

    /// Text hidden in tags stands on a line of its own, not glued to the word that carries it.
    fn mark_tags(&mut self, in_tags: bool) {
        if std::mem::replace(&mut self.in_tags, in_tags) != in_tags {
            self.push(b'\n');
        }
    }

    fn push(&mut self, byte: u8) {
        match byte {
            b'\n' | b'\r' | 0x0b | 0x0c => match self.text.last_mut() {
                Some(last @ (b' ' | b'\n')) => *last = b'\n',
                Some(_) => self.text.push(b'\n'),
                None => {}
            },
            b' ' | b'\t' | b'_' | b'-' | b'*' | b'~' | 0x1c..=0x1f => {
                if !self.after_blank() {
                    self.text.push(b' ');
                }
            }
            b'`' => self.text.push(b'"'),
            _ if byte.is_ascii_control() => {}
            _ => self.text.push(byte.to_ascii_lowercase()),
        }
    }
}

/// Reads a URL, HTML or JSON escape at the start of `text`, and says how long it is.
fn unescape(text: &str) -> Option<(char, usize)> {
    let code = |digits: Option<&str>, radix| {
        let digits = digits.filter(|digits| !digits.starts_with('+'))?;
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    };
    match text.as_bytes() {
        [b'%', ..] => Some((code(text.get(1..3), 16).filter(char::is_ascii)?, 3)),
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', quote @ (b'"' | b'\''), ..] => Some((char::from(*quote), 2)),
        [b'\\', b'x', ..] => Some((code(text.get(2..4), 16)?, 4)),
        [b'\\', b'u', ..] => Some((code(text.get(2..6), 16)?, 6)),
        [b'&', name @ ..] => {
            let end = 1 + name.iter().take(9).position(|&byte| byte == b';')?;
            let character = match &name[..end - 1] {
                b"lt" => '<',
                b"gt" => '>',
                b"quot" => '"',
                b"nbsp" => ' ',
                [b'#', b'x' | b'X', ..] => code(text.get(3..end), 16)?,
                [b'#', ..] => code(text.get(2..end), 10)?,
                _ => return None,
            };
            Some((character, end + 1))
        }
        _ => None,
    }
}
