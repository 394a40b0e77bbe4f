//! Cuts a question into tokens, and says what part each plays.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::dates;
use super::lexicon::{LEXICON, stem};

const MAX_PHRASE_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// "the", "of", a comma.
    Grammar,
    /// "please", "exactly".
    Filler,
    /// Any other word.
    Content,
    /// A capitalised word, an identifier, a flag or a quotation.
    Name,
    Number,
    /// An operator, a currency sign, an emoji, an indent.
    Symbol,
    Negation,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    /// Equal for tokens that mean the same.
    pub(super) key: String,
    /// As written, in lower case.
    pub(super) word: String,
    pub(super) part: Part,
}

impl Token {
    pub(super) fn is_punctuation(&self) -> bool {
        self.part == Part::Grammar && !self.word.starts_with(char::is_alphabetic)
    }

    pub(super) fn is_article(&self) -> bool {
        matches!(self.key.as_str(), "the" | "a" | "an" | "my" | "your")
    }

    pub(super) fn carries_meaning(&self) -> bool {
        !matches!(self.part, Part::Grammar | Part::Filler)
    }
}

/// The key of what stands before the token at `at`, articles aside.
pub(super) fn opener(tokens: &[Token], at: usize) -> Option<&str> {
    tokens[..at].iter().rfind(|token| !token.is_article()).map(|token| token.key.as_str())
}

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let pieces = [
        r#""[^"\s][^"\n]*""#,
        r"\n[ \t]+",
        r"(?:^|[ (])--?[A-Za-z][\w-]*",
        r"[0-9]+(?:[.,:][0-9]+)*(?:st|nd|rd|th)?",
        r"\w+(?:['.]\w+)*",
        r"!=| -- |\S",
    ];
    Regex::new(&pieces.join("|")).expect("a fixed pattern is valid")
});

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let plain = |it| match it {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => it,
    };
    // Not NFKC, which would make 2³ into 23.
    let text: String = text.trim().nfc().map(plain).collect();
    let (mut tokens, mut opens_sentence) = (Vec::new(), true);
    for found in PIECE.find_iter(&text) {
        let (before, after) = (text.get(..found.start()), text.get(found.end()..));
        let around =
            (before.and_then(|it| it.chars().next_back()), after.and_then(|it| it.chars().next()));
        read_piece(found.as_str(), around, opens_sentence, &mut tokens);
        opens_sentence = matches!(found.as_str(), "." | "?" | "!" | ":");
    }
    join_phrases(dates::month_first(tokens))
}

fn read_piece(
    piece: &str,
    around: (Option<char>, Option<char>),
    opens_sentence: bool,
    tokens: &mut Vec<Token>,
) {
    // A dash after a word is a pause. After a number or a variable it is a minus.
    let is_formula =
        tokens.last().is_some_and(|last| last.part == Part::Number || last.word.len() == 1);
    let mut push =
        |key: &str, part| tokens.push(Token { key: key.into(), word: key.to_lowercase(), part });
    let is_letter = |side: Option<char>| side.is_some_and(char::is_alphabetic);
    let is_digit = |side: Option<char>| side.is_some_and(|it| it.is_ascii_digit());
    match piece.as_bytes() {
        [b'"', _, ..] => push(piece.trim_matches('"'), Part::Name),
        b" -- " => push(",", Part::Grammar),
        [b'-', _, ..] | [b' ' | b'(', b'-', ..] => {
            push(piece.trim_start_matches([' ', '(']), Part::Name)
        }
        [b'0'..=b'9', ..] => push(&without_thousands(piece), Part::Number),
        [b'-'] if is_letter(around.0) && (is_letter(around.1) || is_digit(around.1)) => {}
        [b'-'] if is_digit(around.0) && is_letter(around.1) => {}
        [b'-'] if around == (Some(' '), Some(' ')) && !is_formula => push(",", Part::Grammar),
        [b'/'] if is_letter(around.0) && is_letter(around.1) && !is_formula => {
            push("or", Part::Grammar)
        }
        [b'&'] if around == (Some(' '), Some(' ')) && !is_formula => push("and", Part::Grammar),
        [b'!'] if is_digit(around.0) => push(piece, Part::Symbol),
        [b'.'] if is_digit(around.1) => push(piece, Part::Symbol),
        [b'"' | b'\'' | b'`'] => {}
        [b'.' | b',' | b';' | b':' | b'?' | b'!' | b'(' | b')'] => push(piece, Part::Grammar),
        _ if piece.starts_with(|it: char| it.is_alphanumeric() || it == '_') => {
            read_word(piece, opens_sentence, tokens)
        }
        _ if "？。，¿¡…—".contains(piece) => push(piece, Part::Grammar),
        _ => push(piece, Part::Symbol),
    }
}

