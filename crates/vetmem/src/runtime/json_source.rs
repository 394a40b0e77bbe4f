//! Changes to a text that is JSON, which keep its layout.

use serde_json::Value;

/// `source`, which reads as `old`, made to read as `new`. If only keys, strings and numbers differ,
/// all else stays as it was written, so that an agent can write a file back as it read it.
pub(crate) fn rewritten(source: &str, old: &Value, new: &Value) -> String {
    let [old_literals, new_literals] = [old, new].map(|json| {
        let mut literals = Vec::new();
        gather(json, &mut literals);
        literals
    });
    let mut changes = old_literals.iter().zip(&new_literals);
    let mut text = String::with_capacity(source.len());
    let mut rest = source;
    let mut seen = 0;
    while let Some(start) = rest.find(|sign: char| matches!(sign, '"' | '-' | '0'..='9')) {
        let (before, from_literal) = rest.split_at(start);
        let literal;
        (literal, rest) = from_literal.split_at(literal_length(from_literal));
        seen += 1;
        let changed = changes.next().filter(|(old, new)| old != new);
        text.extend([before, changed.map_or(literal, |(_, new)| new)]);
    }
    text += rest;
    // A key that stands twice has one value in `old`, and the other was never screened.
    let is_exact = seen == old_literals.len()
        && serde_json::from_str::<Value>(&text).is_ok_and(|read| read == *new);
    if is_exact { text } else { new.to_string() }
}

/// The keys, strings and numbers of `json`, in order, each as JSON.
fn gather(json: &Value, literals: &mut Vec<String>) {
    match json {
        Value::String(_) | Value::Number(_) => literals.push(json.to_string()),
        Value::Array(items) => items.iter().for_each(|item| gather(item, literals)),
        Value::Object(fields) => {
            for (key, field) in fields {
                literals.push(Value::from(key.as_str()).to_string());
                gather(field, literals);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// Of the string or the number that `source` starts with.
fn literal_length(source: &str) -> usize {
    if !source.starts_with('"') {
        return source
            .find(|sign: char| !sign.is_ascii_digit() && !"+-.eE".contains(sign))
            .unwrap_or(source.len());
    }
    let mut bytes = source.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => return at + 1,
            _ => {}
        }
    }
    source.len()
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted.get(1..quoted.len() - 1).unwrap_or_default().into()
}
