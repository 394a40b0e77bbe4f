//! Cards, social security numbers, IBANs and telephone numbers.

use super::checksums::{luhn, verhoeff};
use crate::pii::candidate::{Candidate, Label};

/// Countries whose IBANs are in use though the library's registry lacks them, with their lengths.
const MORE_IBANS: &str = "AO25 BF28 BJ28 CF27 CG27 CI28 CM27 CV25 DZ26 GA27 GQ27 GW25 HN28 IR26 \
    KM27 MA28 MG27 ML28 MZ25 NE28 SN28 TD27 TG28";

pub(super) fn card(candidate: &mut Candidate) -> Option<f32> {
    candidate.is_whole().then(|| card_number(candidate))?
}

/// One short number may hang on it. More make it a part of a longer code.
pub(super) fn joined_card(candidate: &mut Candidate) -> Option<f32> {
    const MAX_JOINED: usize = 6;
    let is_joined = |sign: &u8| sign.is_ascii_alphanumeric() || *sign == b'-';
    let before =
        candidate.before().bytes().rev().take(MAX_JOINED + 1).take_while(is_joined).count();
    let after = candidate.after().bytes().take(MAX_JOINED + 1).take_while(is_joined).count();
    let is_card = (1..=MAX_JOINED).contains(&(before + after)) && candidate.label() != Label::Other;
    is_card.then(|| card_number(candidate))?
}

fn card_number(candidate: &Candidate) -> Option<f32> {
    let digits = candidate.digits();
    // Nineteen digits in groups may be a card of sixteen and its security code.
    let has_code = digits.len() == 19
        && candidate.value().len() > 19
        && digits.as_bytes().get(..16).is_some_and(luhn);
    if !luhn(digits.as_bytes()) || has_code {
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
        Label::Own | Label::Near if common || rare => Some(1.0),
        _ if common => Some(0.9),
        _ if matches!(prefix, 5018 | 5020 | 5038 | 5893 | 6304 | 6759 | 6761..=6763) => Some(0.7),
        _ => None,
    }
}

pub(super) fn ssn(candidate: &mut Candidate) -> Option<f32> {
    let digits = candidate.digits();
    let area = digits.get(..3)?;
    let group = digits.get(3..5)?;
    let serial = digits.get(5..)?;
    let issued =
        !matches!(area, "000" | "666") && area < "900" && group != "00" && serial != "0000";
    if !issued || !candidate.is_whole() {
        return None;
    }
    let separated_by = |separator| candidate.value().matches(separator).count() == 2;
    match candidate.label() {
        Label::Own | Label::Near => Some(1.0),
        _ if separated_by('-') => Some(0.85),
        Label::None if separated_by(' ') && !candidate.is_among_numbers() => Some(0.6),
        _ => None,
    }
}

/// Without its label, only one that is written in its three groups.
pub(super) fn aadhaar(candidate: &mut Candidate) -> bool {
    let is_grouped = candidate.value().matches(' ').count() == 2 && !candidate.is_among_numbers();
    candidate.is_whole()
        && verhoeff(candidate.digits().as_bytes())
        && match candidate.label() {
            Label::Own | Label::Near => true,
            Label::Other => false,
            Label::None => is_grouped,
        }
}

pub(super) fn iban(candidate: &mut Candidate) -> bool {
    // The match may have run on into the next words, so try each place where it could end.
    let value = candidate.value();
    let ends = value.rmatch_indices([' ', '-']).map(|(at, _)| at);
    let end = [value.len()].into_iter().chain(ends).find(|&end| {
        let compact = value.chars().take(end).filter(char::is_ascii_alphanumeric);
        let compact: String = compact.map(|sign| sign.to_ascii_uppercase()).collect();
        if compact.len() < 15 || compact.parse::<iban::BaseIban>().is_err() {
            return false;
        }
        // One of no known shape gets by on its checksum, if it is called an IBAN.
        compact.parse::<iban::Iban>().is_ok()
            || MORE_IBANS.contains(&format!("{compact:.2}{}", compact.len()))
            || candidate.label().is_own()
    });
    end.map(|end| candidate.truncate(end)).is_some()
}

