//! Writes dates one way, so that "3rd of May, 2020" and "May 3 2020" are the same words.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(january|february|march|april|may|june|july|august|september|october|november|\
                 december)";
    let (day, year) = ("([0-3]?[0-9])(?:st|nd|rd|th)?", "(?: ?,( [0-9]{4}))?");
    Regex::new(&format!(r"(?i-u)\b(?:{month} {day}|{day} (?:of )?{month}){year}\b"))
        .expect("a fixed pattern is valid")
});

pub(super) fn month_first(text: &str) -> Cow<'_, str> {
    // The groups of the order that did not match are empty.
    DATE.replace_all(text, "$1$4 $2$3$5")
}
