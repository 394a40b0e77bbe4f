//! Cuts a plain question into tokens, with one key for all the ways to say the same.
//!
//! Only plain words are ever rewritten. Whatever has a symbol in it, is in quotation marks, or is
//! on a later line may be code or data, and is kept as it is.

use std::sync::LazyLock;

use regex::Regex;

use super::lexicon::LEXICON;
use super::plain::is_about_words;

const MAX_PHRASE_WORDS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// "of", "is", "my".
    Grammar,
    /// Any other word in lower case.
    Content,
    /// A capitalised word, an identifier, a flag or a quotation.
    Name,
    Number,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    /// Equal for tokens that mean the same.
    pub(super) key: String,
    /// Its own word, before equivalents.
    pub(super) word: String,
    pub(super) part: Part,
    /// Whether a comma or a full stop follows it.
    pub(super) pauses: bool,
}

/// A quotation, a character of a script without spaces, or what stands between two blanks.
#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}";
    let pattern = format!(r#"("[^"]*"|`[^`]*`|\B'[^']*'\B)\S*|[{unspaced}]|[^\s{unspaced}]+"#);
    Regex::new(&pattern).expect("a fixed pattern is valid")
});

impl Token {
    fn new(word: &str, part: Part) -> Self {
        Self { key: word.into(), word: word.into(), part, pauses: false }
    }

    pub(super) fn is(&self, list: &str) -> bool {
        LEXICON.lists(list, &self.key)
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let (first_line, later_lines) = text.split_once('\n').unwrap_or((text, ""));
    let is_shouted = first_line.split(' ').count() > 2
        && !first_line.split(' ').skip(1).any(|word| word.contains(char::is_lowercase));
    let mut is_literal = is_about_words(first_line);
    let mut tokens = Vec::new();
    for piece in PIECE.find_iter(first_line).map(|found| found.as_str()) {
        let is_contraction = tokens.is_empty() && LEXICON.spelt_out.contains_key(piece);
        match is_literal && !is_contraction {
            true => tokens.push(Token::new(piece, Part::Name)),
            false => read_piece(piece, is_shouted, &mut tokens),
        }
        // What a colon brings in is often the text to work on.
        is_literal |= piece.ends_with(':') && piece.len() > 1;
    }
    if is_english(&tokens) {
        tokens = with_equivalents(&without_articles(with_dates_month_first(tokens)));
    }
    tokens.extend(later_lines.lines().map(|line| Token::new(line.trim_end(), Part::Name)));
    tokens
}

/// The word lists are English. In another language "a" is no article, and most words are "no word".
pub(super) fn is_english(tokens: &[Token]) -> bool {
    let mut small_words = tokens.iter().filter(|token| token.part == Part::Grammar);
    small_words.any(|token| token.word.len() > 2 || matches!(&*token.word, "is" | "my" | "of"))
}

fn read_piece(piece: &str, is_shouted: bool, tokens: &mut Vec<Token>) {
    let bare = piece.trim_end_matches([',', '.', '?', ';', '，', '、']);
    let is_word = bare
        .split(['-', '\''])
        .all(|part| !part.is_empty() && part.chars().all(char::is_alphabetic));
    let is_subtraction = bare.contains('-') && bare.split('-').all(|part| part.len() == 1);
    if is_word && !is_subtraction {
        let case_counts =
            tokens.last().is_some_and(|last| last.part == Part::Number) && bare.len() <= 4;
        let opens_sentence = tokens.last().is_some_and(|last| last.pauses);
        match case_counts && !LEXICON.lists("grammar", bare) {
            true => tokens.push(Token::new(bare, Part::Name)),
            false => {
                bare.split('-').for_each(|word| read_word(word, is_shouted, opens_sentence, tokens))
            }
        }
    } else if bare.starts_with(|first: char| first.is_ascii_digit()) {
        tokens.push(Token::new(&without_thousands(bare), Part::Number));
    } else if !matches!(piece, "," | "，" | "、") {
        tokens.push(Token::new(
            if bare.contains(char::is_alphanumeric) { bare } else { piece },
            Part::Name,
        ));
    }
    if let Some(last) = tokens.last_mut().filter(|_| bare != piece) {
        last.pauses = true;
        // "No, cancel it" is not "No cancel".
        if last.is("negation") {
            tokens.push(Token::new(",", Part::Grammar));
        }
    }
}

fn read_word(written: &str, is_shouted: bool, opens_sentence: bool, tokens: &mut Vec<Token>) {
    let lower = written.to_lowercase();
    let has_capital = lower != written && !is_shouted;
    let has_later_capital = written.chars().skip(1).any(char::is_uppercase);
    // REST is not rest.
    let is_coined = has_later_capital && !LEXICON.lists("acronym", &lower);
    let is_grammar = LEXICON.lists("grammar", &lower);
    let is_usual = written == "I" || (is_grammar && opens_sentence && !has_later_capital);
    let is_ambiguous =
        is_coined || is_grammar || lower.len() <= 2 || LEXICON.lists("cased", &lower);
    if has_capital && is_ambiguous && !is_usual {
        return tokens.push(Token::new(written, Part::Name));
    }
    let spelt_out = LEXICON.spelt_out.get(&lower).cloned().unwrap_or_else(|| uncontracted(&lower));
    tokens.extend(spelt_out.split(' ').map(|word| match word {
        _ if LEXICON.lists("grammar", word) => Token::new(word, Part::Grammar),
        _ if has_capital => Token::new(word, Part::Name),
        _ => Token::new(word, Part::Content),
    }));
}

/// `'s` and `'d` each stand for two words, so those that are sure are listed.
fn uncontracted(word: &str) -> String {
    let endings = [("n't", "not"), ("'m", "am"), ("'re", "are"), ("'ve", "have"), ("'ll", "will")];
    let spelt =
        |(ending, long): (&str, &str)| Some(format!("{} {long}", word.strip_suffix(ending)?));
    endings.into_iter().find_map(spelt).unwrap_or_else(|| word.into())
}

/// Only from a round number: 12,144 may be two.
fn without_thousands(number: &str) -> String {
    let whole = number.split('.').next().unwrap_or(number);
    let is_grouped =
        whole.ends_with("00") && whole.split(',').skip(1).all(|group| group.len() == 3);
    if is_grouped { number.replace(',', "") } else { number.into() }
}

/// Makes "3rd of May" and "May 3" the same tokens.
fn with_dates_month_first(tokens: Vec<Token>) -> Vec<Token> {
    let day = |token: &Token| {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| token.key.strip_suffix(end));
        let digits = digits.unwrap_or(&token.key);
        digits.parse::<u8>().is_ok_and(|day| day <= 31).then(|| Token::new(digits, Part::Number))
    };
    let is_month = |token: &Token| {
        token.part == Part::Name && LEXICON.lists("month", &token.key.to_lowercase())
    };
    let mut written = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let [first, after @ ..] = rest {
        let date = match after {
            [of, month, after @ ..] if of.key == "of" && is_month(month) => {
                Some((month, first, after))
            }
            [month, after @ ..] if is_month(month) => Some((month, first, after)),
            [day, after @ ..] if is_month(first) => Some((first, day, after)),
            _ => None,
        };
        match date.and_then(|(month, number, after)| Some((month, day(number)?, after))) {
            Some((month, day, after)) => {
                written.extend([Token { pauses: false, ..month.clone() }, day]);
                rest = after;
            }
            None => {
                written.push(first.clone());
                rest = after;
            }
        }
    }
    written
}

