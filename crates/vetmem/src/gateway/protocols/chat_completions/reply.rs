//! Edits a whole completion.

use serde_json::Value;
use vetmem_guard::steering::Call;

use crate::gateway::editor::{Channel, Editor};

/// The provider signs what is under these, and wants it back as it was.
pub(super) const SIGNED_KEYS: [&str; 4] =
    ["reasoning_details", "thinking_blocks", "extra_content", "provider_specific_fields"];

pub(super) fn channel_of(key: &str) -> Channel {
    match key {
        "arguments" => Channel::Arguments,
        "content" | "text" => Channel::Answer,
        _ => Channel::Aside,
    }
}

pub(super) fn edit(completion: &mut Value, editor: &mut Editor) {
    for choice in completion.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten()
    {
        let Some(message) = choice.get_mut("message").filter(|message| message.is_object()) else {
            continue;
        };
        edit_texts("", message, editor);
        let has_lost_every_call = hold_calls(message, editor);
        if let Some(explanation) = editor.explanation() {
            append(&mut message["content"], &explanation);
        }
        if has_lost_every_call {
            choice["finish_reason"] = "stop".into();
        }
    }
}

/// Edits every string of `value`, which stands under `key`.
pub(super) fn edit_texts(key: &str, value: &mut Value, editor: &mut Editor) {
    match value {
        _ if SIGNED_KEYS.contains(&key) => {}
        // A custom tool's input is no text for the user, and some servers parse the arguments.
        _ if key == "input" || (key == "arguments" && !value.is_string()) => {
            *value = editor.json(value)
        }
        Value::String(text) => *text = editor.text(text, channel_of(key)),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_texts(key, item, editor)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| edit_texts(key, field, editor))
        }
        _ => {}
    }
}

/// Takes the calls that are held out of a message. Says whether it had some, and has none left.
pub(super) fn hold_calls(message: &mut Value, editor: &mut Editor) -> bool {
    let Some(fields) = message.as_object_mut() else { return false };
    let held_before = editor.held();
    fields.retain(|key, value| match (key.as_str(), value) {
        ("tool_calls", Value::Array(calls)) if !calls.is_empty() => {
            calls.retain(|call| editor.permits(&call_of(call)));
            !calls.is_empty()
        }
        ("function_call", call @ Value::Object(_)) => editor.permits(&call_of(call)),
        _ => true,
    });
    editor.held() > held_before && calls_in(message).is_empty()
}

fn append(content: &mut Value, explanation: &str) {
    match content {
        Value::Array(parts) => {
            parts.push(serde_json::json!({ "type": "text", "text": explanation }))
        }
        Value::String(text) if !text.is_empty() => *text = format!("{text}\n\n{explanation}"),
        _ => *content = explanation.into(),
    }
}

/// The calls of an assistant's message, each with its id. They may also be parts of its content.
pub(crate) fn calls_in(message: &Value) -> Vec<(Option<String>, Call)> {
    let listed = message["tool_calls"].as_array().into_iter().flatten();
    let parts = message["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|part| part["type"] == "tool_use");
    let calls =
        listed.chain(parts).chain(message.get("function_call").filter(|call| call.is_object()));
    calls.map(|call| (call["id"].as_str().map(String::from), call_of(call))).collect()
}

fn call_of(call: &Value) -> Call {
    let named = ["function", "custom"]
        .into_iter()
        .map(|key| &call[key])
        .find(|inner| inner.is_object())
        .unwrap_or(call);
    let tool = named["name"].as_str().unwrap_or_default();
    match ["arguments", "input", "args"]
        .into_iter()
        .map(|key| &named[key])
        .find(|given| !given.is_null())
    {
        Some(Value::String(arguments)) => Call::new(tool, arguments),
        arguments => Call::with_json(tool, arguments.cloned().unwrap_or_default()),
    }
}
