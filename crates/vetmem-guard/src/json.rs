//! Applies a check for strings to everything inside a JSON value.

use serde_json::{Map, Value};

use crate::{Action, Error, Screened, Verdict};

/// Well inside what JSON parsers accept, so whatever is stored can be read back.
pub(crate) const MAX_DEPTH: usize = 64;

/// A key shows in the pointer of everything below it, so a long one is cut.
const MAX_POINTER_KEY_CHARS: usize = 128;

type Check<'a> = &'a dyn Fn(&str, &str) -> Result<Verdict, Error>;

pub(crate) fn too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room == 0 || items.iter().any(|it| exceeds(it, room - 1)),
            Value::Object(map) => room == 0 || map.values().any(|it| exceeds(it, room - 1)),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

pub(crate) fn screen(field: &str, value: &Value, check: Check) -> Result<Verdict<Value>, Error> {
    Ok(match value {
        Value::Null | Value::Bool(_) => Verdict::allow(value.clone()),
        Value::String(text) => check(field, text)?.map(|text| text.into_inner().into()),
        // A card number is one with or without quotes.
        Value::Number(number) => {
            let verdict = check(field, &number.to_string())?;
            let redacted = verdict.action() == Action::Redact;
            verdict.map(|text| if redacted { text.into_inner().into() } else { value.clone() })
        }
        Value::Array(items) => {
            let mut all = Verdict::allow(Vec::with_capacity(items.len()));
            for (index, item) in items.iter().enumerate() {
                let item = screen(&format!("{field}/{index}"), item, check)?;
                all = all.and(item).map(|(mut items, item)| {
                    items.push(item);
                    items
                });
            }
            all.map(Value::Array)
        }
        Value::Object(map) => screen_object(field, map, check)?.map(Value::Object),
    })
}

fn screen_object(
    field: &str,
    map: &Map<String, Value>,
    check: Check,
) -> Result<Verdict<Map<String, Value>>, Error> {
    let mut all = Verdict::allow(Map::new());
    for (position, (original, value)) in map.iter().enumerate() {
        let key = check(field, original)?;
        // Pointers reach logs and the audit trail, so a key with a finding goes by its position.
        let label = if key.findings().is_empty() {
            let short: String = original.chars().take(MAX_POINTER_KEY_CHARS).collect();
            short.replace('~', "~0").replace('/', "~1")
        } else {
            format!("#{position}")
        };
        let value = screen(&format!("{field}/{label}"), value, check)?;
        all = all.and(key.map(Screened::into_inner).and(value)).map(
            |(mut clean, (mut key, value))| {
                // Two redacted keys must not become one.
                while clean.contains_key(&key) || (key != *original && map.contains_key(&key)) {
                    key = format!("{key}#{position}");
                }
                clean.insert(key, value);
                clean
            },
        );
    }
    Ok(all)
}