/// The "a" of "vitamin a", "a few" and "a + b" is none, and that of "What is a king?" asks for
/// another answer than "the".
fn without_articles(tokens: Vec<Token>) -> Vec<Token> {
    let is_article = |index: usize| {
        let token = &tokens[index];
        let before = &tokens[..index];
        let names_a_thing = tokens.get(index + 1).is_some_and(|next| {
            let is_word = next.part != Part::Grammar && next.key.starts_with(char::is_alphanumeric);
            is_word && (token.key == "the" || (next.key.len() > 1 && !next.is("after a")))
        });
        let is_letter = token.key == "a" && before.last().is_some_and(|last| last.is("lettered"));
        let asks_for_definition = token.key != "the"
            && matches!(before, [.., asks, is] if matches!(&*asks.key, "what" | "who") && is.is("auxiliary"));
        let is_listed = token.part == Part::Grammar && matches!(&*token.key, "a" | "an" | "the");
        is_listed && names_a_thing && !is_letter && !asks_for_definition && !token.pauses
    };
    (0..tokens.len())
        .filter(|&index| !is_article(index))
        .map(|index| tokens[index].clone())
        .collect()
}

/// Gives each listed word or phrase the words of the first in its set. A name is never one.
fn with_equivalents(mut rest: &[Token]) -> Vec<Token> {
    let mut rewritten = Vec::with_capacity(rest.len());
    while let [first, ..] = rest {
        let listed = (1..=MAX_PHRASE_WORDS.min(rest.len())).rev().find_map(|length| {
            let words: Vec<&str> = rest[..length].iter().map(|token| token.key.as_str()).collect();
            let is_plain = rest[..length].iter().all(|token| token.part != Part::Name)
                && !rest[..length - 1].iter().any(|token| token.pauses);
            let phrase = words.join(" ");
            let same =
                LEXICON.same.get(&phrase).filter(|_| is_plain || LEXICON.lists("named", &phrase));
            // In "Spanish for really", it is no filler.
            let is_object = length == rest.len()
                || rewritten.last().is_some_and(|last: &Token| last.is("preposition"));
            Some((length, same.filter(|same| *same != "-" || !is_object)?))
        });
        let Some((length, same)) = listed else {
            rewritten.push(first.clone());
            rest = &rest[1..];
            continue;
        };
        for key in same.split(' ').filter(|key| *key != "-") {
            let part = match key {
                _ if LEXICON.lists("grammar", key) => Part::Grammar,
                _ if key.starts_with(char::is_numeric) => Part::Number,
                _ => Part::Content,
            };
            rewritten.push(Token {
                key: key.into(),
                word: first.word.clone(),
                part,
                pauses: false,
            });
        }
        rewritten.last_mut().into_iter().for_each(|last| last.pauses |= rest[length - 1].pauses);
        rest = &rest[length..];
    }
    rewritten
}
