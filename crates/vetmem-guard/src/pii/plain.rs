use std::borrow::Cow;

use crate::offsets::OffsetMap;
use crate::view::fold::is_invisible;

/// The zero of each common script. The other nine digits follow it.
const ZEROS: &str = "٠۰߀०০੦૦୦௦౦೦൦๐໐༠၀០᠐𝟎𝟘𝟢𝟬𝟶";

/// `text` with ASCII digits, blanks and dashes, and without invisible characters.
pub(super) fn copy(text: &str) -> (Cow<'_, str>, OffsetMap) {
    let mut map = OffsetMap::default();
    if text.is_ascii() {
        return (text.into(), map);
    }
    let mut plain = String::with_capacity(text.len());
    for (at, character) in text.char_indices().filter(|&(_, it)| !is_invisible(it)) {
        map.align(plain.len(), at);
        plain.push(plain_form(character).unwrap_or(character));
    }
    (plain.into(), map)
}

fn plain_form(character: char) -> Option<char> {
    match character {
        '\0'..='\x7f' => None,
        '！'..='～' => char::from_u32(character as u32 - '！' as u32 + '!' as u32),
        '‐'..='–' | '−' => Some('-'),
        _ if character.is_whitespace() => Some(' '),
        _ if character.is_numeric() => ZEROS
            .chars()
            .find_map(|zero| char::from_digit((character as u32).checked_sub(zero as u32)?, 10)),
        _ => None,
    }
}
