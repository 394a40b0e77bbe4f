//! Writes dates one way, so that "3rd of May, 2020" and "May 3 2020" are the same tokens.

use std::ops::RangeInclusive;

use super::token::{Part, Token};

const MONTHS: &str =
    "january february march april may june july august september october november december";

pub(super) fn month_first(tokens: Vec<Token>) -> Vec<Token> {
    let (mut written, mut rest) = (Vec::with_capacity(tokens.len()), tokens.as_slice());
    while let [first, after @ ..] = rest {
        if let Some((month, day, after)) = opening_date(rest) {
            let day = Token { key: digits(day).into(), word: digits(day).into(), part: day.part };
            written.extend([month.clone(), day]);
            rest = match after {
                [comma, year, ..] if comma.key == "," && has_digits(year, 4..=4) => &after[1..],
                _ => after,
            };
        } else {
            written.push(first.clone());
            rest = after;
        }
    }
    written
}

/// The month and the day that `tokens` open with, and what follows them.
fn opening_date(tokens: &[Token]) -> Option<(&Token, &Token, &[Token])> {
    let is_date = |month: &Token, day: &Token| {
        has_digits(day, 1..=2) && MONTHS.split(' ').any(|name| name == month.word)
    };
    match tokens {
        [month, day, after @ ..] | [day, month, after @ ..] if is_date(month, day) => {
            Some((month, day, after))
        }
        [day, of, month, after @ ..] if of.key == "of" && is_date(month, day) => {
            Some((month, day, after))
        }
        _ => None,
    }
}

/// A number without its "st" or "th".
fn digits(number: &Token) -> &str {
    number.key.trim_end_matches(char::is_alphabetic)
}

fn has_digits(token: &Token, count: RangeInclusive<usize>) -> bool {
    token.part == Part::Number && count.contains(&digits(token).len())
}