fn without_thousands(number: &str) -> String {
    let whole = number.split('.').next().unwrap_or(number);
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    if is_grouped { number.replace(',', "") } else { number.into() }
}

fn read_word(written: &str, opens_sentence: bool, tokens: &mut Vec<Token>) {
    let lower = written.to_lowercase();
    let (word, rest) = match lower.split_once('\'') {
        Some(("can", "t")) => ("can", Some("not")),
        Some(("won", "t")) => ("will", Some("not")),
        Some((verb, "t")) => (verb.trim_end_matches('n'), Some("not")),
        Some((word, "m")) => (word, Some("am")),
        Some((word, "re")) => (word, Some("are")),
        Some((word, "s" | "ve" | "d" | "ll")) => (word, None),
        _ => match lower.as_str() {
            "cant" | "dont" | "doesnt" | "didnt" | "isnt" | "wasnt" | "wont" | "hasnt" => {
                ("do", Some("not"))
            }
            "whats" => ("what", None),
            word => (word, None),
        },
    };
    let is_acronym = written.len() > 1
        && !written.contains(char::is_lowercase)
        && written.contains(char::is_uppercase);
    let is_identifier = word.contains(['_', '.']) || word.contains(char::is_numeric);
    let is_capitalised = written.chars().skip(usize::from(opens_sentence)).any(char::is_uppercase);
    // "US" and "IT" are not "us" and "it".
    let is_grammar = LEXICON.grammar.contains(word)
        && !(is_acronym && matches!(word, "us" | "it" | "who" | "am"));
    let is_lettered = is_capitalised && written == "A";
    let (key, part) = match () {
        () if is_lettered => ("A".into(), Part::Name),
        () if is_grammar => (word.into(), Part::Grammar),
        () if is_identifier => (word.into(), Part::Name),
        () if LEXICON.grammar.contains(word) => (written.into(), Part::Name),
        () => (stem(word), if is_capitalised { Part::Name } else { Part::Content }),
    };
    tokens.push(Token { key, word: word.into(), part });
    tokens.extend(rest.map(|word| {
        let part = if word == "not" { Part::Negation } else { Part::Grammar };
        Token { key: word.into(), word: word.into(), part }
    }));
}

/// Gives each word or phrase the key of its set of synonyms, and its part by that.
fn join_phrases(tokens: Vec<Token>) -> Vec<Token> {
    let (mut joined, mut rest) = (Vec::with_capacity(tokens.len()), tokens.as_slice());
    while let [first, ..] = rest {
        let phrase = |length| {
            let keys: Vec<&str> =
                rest.get(..length)?.iter().map(|token| token.key.as_str()).collect();
            let key = keys.join("_");
            let known = LEXICON.same.get(&key).cloned();
            Some((length, known.or_else(|| LEXICON.filler.contains(&key).then_some(key))?))
        };
        let known = (1..=MAX_PHRASE_WORDS).rev().find_map(phrase);
        let (length, key) = known
            .filter(|(length, _)| *length > 1 || first.part != Part::Grammar)
            .unwrap_or((1, first.key.clone()));
        let part = match first.part {
            _ if key == "not" => Part::Negation,
            _ if key.starts_with(|it: char| it.is_ascii_digit()) => Part::Number,
            Part::Name => Part::Name,
            _ if (length > 1 || first.part == Part::Content) && LEXICON.filler.contains(&key) => {
                Part::Filler
            }
            _ if length > 1 => Part::Content,
            part => part,
        };
        joined.push(Token { key, word: first.word.clone(), part });
        rest = &rest[length..];
    }
    joined
}
