//! One form for all the ways to write a value, so that they share a pseudonym. Stored tokens
//! depend on it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::plain;
use crate::Entity;

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static SPELT_SIGN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" *[\[({<] ?(at|@|dot|\.) ?[\])}>] *| +(at|@|dot) +").expect("a fixed pattern")
});

pub(super) fn form(entity: &str, value: &str) -> String {
    let (plain, _) = plain::copy(value);
    let lower: String = plain.nfc().flat_map(char::to_lowercase).collect();
    match Entity::named(entity) {
        Some(Entity::Url) => plain.into_owned(),
        Some(Entity::Email) => {
            let sign = |found: &Captures| if found[0].contains(['a', '@']) { "@" } else { "." };
            SPELT_SIGN.replace_all(&lower, sign).into_owned()
        }
        Some(Entity::Phone) => full_number(&lower),
        Some(known) if known.is_code() => {
            lower.chars().filter(char::is_ascii_alphanumeric).collect()
        }
        _ => lower.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}

/// With its country code, if it has one or is in North America's form. Another number in national
/// form could be any country's, and two people must never share a token.
fn full_number(phone: &str) -> String {
    let (number, extension) = phone.split_once(['x', 'e']).unwrap_or((phone, ""));
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let dialled = digits(&number.replace("(0)", ""));
    let full = match dialled.as_bytes() {
        _ if number.contains('+') => format!("+{dialled}"),
        [b'0', b'0', ..] => format!("+{}", dialled.trim_start_matches('0')),
        [b'2'..=b'9', ..] if dialled.len() == 10 => format!("+1{dialled}"),
        [b'1', ..] if dialled.len() == 11 => format!("+{dialled}"),
        _ => dialled,
    };
    format!("{full}x{}", digits(extension))
}
