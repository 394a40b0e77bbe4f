//! The codes by which a user confirms a held call. A code is a keyed hash, so nothing is kept.

use std::borrow::Cow;
use std::sync::LazyLock;

use hmac::Mac;
use regex::Regex;

use crate::mac::{self, HmacSha256};

/// Crockford's base 32, which has no letter that passes for a digit.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH: usize = 8;

/// An explanation, from its first words to its code, however a client has wrapped and marked its
/// lines. One that was cut short goes to the end of its line.
#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static EXPLANATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"vetmem[ \t\r\n>]+held(?:(?s:.){0,600}?the[ \t\r\n>]+code[ \t\r\n>]+[0-9A-Z]{8}|.*)",
    )
    .expect("a fixed pattern is valid")
});

/// Beside a code, each of these makes the answer a refusal or a question.
const OBJECTIONS: [&str; 22] = [
    "no", "not", "don", "dont", "never", "stop", "cancel", "deny", "reject", "what", "why", "nein",
    "nicht", "non", "pas", "não", "nee", "niet", "nie", "нет", "не", "hayır",
];

/// Makes the codes of one tenant and subject.
#[derive(Clone)]
pub struct CodeKey(HmacSha256);

impl CodeKey {
    /// A key that follows from `secret`, which must cover the tenant and the subject.
    pub fn new(secret: &[u8]) -> Self {
        Self(mac::keyed(secret))
    }

    pub(super) fn code<'a>(&self, fields: impl Iterator<Item = &'a [u8]>) -> String {
        let mut mac = self.0.clone();
        for field in fields {
            mac.update(&(field.len() as u64).to_le_bytes());
            mac.update(field);
        }
        let tag = mac.finalize().into_bytes();
        tag.iter().take(LENGTH).map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
    }
}

impl std::fmt::Debug for CodeKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CodeKey").finish_non_exhaustive()
    }
}

/// Whether `text` has `code` as a word, in either case.
pub(super) fn has_code(text: &str, code: &str) -> bool {
    text.split(|sign: char| !sign.is_ascii_alphanumeric())
        .any(|word| word.eq_ignore_ascii_case(code))
}

/// Whether the user's `answer` gives `code`, in a line that does not object to it.
pub(super) fn agrees_to(answer: &str, code: &str) -> bool {
    let objects = |line: &str| {
        line.to_lowercase()
            .split(|sign: char| !sign.is_alphabetic())
            .any(|word| OBJECTIONS.contains(&word))
    };
    let without_code = |line: &str| line.to_ascii_uppercase().replace(code, "");
    answer.lines().any(|line| has_code(line, code) && !objects(&without_code(line)))
}

/// `text` without the explanations that it quotes. They confirm nothing, and vouch for nothing.
pub(super) fn without_explanations(text: &str) -> Cow<'_, str> {
    if text.contains("vetmem") { EXPLANATION.replace_all(text, "") } else { text.into() }
}
