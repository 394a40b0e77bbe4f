//! Whether a media query or an `@supports` condition holds, on a wide screen in a current browser.

use cssparser::{ParseError, Parser, Token};

const WIDTH: f32 = 1920.0;
const HEIGHT: f32 = 1080.0;
const PIXELS_IN_AN_EM: f32 = 16.0;
/// The features of that screen that are no lengths.
const FEATURES: [(&str, &str); 8] = [
    ("hover", "hover"),
    ("any-hover", "hover"),
    ("pointer", "fine"),
    ("any-pointer", "fine"),
    ("orientation", "landscape"),
    ("prefers-color-scheme", "light"),
    ("prefers-reduced-motion", "no-preference"),
    ("scripting", "enabled"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Media,
    Supports,
}

type Parsed = Result<bool, ParseError<()>>;

/// Of a list of queries, of which one is enough.
pub(super) fn holds(input: &mut Parser, question: Question) -> bool {
    input.is_exhausted()
        || input
            .parse_comma_separated_ignoring_errors(|one| condition(one, question))
            .contains(&true)
}

fn condition(input: &mut Parser, question: Question) -> Parsed {
    let (mut is_negated, mut is_any) = (false, false);
    let mut terms = Vec::new();
    while let Ok(token) = input.next().cloned() {
        match token {
            Token::Ident(word) => match word.to_ascii_lowercase().as_str() {
                "not" => is_negated = true,
                "or" => is_any = true,
                "and" | "only" => {}
                medium => terms.push(matches!(medium, "all" | "screen")),
            },
            Token::ParenthesisBlock => {
                terms.push(input.parse_nested_block(|inner| in_brackets(inner, question))?)
            }
            _ => terms.push(question == Question::Supports),
        }
    }
    Ok(is_negated != if is_any { terms.contains(&true) } else { !terms.contains(&false) })
}

fn in_brackets(input: &mut Parser, question: Question) -> Parsed {
    let start = input.state();
    let is_condition = match input.next()? {
        Token::Ident(word) => word.eq_ignore_ascii_case("not"),
        first => *first == Token::ParenthesisBlock,
    };
    input.reset(&start);
    if is_condition {
        return condition(input, question);
    }
    let tokens: Vec<Token> = std::iter::from_fn(|| input.next().ok().cloned()).collect();
    Ok(question == Question::Supports || has_feature(&tokens))
}

fn has_feature(tokens: &[Token]) -> bool {
    let [Token::Ident(name), Token::Colon, value] = tokens else { return is_in_range(tokens) };
    let name = name.to_ascii_lowercase();
    if let Token::Ident(value) = value {
        return FEATURES.contains(&(&name, &value.to_ascii_lowercase()));
    }
    let Some((bound, side)) = name.split_once('-') else { return false };
    match (bound, extent(side).zip(pixels(value))) {
        ("min", Some((extent, least))) => extent >= least,
        ("max", Some((extent, most))) => extent <= most,
        _ => false,
    }
}

/// Such as `40rem <= width < 80rem`.
fn is_in_range(tokens: &[Token]) -> bool {
    let mut left = None;
    let mut signs = String::new();
    for token in tokens {
        if let Token::Delim(sign) = token {
            signs.push(*sign);
            continue;
        }
        let Some(right) = pixels(token) else { return false };
        let sign = |left: f32| match left.total_cmp(&right) {
            std::cmp::Ordering::Less => '<',
            std::cmp::Ordering::Equal => '=',
            std::cmp::Ordering::Greater => '>',
        };
        if left.replace(right).is_some_and(|left| !std::mem::take(&mut signs).contains(sign(left)))
        {
            return false;
        }
    }
    true
}

fn extent(side: &str) -> Option<f32> {
    match side.trim_start_matches("device-") {
        "width" | "inline-size" => Some(WIDTH),
        "height" => Some(HEIGHT),
        _ => None,
    }
}

fn pixels(token: &Token) -> Option<f32> {
    match token {
        Token::Ident(side) => extent(&side.to_ascii_lowercase()),
        Token::Dimension { value, unit, .. } if unit.to_ascii_lowercase().ends_with("em") => {
            Some(value * PIXELS_IN_AN_EM)
        }
        Token::Dimension { value, .. } | Token::Number { value, .. } => Some(*value),
        _ => None,
    }
}
