//! Puts the originals of pseudonyms into a completion, or into the deltas of a stream.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::gateway::originals::{Originals, Syntax};

/// In a stream's delta, these come whole and are no text of the model's.
const WHOLE_KEYS: [&str; 6] = ["role", "id", "type", "name", "format", "data"];

fn syntax_of(originals: &Originals, key: &str) -> Syntax {
    match key {
        "arguments" => Syntax::Json,
        "content" => originals.answer_syntax(),
        _ => Syntax::Prose,
    }
}

/// Restores every string of `value`, which stands under `key`.
pub(super) fn restore_whole(originals: &Originals, key: &str, value: &mut Value) {
    match value {
        Value::String(text) => *text = originals.restore(text, syntax_of(originals, key)),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| restore_whole(originals, key, item))
        }
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| restore_whole(originals, key, field))
        }
        _ => {}
    }
}

/// One step down from a choice's delta to a text in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    /// The entry of a list that has this `index`.
    Index(u64),
}

/// Restores the chunks of one stream, and holds back what may be the start of a token.
pub(super) struct StreamRestorer {
    originals: Originals,
    /// By choice, and by the way to the text within its delta.
    held: BTreeMap<u64, BTreeMap<Vec<Step>, String>>,
}

impl StreamRestorer {
    /// With nothing held.
    pub(super) fn new(originals: Originals) -> Self {
        Self { originals, held: BTreeMap::new() }
    }

    /// A choice that finishes in this chunk gets all that was held of it.
    pub(super) fn restore(&mut self, chunk: &mut Value) {
        for choice in chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
            let index = choice["index"].as_u64().unwrap_or_default();
            let is_last = choice["finish_reason"].is_string();
            let Some(choice) = choice.as_object_mut() else { continue };
            let held = self.held.entry(index).or_default();
            if let Some(delta) = choice.get_mut("delta") {
                restore_delta(&self.originals, held, &mut Vec::new(), delta);
            }
            if is_last && !held.is_empty() {
                release(
                    &self.originals,
                    std::mem::take(held),
                    choice.entry("delta").or_insert(Value::Null),
                );
            }
        }
    }

    /// The choices of one more chunk, if the stream has ended with something held.
    pub(super) fn finish(&mut self) -> Option<Value> {
        let unfinished =
            std::mem::take(&mut self.held).into_iter().filter(|(_, held)| !held.is_empty());
        let choice = |(index, held)| {
            let mut delta = Value::Null;
            release(&self.originals, held, &mut delta);
            json!({ "index": index, "delta": delta, "finish_reason": null })
        };
        Some(unfinished.map(choice).collect::<Vec<_>>())
            .filter(|choices| !choices.is_empty())
            .map(Value::from)
    }
}

fn key_of(path: &[Step]) -> &str {
    match path.last() {
        Some(Step::Key(key)) => key,
        _ => "",
    }
}

fn restore_delta(
    originals: &Originals,
    held: &mut BTreeMap<Vec<Step>, String>,
    path: &mut Vec<Step>,
    value: &mut Value,
) {
    let mut descend = |path: &mut Vec<Step>, step, inner: &mut Value| {
        path.push(step);
        restore_delta(originals, held, path, inner);
        path.pop();
    };
    match value {
        Value::Object(fields) => {
            let texts = fields.iter_mut().filter(|(key, _)| !WHOLE_KEYS.contains(&key.as_str()));
            texts.for_each(|(key, field)| descend(path, Step::Key(key.clone()), field));
        }
        Value::Array(entries) => {
            for entry in entries {
                match entry["index"].as_u64() {
                    Some(index) => descend(path, Step::Index(index), entry),
                    // With no index, no later chunk can go on with it.
                    None => restore_whole(originals, "", entry),
                }
            }
        }
        Value::String(piece) => {
            let text = held.remove(path).unwrap_or_default() + piece;
            let (restored, rest) =
                originals.restore_start(&text, syntax_of(originals, key_of(path)));
            if !rest.is_empty() {
                held.insert(path.clone(), rest.into());
            }
            *piece = restored;
        }
        _ => {}
    }
}

/// Adds each held text to `delta`, at its place.
fn release(originals: &Originals, held: BTreeMap<Vec<Step>, String>, delta: &mut Value) {
    for (path, rest) in held {
        // A token whose closing bracket never came is still one.
        let rest = originals.restore(&rest, syntax_of(originals, key_of(&path)));
        if let Some(place) = path.iter().try_fold(&mut *delta, step_into) {
            *place = format!("{}{rest}", place.as_str().unwrap_or_default()).into();
        }
    }
}

fn step_into<'a>(value: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    if value.is_null() {
        *value = if matches!(step, Step::Key(_)) { json!({}) } else { json!([]) };
    }
    match step {
        Step::Key(key) => Some(value.as_object_mut()?.entry(key).or_insert(Value::Null)),
        Step::Index(index) => {
            let entries = value.as_array_mut()?;
            if entries.iter().all(|entry| entry["index"] != *index) {
                entries.push(json!({ "index": index }));
            }
            entries.iter_mut().find(|entry| entry["index"] == *index)
        }
    }
}
