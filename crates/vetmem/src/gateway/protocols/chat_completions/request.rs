//! Where a request has text, and whose it is.

use serde_json::Value;
use vetmem_guard::Trust;

/// In a message, or a part of one, besides `content`.
const TEXT_KEYS: [&str; 7] = [
    "text",
    "refusal",
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "summary",
    "thinking",
];

/// In the definition of a tool or a format. Names are left, as the reply must have them back.
const DESCRIBING_KEYS: [&str; 6] = ["description", "title", "enum", "const", "default", "examples"];

/// In the request itself, each with a string or an object of them.
const LABEL_KEYS: [&str; 4] = ["user", "safety_identifier", "prompt_cache_key", "metadata"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// What the user has just said, or what the operator says. If it is refused, so is the request.
    Essential,
    /// An earlier message. What is wrong with it is cut out.
    History,
    /// The same, and often JSON.
    ToolResult,
    /// The same, and it must stay JSON.
    Arguments,
    /// A speaker's name, which may have no brackets.
    Name,
}

pub(super) struct Field<'a> {
    pub(super) text: &'a mut String,
    /// The JSON Pointer of its message, or of its field of the request.
    pub(super) pointer: &'a str,
    pub(super) kind: Kind,
    pub(super) trust: Trust,
}

fn trust_of(message: &Value) -> Trust {
    match message["role"].as_str() {
        Some("system" | "developer") => Trust::Trusted,
        Some("user" | "assistant") => Trust::User,
        _ => Trust::Untrusted,
    }
}

/// The place of the user's message that is yet to be answered.
pub(super) fn last_user_message(messages: &[Value]) -> Option<usize> {
    let last_spoken = messages.iter().rposition(|message| trust_of(message) != Trust::Trusted)?;
    (messages[last_spoken]["role"] == "user").then_some(last_spoken)
}

/// Visits each text of `request`, until `visit` fails.
pub(super) fn each<E>(
    request: &mut Value,
    visit: &mut impl FnMut(Field) -> Result<(), E>,
) -> Result<(), E> {
    for (key, value) in request.as_object_mut().into_iter().flatten() {
        let pointer = &format!("/{key}");
        let mut visit_as =
            |text: &mut String, kind, trust| visit(Field { text, pointer, kind, trust });
        match (key.as_str(), value) {
            ("messages", Value::Array(messages)) => {
                let last = last_user_message(messages);
                for (index, message) in messages.iter_mut().enumerate() {
                    each_in_message(
                        message,
                        &format!("/messages/{index}"),
                        last == Some(index),
                        visit,
                    )?;
                }
            }
            ("prediction", value) => {
                each_in_content(value, &mut |text, _| visit_as(text, Kind::History, Trust::User))?
            }
            ("tools" | "functions" | "response_format", value) => {
                each_description(value, false, &mut |text| {
                    visit_as(text, Kind::Essential, Trust::Trusted)
                })?;
            }
            (key, value) if LABEL_KEYS.contains(&key) => {
                each_string(value, &mut |text| visit_as(text, Kind::History, Trust::Trusted))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn each_in_message<E>(
    message: &mut Value,
    pointer: &str,
    is_last: bool,
    visit: &mut impl FnMut(Field) -> Result<(), E>,
) -> Result<(), E> {
    let trust = trust_of(message);
    let kind = match trust {
        Trust::Untrusted => Kind::ToolResult,
        _ if is_last || trust == Trust::Trusted => Kind::Essential,
        _ => Kind::History,
    };
    each_in_content(message, &mut |text, is_tool_result| match is_tool_result {
        true => visit(Field { text, pointer, kind: Kind::ToolResult, trust: Trust::Untrusted }),
        false => visit(Field { text, pointer, kind, trust }),
    })?;
    for (key, value) in message.as_object_mut().into_iter().flatten() {
        let calls: &mut [Value] = match (key.as_str(), value) {
            // That of a tool's result is the tool's.
            ("name", Value::String(text)) if kind != Kind::ToolResult => {
                visit(Field { text, pointer, kind: Kind::Name, trust })?;
                continue;
            }
            ("tool_calls", Value::Array(calls)) => calls,
            ("function_call", call) => std::slice::from_mut(call),
            _ => continue,
        };
        for call in calls {
            for (path, kind) in [
                ("/function/arguments", Kind::Arguments),
                ("/arguments", Kind::Arguments),
                ("/custom/input", Kind::History),
            ] {
                if let Some(value) = call.pointer_mut(path) {
                    each_string(value, &mut |text| visit(Field { text, pointer, kind, trust }))?;
                }
            }
        }
    }
    Ok(())
}

/// `visit` is also told whether the text is in a part that is a tool's result, as some APIs have.
fn each_in_content<E>(
    value: &mut Value,
    visit: &mut dyn FnMut(&mut String, bool) -> Result<(), E>,
) -> Result<(), E> {
    match value {
        Value::String(text) => visit(text, false),
        Value::Array(parts) => parts.iter_mut().try_for_each(|part| each_in_content(part, visit)),
        Value::Object(part) => {
            let is_result = part.get("type").is_some_and(|kind| kind == "tool_result");
            let mut visit =
                |text: &mut String, is_inside: bool| visit(text, is_inside || is_result);
            part.iter_mut().try_for_each(|(key, inner)| match key.as_str() {
                // Some servers take any JSON as a message's content.
                "content" if inner.is_object() => {
                    each_string(inner, &mut |text| visit(text, false))
                }
                key if key == "content" || TEXT_KEYS.contains(&key) => {
                    each_in_content(inner, &mut visit)
                }
                _ => Ok(()),
            })
        }
        _ => Ok(()),
    }
}

fn each_description<E>(
    value: &mut Value,
    is_one: bool,
    visit: &mut impl FnMut(&mut String) -> Result<(), E>,
) -> Result<(), E> {
    match value {
        Value::String(text) if is_one => visit(text),
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| each_description(item, is_one, visit))
        }
        Value::Object(fields) => fields.iter_mut().try_for_each(|(key, inner)| {
            each_description(inner, DESCRIBING_KEYS.contains(&key.as_str()), visit)
        }),
        _ => Ok(()),
    }
}

pub(super) fn each_string<E>(
    value: &mut Value,
    visit: &mut impl FnMut(&mut String) -> Result<(), E>,
) -> Result<(), E> {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_string(item, visit)),
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| each_string(field, visit))
        }
        _ => Ok(()),
    }
}

/// OpenAI refuses a name with a blank or a bracket in it.
pub(super) fn as_name(text: &str) -> String {
    text.replace(' ', "_").replace(['<', '>', '[', ']'], "")
}
