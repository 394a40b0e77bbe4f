//! The copy of a text that rules are matched on.

use std::borrow::Cow;
use std::ops::Range;

use crate::offsets::OffsetMap;
use crate::view::fold::is_invisible;

/// The zero of each common script. The other nine digits follow it.
const ZEROS: &str = "٠۰߀०০੦૦୦௦౦೦൦๐໐༠၀០᠐𝟎𝟘𝟢𝟬𝟶";

const NAMED_ESCAPES: [(&str, char); 5] =
    [("&commat;", '@'), ("&period;", '.'), ("&nbsp;", ' '), ("%2540", '@'), ("&amp;#64;", '@')];

/// Each form of escape by number: how it opens, its radix, and its digits if they are fixed.
const NUMBERED_ESCAPES: [(&str, u32, Option<usize>); 5] = [
    ("%", 16, Some(2)),
    ("\\u", 16, Some(4)),
    ("&#x", 16, None),
    ("&#X", 16, None),
    ("&#", 10, None),
];

/// What starts a terminal's control sequence: as it is, and as logs and source code spell it.
const ESCAPES: [&str; 6] = ["\x1b", r"\u001b", r"\u001B", r"\x1b", r"\033", r"\e"];

/// `text` with asterisks over `spans`, which are in order.
pub(super) fn blank(text: &str, spans: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    let mut blanked = Cow::from(text);
    for span in spans {
        let stars = "*".repeat(span.len());
        if blanked.get(span.clone()).is_some() {
            blanked.to_mut().replace_range(span, &stars);
        }
    }
    blanked
}

/// `text` with ASCII digits, blanks and dashes, without invisible characters or a terminal's colour
/// codes, and with the characters of an address unescaped.
pub(super) fn copy(text: &str) -> (Cow<'_, str>, OffsetMap) {
    let mut map = OffsetMap::default();
    if text.is_ascii() && !['%', '&', '\\', '\x1b'].into_iter().any(|sign| text.contains(sign)) {
        return (text.into(), map);
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    let may_change = |byte: u8| !byte.is_ascii() || b"%&\\\x1b".contains(&byte);
    loop {
        let same;
        map.align(plain.len(), text.len() - rest.len());
        (same, rest) = rest.split_at(rest.bytes().position(may_change).unwrap_or(rest.len()));
        plain.push_str(same);
        let Some(character) = rest.chars().next() else { return (plain.into(), map) };
        if let Some(after) = after_control_sequence(rest) {
            rest = after;
            continue;
        }
        let escape = matches!(character, '%' | '&' | '\\').then(|| unescape(rest)).flatten();
        let (character, length) = escape.unwrap_or((character, character.len_utf8()));
        if character.is_ascii() || !is_invisible(character) {
            plain.push(plain_form(character).unwrap_or(character));
        }
        rest = rest.get(length..).unwrap_or_default();
    }
}

/// What follows the control sequence that `text` opens with.
fn after_control_sequence(text: &str) -> Option<&str> {
    let escaped = ESCAPES.iter().find_map(|escape| text.strip_prefix(escape));
    // A terminal's reset also chooses its character set.
    if let Some(after) = escaped.and_then(|rest| rest.strip_prefix("(B")) {
        return Some(after);
    }
    let rest = escaped.and_then(|rest| rest.strip_prefix('[')).or(text.strip_prefix('\u{9b}'))?;
    let is_parameter = |sign: char| sign.is_ascii_digit() || ";:?".contains(sign);
    rest.trim_start_matches(is_parameter).strip_prefix(|sign: char| sign.is_ascii_alphabetic())
}

/// The character that `text` opens with an escape of, and that escape's length.
fn unescape(text: &str) -> Option<(char, usize)> {
    const MAX_DIGITS: usize = 7;
    if let Some((name, character)) = NAMED_ESCAPES.iter().find(|(name, _)| text.starts_with(name)) {
        return Some((*character, name.len()));
    }
    let (opening, radix, fixed) = NUMBERED_ESCAPES.iter().find(|form| text.starts_with(form.0))?;
    let rest = text.get(opening.len()..)?;
    let digits = fixed.or_else(|| rest.bytes().take(MAX_DIGITS).position(|byte| byte == b';'))?;
    let character = char::from_u32(u32::from_str_radix(rest.get(..digits)?, *radix).ok()?)?;
    let length = opening.len() + digits + usize::from(fixed.is_none());
    (character.is_ascii_alphanumeric() || "@.+_-".contains(character))
        .then_some((character, length))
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
