//! Cards, social security numbers, IBANs and telephone numbers.

use super::Entity;
use super::label::Label;
use super::pattern::{Candidate, Pattern};

pub(super) static PATTERNS: [Pattern; 7] = [
    Pattern::new(
        Entity::CreditCard,
        "card",
        r"\b(\d{12,19}|\d{4}[ .-]\d{6}[ .-]\d{4,5}|\d{4}([ .-]\d{4}){2}([ .-]\d{1,4})?)\b",
        card,
    ),
    Pattern::new(Entity::CreditCard, "card", r"\b\d{4}([ -]\d{4}){3}[ -]\d{3}\b", long_card),
    Pattern::new(Entity::UsSsn, "ssn", r"\b(\d{3}[ .-]\d\d[ .-]\d{4}|\d{9})\b", ssn),
    Pattern::new(Entity::Iban, "iban", r"(?i)\b[a-z]{2}\d\d([ -]?[a-z\d]){11,30}", iban),
    Pattern::new(
        Entity::Phone,
        "phone.north_american",
        r"(\+1[ .-]?|\b(00)?1[ .-])?(\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}( ?(x|ext\.? ?)\d{1,5})?",
        north_american_phone,
    ),
    Pattern::new(
        Entity::Phone,
        "phone.international",
        r"(\+[1-9]\d{0,2}([ .-]?\(\d{1,4}\))?|\(\+[1-9]\d{0,2}\))([ .-]?\d){6,13}(x\d{1,5})?\b",
        international_phone,
    ),
    Pattern::new(
        Entity::Phone,
        "phone.national",
        r"(\(\d{1,5}\)[ -]?|\b)\d{2,12}([ ./-]\d{2,8}){0,5}(x\d{1,5})?\b",
        national_phone,
    ),
];

fn card(candidate: &mut Candidate) -> Option<f32> {
    let digits = candidate.digits();
    if !candidate.is_whole() || !passes_luhn(&digits) {
        return None;
    }
    let prefix: u32 = digits.get(..4)?.parse().ok()?;
    let common = matches!(
        (prefix, digits.len()),
        (4000..=4999, 13 | 16 | 19)
            | (2200..=2204 | 2221..=2720 | 5100..=5599, 16)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3095 | 3600..=3699 | 3800..=3999, 14 | 16)
            | (3500..=3599 | 6011 | 6200..=6299 | 6440..=6599, 16 | 19)
    );
    // Maestro's ranges and JCB's old ones are so wide that they need the word "card" too.
    let rare = matches!(
        (prefix, digits.len()),
        (604 | 5000..=5099 | 5600..=6999, 12..=19) | (1800 | 2131, 15)
    );
    match candidate.label() {
        Some(Label::Card) if common || rare => Some(1.0),
        _ if common => Some(0.9),
        _ if matches!(prefix, 5018 | 5020 | 5038 | 5893 | 6304 | 6759 | 6761..=6763) => Some(0.7),
        _ => None,
    }
}

/// Nineteen digits in groups, unless they are a card of sixteen and its security code.
fn long_card(candidate: &mut Candidate) -> Option<f32> {
    card(candidate).filter(|_| !candidate.digits().get(..16).is_some_and(passes_luhn))
}

fn passes_luhn(digits: &str) -> bool {
    let values = digits.bytes().rev().map(|digit| u32::from(digit - b'0'));
    let doubled = |value: u32| value * 2 % 10 + value / 5;
    let sum: u32 = values
        .zip([false, true].into_iter().cycle())
        .map(|(value, double)| if double { doubled(value) } else { value })
        .sum();
    sum.is_multiple_of(10)
}

fn ssn(candidate: &mut Candidate) -> Option<f32> {
    let digits = candidate.digits();
    let (area, group, serial) = (digits.get(..3)?, digits.get(3..5)?, digits.get(5..)?);
    let issued =
        !matches!(area, "000" | "666") && area < "900" && group != "00" && serial != "0000";
    if !issued || !candidate.is_whole() {
        return None;
    }
    let separated_by = |separator| candidate.value().matches(separator).count() == 2;
    match candidate.label() {
        Some(Label::Ssn) => Some(1.0),
        _ if separated_by('-') => Some(0.85),
        None if separated_by(' ') && !candidate.is_among_numbers() => Some(0.6),
        _ => None,
    }
}

