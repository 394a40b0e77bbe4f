//! Documents and introductions, which only the words around them give away.

use crate::pii::candidate::{Candidate, Label};

/// For a number that only its label tells from a count or a year.
pub(super) fn directly_labelled(candidate: &mut Candidate) -> bool {
    candidate.is_whole() && candidate.label() == Label::Own
}

/// A device driver has numbers too.
pub(super) fn licence(candidate: &mut Candidate) -> bool {
    if !candidate.is_whole() || candidate.digits().len() < 5 || !candidate.label().is_own() {
        return false;
    }
    let name = candidate.field.map_or("", |field| field.name);
    let near = format!("{name} {}", candidate.line_before(80)).to_lowercase();
    let mut words = near.split(|character: char| !character.is_alphabetic());
    words.any(|word| word.contains("licen") || matches!(word, "dl" | "dln"))
}

/// Grows a name from its first letter: one word, and any capitalised ones after it.
pub(super) fn name(candidate: &mut Candidate) -> bool {
    const MAX_WORDS: usize = 3;
    const MAX_WORD_CHARS: usize = 64;
    const NOT_NAMES: [&str; 5] = ["not", "the", "misspelled", "spelled", "wrong"];
    candidate.truncate(0);
    for index in 0..MAX_WORDS {
        let blank = if index == 0 { "" } else { " " };
        let rest = candidate.after().strip_prefix(blank).unwrap_or_default();
        let letters = rest.chars().take(MAX_WORD_CHARS);
        let word: String =
            letters.take_while(|&sign| sign.is_alphabetic() || "-'".contains(sign)).collect();
        let word = word.trim_end_matches("'s").trim_end_matches('\'');
        let is_capitalised = word.starts_with(char::is_uppercase) && word.len() > 1;
        if !is_capitalised && (index > 0 || word.len() < 3 || NOT_NAMES.contains(&word)) {
            break;
        }
        candidate.span.end += blank.len() + word.len();
    }
    !candidate.span.is_empty()
}

/// A prescriber's registration. One code in ten has its checksum, so the line must speak of one.
pub(super) fn dea(candidate: &mut Candidate) -> bool {
    const CUES: [&str; 8] =
        ["dea", "licence", "license", "medical", "prescriber", "physician", "registration", "dr"];
    const REACH: usize = 80;
    let digits: Vec<u32> =
        candidate.value().chars().skip(2).filter_map(|digit| digit.to_digit(10)).collect();
    let sum: u32 =
        digits.iter().zip([1, 2, 1, 2, 1, 2]).map(|(digit, weight)| digit * weight).sum();
    let around = format!(
        "{} {} {:.20}",
        candidate.field.map_or("", |field| field.name),
        candidate.line_before(REACH),
        candidate.after()
    )
    .to_lowercase();
    digits.last() == Some(&(sum % 10))
        && around.split(|sign: char| !sign.is_alphabetic()).any(|word| CUES.contains(&word))
}