pub(super) fn north_american_phone(candidate: &mut Candidate) -> Option<f32> {
    if !candidate.is_whole() {
        return None;
    }
    let punctuated = candidate.value().contains(['(', '-', '.', '+']);
    match candidate.label() {
        Label::Own | Label::Near => Some(0.95),
        Label::Other if !candidate.value().contains(['(', '+', '-']) => None,
        _ => (punctuated || !candidate.is_among_numbers()).then_some(0.75),
    }
}

pub(super) fn international_phone(candidate: &mut Candidate) -> Option<f32> {
    let (value, digits) = (candidate.value(), candidate.digits());
    let separators = value.matches([' ', '.', '-', '(']).count();
    let is_decimal = separators == 1 && value.contains('.');
    let are_coordinates = value
        .split_once(' ')
        .is_some_and(|(first, rest)| first.contains('.') && rest.contains('.'));
    if digits.len() < 8
        || are_coordinates
        || candidate.before().ends_with(|sign: char| sign.is_ascii_digit())
    {
        None
    } else if candidate.label().is_own() {
        Some(0.95)
    } else if separators >= 2 && digits.len() >= 10 {
        Some(0.8)
    } else {
        // Asked last, as the numbering plans are slow to load.
        let assigned =
            || phonenumber::parse(None, format!("+{digits}")).is_ok_and(|number| number.is_valid());
        (!is_decimal && assigned()).then_some(0.8)
    }
}

/// A number with no country code, which only its label or a trunk prefix gives away.
pub(super) fn national_phone(candidate: &mut Candidate) -> Option<f32> {
    let value = candidate.value().split('x').next()?;
    if value.len() < 7 || !candidate.is_whole() || candidate.before().ends_with(['$', '€', '£'])
    {
        return None;
    }
    let groups = value.split(|sign: char| !sign.is_ascii_digit()).filter(|group| !group.is_empty());
    let groups: Vec<&str> = groups.collect();
    let length: usize = groups.iter().map(|group| group.len()).sum();
    let is_year = |group: &str| group.len() == 4 && ("1900".."2100").contains(&group);
    let is_something_else = match groups[..] {
        [seconds] => {
            let is_time = matches!(length, 10 | 13) && ("12".."21").contains(&seconds);
            let is_quantity =
                (length < 10 && !seconds.starts_with('0')) || seconds.ends_with("00000");
            (is_time || is_quantity) && candidate.label() != Label::Own
        }
        [first, last] => (is_year(first) && is_year(last)) || value.contains('.'),
        [a, b, c, ..] if b.len() == 2 && (is_year(a) || is_year(c)) => true,
        [_, _, _, _] => value.parse::<std::net::Ipv4Addr>().is_ok(),
        _ => false,
    };
    let longest = if value.starts_with("00") { 15 } else { 13 };
    if is_something_else || !(7..=longest).contains(&length) {
        return None;
    }
    let is_chinese_mobile =
        groups.iter().map(|group| group.len()).eq([3, 4, 4]) && ("130".."200").contains(&groups[0]);
    let has_trunk = value.trim_start_matches('(').starts_with('0') && !value.starts_with("00");
    match candidate.label() {
        Label::Near if !has_trunk && opens_address(candidate.after()) => None,
        Label::Own | Label::Near => Some(0.7),
        Label::None if has_trunk && groups.len() >= 2 && (10..=11).contains(&length) => {
            (!candidate.is_among_numbers()).then_some(0.5)
        }
        Label::None if is_chinese_mobile && !candidate.is_among_numbers() => Some(0.5),
        Label::None if value.starts_with('(') && groups.len() >= 3 && !is_year(groups[0]) => {
            Some(0.5)
        }
        _ => None,
    }
}

/// Whether the number in front of `after` is a house's, as in "our office is at 12 4410 Mill Road".
fn opens_address(after: &str) -> bool {
    const STREETS: [&str; 12] = [
        "street",
        "st",
        "road",
        "rd",
        "avenue",
        "ave",
        "lane",
        "drive",
        "boulevard",
        "rue",
        "via",
        "calle",
    ];
    let words = after.strip_prefix(' ').unwrap_or_default().splitn(5, [' ', '\n']).take(4);
    let mut name = words.take_while(|word| word.starts_with(char::is_uppercase));
    name.any(|word| {
        STREETS.iter().any(|street| word.trim_end_matches(['.', ',']).eq_ignore_ascii_case(street))
    })
}
