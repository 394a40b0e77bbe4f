//! One phrase may stand in another place, if its first word keeps its role wherever it stands.

use super::lexicon::LEXICON;
use super::token::{Part, Token};

/// Whether `b` is `a` with two neighbouring stretches in the other order, harmlessly.
pub(super) fn explains(a: &[Token], b: &[Token]) -> bool {
    let same_start = a.iter().zip(b).take_while(|(x, y)| x.key == y.key).count();
    let same_end = a.iter().rev().zip(b.iter().rev()).take_while(|(x, y)| x.key == y.key).count();
    let end = a.len() - same_end;
    // Both phrases may open with the same word.
    (same_start.saturating_sub(1)..=same_start).any(|start| {
        (start + 1..end).any(|middle| {
            let turn = start + end - middle;
            is_equal(&a[start..middle], &b[turn..end])
                && is_equal(&a[middle..end], &b[start..turn])
                && (is_harmless(a, start, middle, end) || is_harmless(b, start, turn, end))
        })
    })
}

fn is_of_date(token: &Token) -> bool {
    let is_year = token.key.parse::<u16>().is_ok_and(|year| (1000..2200).contains(&year));
    is_year || LEXICON.lists("month", &token.key.to_lowercase())
}

fn is_equal(a: &[Token], b: &[Token]) -> bool {
    a.iter().map(|token| &token.key).eq(b.iter().map(|token| &token.key))
}

/// Whether `start..middle` may follow `middle..end`.
fn is_harmless(tokens: &[Token], start: usize, middle: usize, end: usize) -> bool {
    let (moved, passed) = (&tokens[start..middle], &tokens[middle..end]);
    let is_one_clause =
        |part: &[Token]| !part.iter().any(|token| token.is("clause") || token.is("negation"));
    let ends_phrase = tokens[end - 1].pauses
        || tokens
            .get(end)
            .is_none_or(|next| next.part == Part::Grammar && next.key != "of" || next.key == ".");
    let is_fronted = start == 0 && tokens[middle - 1].pauses;

    // "In Python, how do I sort?" and "If it rains, can I cancel?"
    let was_fronted = is_fronted
        && !passed[..passed.len() - 1].iter().any(|token| token.pauses)
        && ((moved[0].is("preposition") && is_one_clause(&passed[1..]))
            || (moved[0].is("condition") && tokens[end..].iter().all(|token| token.key == ".")));
    let is_phrase =
        |part: &[Token]| part.len() > 1 && part[0].is("preposition") && is_one_clause(part);
    // A date bears on its whole clause: "In 1876 she sailed" and "she sailed in 1876".
    let is_time = |part: &[Token]| {
        is_phrase(part)
            && matches!(&*part[0].key, "in" | "on" | "since")
            && part[1..].iter().all(is_of_date)
    };
    let is_bare_clause = |part: &[Token]| {
        // "Move the trip in May to Rome" is not "to Rome in May".
        let is_a_direction = matches!(&*part[0].key, "to" | "from");
        is_one_clause(part)
            && !is_a_direction
            && !part.iter().any(|token| is_of_date(token) || token.pauses)
    };
    let stays_in_clause =
        (is_time(moved) && is_bare_clause(passed)) || (is_time(passed) && is_bare_clause(moved));
    // "why is the sky blue" and "tell me why the sky is blue"
    let is_inversion = start == 1
        && moved.len() == 1
        && moved[0].is("auxiliary")
        && matches!(&*tokens[0].key, "why" | "when" | "where" | "how")
        && is_one_clause(passed);
    is_inversion || (ends_phrase && (was_fronted || stays_in_clause))
}
