//! One form for all the ways to write a value, so that they share a pseudonym. Stored tokens
//! depend on it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::{Entity, plain};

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
        Some(Entity::Phone) => national_number(&lower),
        Some(known) if known.is_code() => {
            lower.chars().filter(char::is_ascii_alphanumeric).collect()
        }
        _ => lower.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}

/// Without the country code or the trunk prefix, as people give a number with either.
fn national_number(phone: &str) -> String {
    let (number, extension) = phone.split_once(['x', 'e']).unwrap_or((phone, ""));
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let mut national = digits(&number.replace("(0)", ""));
    if number.contains('+') || national.starts_with("00") {
        let parsed = phonenumber::parse(None, format!("+{}", national.trim_start_matches('0')));
        national = parsed.map_or(national, |parsed| parsed.national().value().to_string());
    }
    let trunks: &[char] = if national.len() == 11 { &['0', '1'] } else { &['0'] };
    let national = national.strip_prefix(trunks).unwrap_or(&national);
    format!("{national}x{}", digits(extension))
}
