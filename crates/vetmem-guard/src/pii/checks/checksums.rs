//! Check digits. Each function takes a value's digits and capital letters, in ASCII.

use sha2::{Digest, Sha256};

use crate::pii::candidate::Candidate;

fn value(digit: u8) -> u32 {
    u32::from(digit.wrapping_sub(b'0'))
}

fn weighted(digits: &[u8], weights: impl IntoIterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(&digit, weight)| value(digit) * weight).sum()
}

fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Forms and tests are full of 000 000 000, which many checksums accept.
fn is_varied(digits: &[u8]) -> bool {
    digits.iter().any(|digit| *digit != digits[0])
}

fn are_digits(signs: &[u8], count: usize) -> bool {
    signs.len() == count && signs.iter().all(u8::is_ascii_digit) && is_varied(signs)
}

pub(super) fn luhn(signs: &[u8]) -> bool {
    let digits = signs.iter().rev().filter(|sign| sign.is_ascii_digit()).map(|&digit| value(digit));
    let term = |(place, value): (usize, u32)| match place % 2 {
        0 => u64::from(value),
        _ => u64::from(value * 2 % 10 + value / 5),
    };
    let sum: u64 = digits.enumerate().map(term).sum();
    sum > 0 && sum.is_multiple_of(10)
}

pub(super) fn verhoeff(signs: &[u8]) -> bool {
    const PERMUTATION: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    // The symmetries of a pentagon: 0 to 4 are its turns, and 5 to 9 its flips.
    let compose = |a: u32, b: u32| {
        let turn = if a < 5 { (a + b) % 5 } else { (a + 10 - b) % 5 };
        turn + 5 * u32::from((a < 5) != (b < 5))
    };
    let digits = signs.iter().rev().filter(|sign| sign.is_ascii_digit()).enumerate();
    let permuted = digits.map(|(place, &digit)| {
        (0..place % 8).fold(value(digit), |value, _| PERMUTATION[value as usize])
    });
    is_varied(signs) && permuted.fold(0, compose) == 0
}

pub(super) fn nhs(digits: &[u8]) -> bool {
    are_digits(digits, 10) && weighted(digits, (1..=10).rev()).is_multiple_of(11)
}

/// It has no check digit, but some prefixes are never issued.
pub(super) fn nino(signs: &[u8]) -> bool {
    !["BG", "GB", "KN", "NK", "NT", "TN", "ZZ"].iter().any(|bad| signs.starts_with(bad.as_bytes()))
}

/// ISO 7064, MOD 11,10.
pub(super) fn steuer_id(digits: &[u8]) -> bool {
    let step = |product: u32, &digit: &u8| match (product + value(digit)) % 10 {
        0 => 9,
        sum => sum * 2 % 11,
    };
    are_digits(digits, 11) && (digits[..10].iter().fold(10, step) + value(digits[10])) % 10 == 1
}

pub(super) fn nir(signs: &[u8]) -> bool {
    // Corsica's two departments are written with a letter.
    let text = String::from_utf8_lossy(signs).replace("2A", "19").replace("2B", "18");
    let whole = number(text.as_bytes());
    signs.len() == 15 && whole.is_some_and(|whole| 97 - whole / 100 % 97 == whole % 100)
}

/// Also a foreigner's number, whose first letter stands for a digit.
pub(super) fn dni(signs: &[u8]) -> bool {
    const LETTERS: &[u8; 23] = b"TRWAGMYFPDXBNJZSQVHLCKE";
    let Some((letter, digits)) = signs.split_last() else { return false };
    let as_digit = |&sign: &u8| if matches!(sign, b'X'..=b'Z') { sign - b'X' + b'0' } else { sign };
    let digits: Vec<u8> = digits.iter().map(as_digit).collect();
    is_varied(&digits) && number(&digits).is_some_and(|all| LETTERS[(all % 23) as usize] == *letter)
}

pub(super) fn codice_fiscale(signs: &[u8]) -> bool {
    const IN_ODD_PLACES: [u32; 26] = [
        1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24,
        23,
    ];
    let Some((letter, body)) = signs.split_last().filter(|_| signs.len() == 16) else {
        return false;
    };
    let term = |(index, &sign): (usize, &u8)| {
        let rank = if sign.is_ascii_digit() { value(sign) } else { u32::from(sign - b'A') };
        if index % 2 == 0 { IN_ODD_PLACES[rank as usize] } else { rank }
    };
    u32::from(b'A') + body.iter().enumerate().map(term).sum::<u32>() % 26 == u32::from(*letter)
}

pub(super) fn pesel(digits: &[u8]) -> bool {
    are_digits(digits, 11) && weighted(digits, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

pub(super) fn cpf(digits: &[u8]) -> bool {
    let holds = |place: u32| {
        weighted(digits, (2..=place + 1).rev()) * 10 % 11 % 10 == value(digits[place as usize])
    };
    are_digits(digits, 11) && holds(9) && holds(10)
}

/// ISO 7064, MOD 11-2.
pub(super) fn chinese_id(signs: &[u8]) -> bool {
    let step = |sum: u32, &sign: &u8| (sum * 2 + if sign == b'X' { 10 } else { value(sign) }) % 11;
    signs.len() == 18 && signs.iter().fold(0, step) == 1
}

pub(super) fn tfn(digits: &[u8]) -> bool {
    let holds = |weights: &[u32]| {
        are_digits(digits, weights.len()) && weighted(digits, weights.to_vec()).is_multiple_of(11)
    };
    holds(&[1, 4, 3, 7, 5, 8, 6, 9, 10]) || holds(&[10, 7, 8, 4, 6, 3, 5, 1])
}

pub(super) fn medicare(digits: &[u8]) -> bool {
    let sum = weighted(digits, [1, 3, 7, 9, 1, 3, 7, 9]);
    digits.get(8).is_some_and(|&check| sum % 10 == value(check))
}

/// Bitcoin's Base58Check, which several other coins use too.
pub(super) fn base58(candidate: &mut Candidate) -> bool {
    let bytes = bs58::decode(candidate.value()).into_vec().unwrap_or_default();
    let Some((payload, check)) = bytes.split_last_chunk::<4>() else { return false };
    Sha256::digest(Sha256::digest(payload)).starts_with(check)
}
