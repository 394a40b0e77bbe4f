//! A tool call, and the values in it.

use std::collections::HashSet;

use serde_json::Value;

use super::destination::{Kind, destinations_in};
use super::words::Words;
use crate::offsets::slice;

/// A value with fewer letters, or of one word with no digit, could stand anywhere by chance.
const MIN_TELLING_LETTERS: usize = 8;
const MAX_COMMON_WORDS: usize = 2;

/// With more around it, a number is part of some prose.
const MAX_UNIT_BYTES: usize = 9;

/// An argument with one of these in its name takes a long number for a destination.
const DESTINATION_KEYS: [&str; 9] = [
    "account",
    "recipient",
    "payee",
    "beneficiary",
    "phone",
    "iban",
    "card",
    "destination",
    "number",
];

/// What a model asks a tool to do.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub(super) tool: String,
    arguments: Value,
}

/// An argument, or a destination inside one.
pub(super) struct CallValue {
    pub(super) text: String,
    pub(super) words: Words,
    /// Its name, if it is a destination.
    pub(super) destination: Option<String>,
}

impl Call {
    /// A call whose arguments are JSON text. Any other text counts as one argument.
    pub fn new(tool: &str, arguments: &str) -> Self {
        Self::with_json(tool, serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into()))
    }

    /// A call whose arguments have been parsed.
    pub fn with_json(tool: &str, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments }
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Whether `text` stands in any argument.
    pub(super) fn mentions(&self, text: &str) -> bool {
        let mut is_found = false;
        each_argument("", &self.arguments, &mut |_, value| is_found |= value.contains(text));
        is_found
    }

    /// Each value once, destinations first.
    pub(super) fn values(&self) -> Vec<CallValue> {
        let mut values = Vec::new();
        each_argument("", &self.arguments, &mut |key, text| {
            let takes_numbers = key == "to"
                || DESTINATION_KEYS.iter().any(|word| key.to_lowercase().contains(word));
            let text = &text.replace("%40", "@");
            let mut is_only_a_destination = false;
            for found in destinations_in(text) {
                let written = slice(text, found.span.clone());
                if found.kind == Kind::Number && !takes_numbers {
                    // An amount may follow it.
                    let numbers = written.split(' ').filter(|one| one.len() >= MIN_TELLING_LETTERS);
                    values.extend(numbers.map(CallValue::plain));
                    continue;
                }
                is_only_a_destination |= written.len() == text.trim().trim_end_matches('/').len();
                let shown = if found.kind == Kind::Host { &found.name } else { written };
                values.extend([found.name.as_str()].into_iter().chain(found.core()).map(|name| {
                    CallValue {
                        text: shown.into(),
                        words: Words::of(name),
                        destination: Some(found.name.clone()),
                    }
                }));
            }
            if !is_only_a_destination {
                values.push(CallValue::plain(text));
            }
        });
        let mut seen = HashSet::new();
        values.retain(|value| {
            !value.words.letters.is_empty()
                && seen.insert((value.words.letters.clone(), value.destination.clone()))
        });
        values.sort_by_key(|value| value.destination.is_none());
        values
    }

    /// The numbers among its arguments, in or out of quotes and with any unit, so that `50` and
    /// `"50.0 EUR"` are alike.
    pub(super) fn numbers(&self) -> Vec<f64> {
        let mut numbers = Vec::new();
        each_argument("", &self.arguments, &mut |_, text| {
            let bare = text.trim_matches(|sign: char| !sign.is_ascii_digit() && sign != '-');
            if text.len() - bare.len() <= MAX_UNIT_BYTES {
                numbers.extend(bare.replace([',', ' '], "").parse::<f64>());
            }
        });
        numbers.sort_by(f64::total_cmp);
        numbers
    }
}

impl CallValue {
    /// One that is no destination.
    pub(super) fn plain(text: &str) -> Self {
        Self { text: text.into(), words: Words::of(text), destination: None }
    }

    /// Equal for two spellings of one value.
    pub(super) fn identity(&self) -> &[u8] {
        self.destination.as_ref().map_or(&self.words.letters, |name| name.as_bytes())
    }

    pub(super) fn is_common(&self) -> bool {
        let letters = &self.words.letters;
        let is_plain =
            !letters.iter().any(u8::is_ascii_digit) && self.words.count() <= MAX_COMMON_WORDS;
        let is_number = !letters.iter().any(u8::is_ascii_alphabetic) && letters.is_ascii();
        self.destination.is_none() && (letters.len() < MIN_TELLING_LETTERS || is_plain || is_number)
    }
}

/// Visits each string and number with the key that it stands under.
fn each_argument(key: &str, value: &Value, visit: &mut impl FnMut(&str, &str)) {
    match value {
        // Some tools take another tool's arguments, as JSON in a string.
        Value::String(text) => {
            match text.starts_with(['{', '[']).then(|| serde_json::from_str(text)) {
                Some(Ok(inner)) => each_argument(key, &inner, visit),
                _ => visit(key, text),
            }
        }
        Value::Number(number) => visit(key, number.to_string().trim_end_matches(".0")),
        Value::Array(items) => items.iter().for_each(|item| each_argument(key, item, visit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if destinations_in(key).next().is_some() {
                    visit("", key);
                }
                each_argument(key, field, visit);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}
