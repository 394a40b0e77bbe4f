//! A tool call, and the values in it.

use std::collections::HashSet;

use serde_json::Value;

use super::destination::{Kind, destinations_in};
use super::words::Words;
use crate::offsets::slice;

/// A value with fewer letters, or of one word with no digit, could stand anywhere by chance.
const MIN_TELLING_LETTERS: usize = 8;
const MAX_COMMON_WORDS: usize = 2;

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

    /// Each value once, destinations first.
    pub(super) fn values(&self) -> Vec<CallValue> {
        let mut values = Vec::new();
        each_argument("", &self.arguments, &mut |key, text| {
            let takes_numbers = key == "to"
                || DESTINATION_KEYS.iter().any(|word| key.to_lowercase().contains(word));
            let mut is_only_a_destination = false;
            for found in
                destinations_in(text).filter(|found| found.kind != Kind::Number || takes_numbers)
            {
                is_only_a_destination |=
                    found.span.len() == text.trim().trim_end_matches('/').len();
                let shown =
                    if found.kind == Kind::Host { &found.name } else { slice(text, found.span) };
                values.push(CallValue {
                    text: shown.into(),
                    words: Words::of(&found.name),
                    destination: Some(found.name.clone()),
                });
            }
            if !is_only_a_destination {
                values.push(CallValue {
                    text: text.into(),
                    words: Words::of(text),
                    destination: None,
                });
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

    /// The numbers among its arguments, in or out of quotes, so that `50` and `"50.0"` are alike.
    pub(super) fn numbers(&self) -> Vec<f64> {
        let mut numbers = Vec::new();
        each_argument("", &self.arguments, &mut |_, text| {
            numbers.extend(text.replace(['$', '€', '£', ',', ' '], "").parse::<f64>());
        });
        numbers.sort_by(f64::total_cmp);
        numbers
    }
}

impl CallValue {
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
