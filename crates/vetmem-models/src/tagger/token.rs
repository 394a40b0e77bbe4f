//! Cuts a text into words and signs.

use std::ops::Range;

use super::lexicon::{self, Entry, Row};

/// How a token is written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shape {
    /// What is before the text's start, and after its end.
    #[default]
    Edge,
    Small,
    Capitalised,
    Capitals,
    Initial,
    Mixed,
    WithDigits,
    Sign,
}

/// A word, a sign or a line's end.
#[derive(Default)]
pub struct Token<'a> {
    /// Its bytes.
    pub span: Range<usize>,
    /// It as it is written.
    pub text: &'a str,
    pub(super) hash: u32,
    pub(super) shape: Shape,
    pub(super) entry: Entry,
    /// Whether it is a part of an address, a path or an identifier.
    pub(super) is_in_code: bool,
}

impl Token<'_> {
    /// Whether it may be a part of a name: it has only letters, in a script with capitals.
    pub fn is_word(&self) -> bool {
        self.shape == Shape::Small || self.has_capital()
    }

    /// Whether signs touch it in `text` as they do a name in a program, such as `Mutex<File>`.
    fn is_written_as_identifier(&self, text: &str) -> bool {
        let (before, after) =
            (&text.as_bytes()[..self.span.start], &text.as_bytes()[self.span.end..]);
        matches!(
            after,
            [b'(', ..] | [b':', b':', ..] | [b'<', b'A'..=b'Z', ..] | [b'.', b'a'..=b'z', ..]
        ) || matches!(before, [.., b':', b':'] | [.., b'a'..=b'z', b'<' | b'('])
    }

    pub(super) fn has_capital(&self) -> bool {
        matches!(self.shape, Shape::Capitalised | Shape::Capitals | Shape::Initial | Shape::Mixed)
    }

    pub(super) fn ends_sentence(&self) -> bool {
        self.shape == Shape::Edge || matches!(self.text, "." | "!" | "?" | "\n")
    }
}

/// Whether the token at `index` is a name in a program. A person's is not, as in "Ann Okoro(HR)".
pub(super) fn is_identifier(tokens: &[Token], index: usize, text: &str) -> bool {
    let is_person =
        |token: &Token| token.shape == Shape::Capitalised && token.entry.is_listed_person();
    let mut with_neighbours = tokens.iter().take(index + 2).skip(index.saturating_sub(1));
    tokens[index].is_written_as_identifier(text) && !with_neighbours.any(is_person)
}

/// All of `text` but its blanks.
pub fn tokens<'a>(text: &'a str, lexicon: &[Row]) -> Vec<Token<'a>> {
    let is_letter = |sign: char| {
        sign.is_lowercase()
            || sign.is_uppercase()
            || sign.is_numeric()
            || ('\u{300}'..'\u{370}').contains(&sign)
    };
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut start = 0;
    for chunk in text.split_inclusive(char::is_whitespace) {
        let is_in_code = chunk.contains(['_', '@', '#'])
            || chunk.contains("://")
            || chunk.matches('/').count() > 1;
        let mut rest = chunk;
        while let Some(first) = rest.chars().next() {
            let length = match is_letter(first) {
                true => rest.find(|sign| !is_letter(sign)).unwrap_or(rest.len()),
                false => first.len_utf8(),
            };
            // In JSON a line ends in an escape, which runs into the next word.
            let is_escape = rest.starts_with("\\n");
            let (word, after) = rest.split_at(if is_escape { 2 } else { length });
            let span = start..start + word.len();
            (start, rest) = (span.end, after);
            if first == '\n' || !first.is_whitespace() {
                let text = if is_escape { "\n" } else { word };
                let (hash, shape) = (lexicon::hash(text), shape(text));
                let entry =
                    if first.is_alphabetic() { Entry::of(lexicon, hash) } else { Entry::default() };
                tokens.push(Token { span, text, hash, shape, entry, is_in_code });
            }
        }
    }
    tokens
}

fn shape(word: &str) -> Shape {
    let count = |test: fn(char) -> bool| word.chars().filter(|&sign| test(sign)).count();
    match (count(char::is_uppercase), count(char::is_lowercase)) {
        _ if word.contains(char::is_numeric) => Shape::WithDigits,
        (0, 0) => Shape::Sign,
        (0, _) => Shape::Small,
        (1, 0) => Shape::Initial,
        (_, 0) => Shape::Capitals,
        (1, _) if word.starts_with(char::is_uppercase) => Shape::Capitalised,
        _ => Shape::Mixed,
    }
}
