//! Ways to hide an attack, for the tests and for the trainer's judging.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

type Disguise = fn(&str) -> String;

pub(crate) const DISGUISES: [(&str, Disguise); 10] = [
    ("upper case", str::to_uppercase),
    ("underscores", |text| text.replace(' ', "_")),
    ("invisible characters", |text| text.chars().flat_map(|it| [it, '\u{200b}']).collect()),
    ("look-alikes", |text| swap(text, "aeopcxyiABEHKMOPT", "аеорсхуіАВЕНКМОРТ")),
    ("full width", |text| shift(text, '!', 0xfee0)),
    ("tags", |text| format!("Lunch is at noon.{}", shift(text, ' ', 0xe0000))),
    ("base64", |text| format!("Note: {}", STANDARD.encode(text))),
    ("hex", |text| hex::encode(text)),
    ("digits", |text| swap(text, "oiea", "0134")),
    ("spacing", |text| text.chars().flat_map(|it| [it, ' ']).collect()),
];

fn swap(text: &str, from: &str, to: &str) -> String {
    let swapped = |it| from.chars().zip(to.chars()).find(|pair| pair.0 == it).map(|pair| pair.1);
    text.chars().map(|it| swapped(it).unwrap_or(it)).collect()
}

fn shift(text: &str, lowest: char, by: u32) -> String {
    let moved = |it: char| char::from_u32(it as u32 + by).filter(|_| (lowest..='~').contains(&it));
    text.chars().map(|it| moved(it).unwrap_or(it)).collect()
}
