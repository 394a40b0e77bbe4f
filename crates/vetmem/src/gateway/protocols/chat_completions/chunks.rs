//! A stream's chunks as one completion, and a completion as chunks. Fields that are not known here
//! go along both ways.

use serde_json::{Map, Value, json};

use crate::gateway::protocol::Delivery;

/// Servers repeat these in each chunk, where any other string goes on from the last.
fn is_repeated(key: &str) -> bool {
    matches!(key, "role" | "id" | "type" | "format") || key.ends_with("_reason")
}

/// Some servers send an empty reason with every chunk.
pub(super) fn has_ended(choice: &Value) -> bool {
    choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty())
}

/// Puts a stream's chunks together.
#[derive(Default)]
pub(super) struct Assembler {
    whole: Map<String, Value>,
    choices: Value,
}

impl Assembler {
    /// Takes the next chunk.
    pub(super) fn add(&mut self, chunk: &Value) {
        for (key, value) in
            chunk.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            match key.as_str() {
                "choices" => merge(&mut self.choices, "", value),
                // Padding, against guessing the text from the sizes of the chunks.
                "obfuscation" => {}
                _ => drop(self.whole.insert(key.clone(), value.clone())),
            }
        }
    }

    /// Whether each choice has said why it ended.
    pub(super) fn is_finished(&self) -> bool {
        self.choices.as_array().is_some_and(|choices| choices.iter().all(has_ended))
    }

    /// What the plain reply would have been.
    pub(super) fn into_completion(mut self) -> Value {
        for choice in
            self.choices.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
        {
            let mut message = json!({ "role": "assistant", "content": null });
            merge(
                &mut message,
                "",
                &choice.shift_remove("delta").filter(Value::is_object).unwrap_or_default(),
            );
            for call in tool_calls(&mut message) {
                call.shift_remove("index");
            }
            choice.insert("message".into(), message);
        }
        self.whole.insert("object".into(), "chat.completion".into());
        self.whole.insert("choices".into(), self.choices);
        self.whole.into()
    }
}

pub(super) fn tool_calls(message: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    calls.into_iter().flatten().filter_map(Value::as_object_mut)
}

pub(super) fn merge(whole: &mut Value, key: &str, more: &Value) {
    if whole.is_null() && (more.is_array() || more.is_object()) {
        *whole = if more.is_array() { json!([]) } else { json!({}) };
    }
    match (whole, more) {
        (_, Value::Null) => {}
        // A name comes in pieces from some, and whole each time from others.
        (Value::String(name), Value::String(more)) if key == "name" && name == more => {}
        (Value::String(text), Value::String(more)) if !is_repeated(key) => *text += more,
        (Value::String(_), Value::String(more)) if more.is_empty() => {}
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                merge(fields.entry(key).or_insert(Value::Null), key, value);
            }
        }
        (Value::Array(entries), Value::Array(more)) => {
            for entry in more {
                // Some servers give every tool call the index 0.
                let is_another = |known: &Value| {
                    let mut both = ["id", "type"]
                        .into_iter()
                        .filter_map(|key| known[key].as_str().zip(entry[key].as_str()));
                    both.any(|(known, new)| !new.is_empty() && known != new)
                };
                let known = entry
                    .get("index")
                    .and_then(|index| entries.iter().rposition(|known| known["index"] == *index));
                match known.filter(|&at| !is_another(&entries[at])) {
                    Some(at) => merge(&mut entries[at], "", entry),
                    None => entries.push(entry.clone()),
                }
            }
        }
        (whole, more) => *whole = more.clone(),
    }
}

/// The chunks that would have streamed `completion`: each message whole, then why each ended, and
/// then the usage if it is wanted.
pub(super) fn replay(completion: &Value, delivery: Delivery) -> Vec<Value> {
    let mut envelope = completion.as_object().cloned().unwrap_or_default();
    let choices = envelope.shift_remove("choices").unwrap_or_default();
    let usage = envelope.shift_remove("usage");
    envelope.insert("object".into(), "chat.completion.chunk".into());
    let chunk = |choices: Value| {
        let mut chunk = Value::from(envelope.clone());
        chunk["choices"] = choices;
        chunk
    };
    let mut chunks = Vec::new();
    for choice in choices.as_array().into_iter().flatten().filter_map(Value::as_object) {
        let mut opening = choice.clone();
        let mut delta = opening.shift_remove("message").unwrap_or_default();
        for (call, index) in tool_calls(&mut delta).zip(0_u64..) {
            call.insert("index".into(), index.into());
        }
        opening.insert("delta".into(), delta);
        let finish_reason = opening.insert("finish_reason".into(), Value::Null);
        let closing =
            json!({ "index": choice.get("index"), "delta": {}, "finish_reason": finish_reason });
        chunks.extend([chunk(json!([opening])), chunk(json!([closing]))]);
    }
    if let Some(usage) = usage.filter(|_| delivery == Delivery::StreamedWithUsage) {
        let mut last = chunk(json!([]));
        last["usage"] = usage;
        chunks.push(last);
    }
    chunks
}
