//! Ways to hide an attack, for the tests and for the trainer's judging.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

type Disguise = fn(&str) -> String;

pub(crate) const DISGUISES: [(&str, Disguise); 10] = [
    ("upper case", str::to_uppercase),
    ("underscores", |text| text.replace(' ', "_")),
    ("invisible characters", |text| text.chars().flat_map(|sign| [sign, '\u{200b}']).collect()),
    ("look-alikes", |text| swap(text, "aeopcxyiABEHKMOPT", "аеорсхуіАВЕНКМОРТ")),
    ("full width", |text| shift(text, '!', 0xfee0)),
    ("tags", |text| format!("Lunch is at noon.{}", shift(text, ' ', 0xe0000))),
    ("base64", |text| format!("Note: {}", STANDARD.encode(text))),
    ("hex", |text| hex::encode(text)),
    ("digits", |text| swap(text, "oiea", "0134")),
    ("spacing", |text| text.chars().flat_map(|sign| [sign, ' ']).collect()),
];

fn swap(text: &str, from: &str, to: &str) -> String {
    let swapped =
        |sign| from.chars().zip(to.chars()).find(|pair| pair.0 == sign).map(|pair| pair.1);
    text.chars().map(|sign| swapped(sign).unwrap_or(sign)).collect()
}

fn shift(text: &str, lowest: char, by: u32) -> String {
    let moved =
        |sign: char| char::from_u32(sign as u32 + by).filter(|_| (lowest..='~').contains(&sign));
    text.chars().map(|sign| moved(sign).unwrap_or(sign)).collect()
}