fn iban(candidate: &mut Candidate) -> Option<f32> {
    // The match may have run on into the next words, so try each place where it could end.
    let value = candidate.value();
    let ends = value.rmatch_indices([' ', '-']).map(|(at, _)| at);
    let end = [value.len()].into_iter().chain(ends).find(|&end| {
        let compact = value.chars().take(end).filter(char::is_ascii_alphanumeric);
        let compact: String = compact.map(|it| it.to_ascii_uppercase()).collect();
        // A country that the registry lacks gets by on its checksum, if it is called an IBAN.
        compact.parse::<iban::Iban>().is_ok()
            || (compact.len() >= 15
                && compact.parse::<iban::BaseIban>().is_ok()
                && candidate.label() == Some(Label::Iban))
    })?;
    candidate.span.end = candidate.span.start + end;
    Some(1.0)
}

fn north_american_phone(candidate: &mut Candidate) -> Option<f32> {
    if !candidate.is_whole() {
        return None;
    }
    let punctuated = candidate.value().contains(['(', '-', '.', '+']);
    match candidate.label() {
        Some(Label::Phone) => Some(0.95),
        Some(_) if !candidate.value().contains(['(', '+', '-']) => None,
        _ => (punctuated || !candidate.is_among_numbers()).then_some(0.75),
    }
}

fn international_phone(candidate: &mut Candidate) -> Option<f32> {
    let (value, digits) = (candidate.value(), candidate.digits());
    let separators = value.matches([' ', '.', '-', '(']).count();
    let is_decimal = separators == 1 && value.contains('.');
    if digits.len() < 8 || candidate.before().ends_with(|it: char| it.is_ascii_digit()) {
        None
    } else if candidate.label() == Some(Label::Phone) {
        Some(0.95)
    } else if separators >= 2 && digits.len() >= 10 {
        Some(0.8)
    } else {
        // Asked last, as the numbering plans are slow to load.
        let assigned =
            || phonenumber::parse(None, format!("+{digits}")).is_ok_and(|it| it.is_valid());
        (!is_decimal && assigned()).then_some(0.8)
    }
}

/// A number with no country code, which only its label or a trunk prefix gives away.
fn national_phone(candidate: &mut Candidate) -> Option<f32> {
    let value = candidate.value().split('x').next()?;
    if value.len() < 7 || !candidate.is_whole() || candidate.before().ends_with(['$', '€', '£'])
    {
        return None;
    }
    let groups = value.split(|it: char| !it.is_ascii_digit()).filter(|group| !group.is_empty());
    let groups: Vec<&str> = groups.collect();
    let length: usize = groups.iter().map(|group| group.len()).sum();
    let is_year = |group: &str| group.len() == 4 && ("1900".."2100").contains(&group);
    let is_something_else = match groups[..] {
        [seconds] => matches!(length, 10 | 13) && ("12".."21").contains(&seconds),
        [first, last] => (is_year(first) && is_year(last)) || value.contains('.'),
        [a, b, c, ..] if b.len() == 2 && (is_year(a) || is_year(c)) => true,
        [_, _, _, _] => value.parse::<std::net::Ipv4Addr>().is_ok(),
        _ => false,
    };
    if is_something_else || !(7..=13).contains(&length) {
        return None;
    }
    let has_trunk = value.trim_start_matches('(').starts_with('0') && !value.starts_with("00");
    match candidate.label() {
        Some(Label::Phone) => Some(0.7),
        None if has_trunk && groups.len() >= 2 && (10..=11).contains(&length) => {
            (!candidate.is_among_numbers()).then_some(0.5)
        }
        None if value.starts_with('(') && groups.len() >= 3 && !is_year(groups[0]) => Some(0.5),
        _ => None,
    }
}
