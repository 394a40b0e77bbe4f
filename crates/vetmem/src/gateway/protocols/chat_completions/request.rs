//! Where a request has text, and whose it is.

use serde_json::Value;

use crate::gateway::conversation::{Content, Conversation, Place, Speaker, each_string};
use crate::{Error, Result};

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

/// In a message, what is under these is no text, or must stay as it is.
const OPAQUE_KEYS: [&str; 10] = [
    "name",
    "role",
    "type",
    "id",
    "tool_call_id",
    "signature",
    "data",
    "audio",
    "encrypted_content",
    "thought_signature",
];

pub(crate) fn read(request: &mut Value) -> Result<Conversation<'_>> {
    let has_role = |message: &Value| message["role"].is_string();
    if !request["messages"].as_array().is_some_and(|messages| messages.iter().all(has_role)) {
        return Err(Error::Invalid(
            "`messages` must be a list of objects, each with a `role`".into(),
        ));
    }
    let mut conversation = Conversation::default();
    for (key, value) in request.as_object_mut().into_iter().flatten() {
        let among = |keys: &[&'static str]| keys.iter().copied().find(|known| known == key);
        if let Some(field) = among(&["tools", "functions", "response_format"]) {
            read_definition(&mut conversation, value, Place::field(field));
        } else if let Some(field) = among(&LABEL_KEYS) {
            conversation.add_strings(value, Speaker::Label, Place::field(field));
        } else if key == "prediction" {
            read_content(&mut conversation, value, Speaker::Model, Place::field("prediction"));
        } else if let ("messages", Value::Array(messages)) = (key.as_str(), value) {
            read_messages(&mut conversation, messages, "messages");
        }
    }
    Ok(conversation)
}

fn speaker_of(message: &Value) -> Speaker {
    match message["role"].as_str() {
        Some("system" | "developer") => Speaker::Operator,
        Some("user") => Speaker::UserBefore,
        Some("assistant") => Speaker::Model,
        _ => Speaker::Tool,
    }
}

/// The number of the user's message that is yet to be answered.
pub(super) fn last_user_message(messages: &[Value]) -> Option<usize> {
    let last_spoken =
        messages.iter().rposition(|message| speaker_of(message) != Speaker::Operator)?;
    (messages[last_spoken]["role"] == "user").then_some(last_spoken)
}

fn read_messages<'a>(
    conversation: &mut Conversation<'a>,
    messages: &'a mut [Value],
    field: &'static str,
) {
    let last = last_user_message(messages);
    for (number, message) in messages.iter_mut().enumerate() {
        let speaker = if last == Some(number) { Speaker::UserNow } else { speaker_of(message) };
        let place = Place::message(field, number);
        for (key, value) in message.as_object_mut().into_iter().flatten() {
            match key.as_str() {
                // The name on a tool's result is the tool's.
                "name" if speaker != Speaker::Tool => each_string(value, &mut |name| {
                    conversation.add(Content::Name(name), speaker, place);
                }),
                "tool_calls" | "function_call" => read_calls(conversation, value, speaker, place),
                key => read_field(conversation, key, value, speaker, place),
            }
        }
    }
}

fn read_calls<'a>(
    conversation: &mut Conversation<'a>,
    calls: &'a mut Value,
    speaker: Speaker,
    place: Place,
) {
    match calls {
        Value::Array(calls) => {
            calls.iter_mut().for_each(|call| read_calls(conversation, call, speaker, place))
        }
        Value::Object(call) => {
            for (key, value) in call {
                match key.as_str() {
                    "function" | "custom" => read_calls(conversation, value, speaker, place),
                    "input" => conversation.add_strings(value, speaker, place),
                    "arguments" => each_string(value, &mut |text| {
                        conversation.add(Content::Arguments(text), speaker, place);
                    }),
                    key => read_unknown(conversation, key, value, place),
                }
            }
        }
        _ => {}
    }
}

fn read_content<'a>(
    conversation: &mut Conversation<'a>,
    content: &'a mut Value,
    speaker: Speaker,
    place: Place,
) {
    match content {
        Value::String(text) => conversation.add(Content::Prose(text), speaker, place),
        Value::Array(parts) => {
            parts.iter_mut().for_each(|part| read_content(conversation, part, speaker, place))
        }
        Value::Object(part) => {
            let is_result = part.get("type").is_some_and(|kind| kind == "tool_result");
            let speaker = if is_result { Speaker::Tool } else { speaker };
            for (key, value) in part {
                read_field(conversation, key, value, speaker, place);
            }
        }
        _ => {}
    }
}

/// One field of a message, or of a part of one.
fn read_field<'a>(
    conversation: &mut Conversation<'a>,
    key: &str,
    value: &'a mut Value,
    speaker: Speaker,
    place: Place,
) {
    match key {
        // Some servers take any JSON as a message's content.
        "content" if value.is_object() => conversation.add_strings(value, speaker, place),
        _ if key == "content" || TEXT_KEYS.contains(&key) => {
            read_content(conversation, value, speaker, place)
        }
        _ => read_unknown(conversation, key, value, place),
    }
}

fn read_unknown<'a>(
    conversation: &mut Conversation<'a>,
    key: &str,
    value: &'a mut Value,
    place: Place,
) {
    if OPAQUE_KEYS.contains(&key) {
        return;
    }
    // OpenAI's own client sends these back, with any keys in them.
    if key.starts_with("parsed") {
        return conversation.add(Content::Json(value), Speaker::Nobody, place);
    }
    match value {
        Value::String(text) => conversation.add(Content::Prose(text), Speaker::Nobody, place),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| read_unknown(conversation, key, item, place))
        }
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| read_unknown(conversation, key, field, place))
        }
        _ => {}
    }
}

fn read_definition<'a>(
    conversation: &mut Conversation<'a>,
    definition: &'a mut Value,
    place: Place,
) {
    match definition {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| read_definition(conversation, item, place))
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                // A schema may also have a property that is called `description`.
                match DESCRIBING_KEYS.contains(&key.as_str()) && !value.is_object() {
                    true => conversation.add_strings(value, Speaker::Definition, place),
                    false => read_definition(conversation, value, place),
                }
            }
        }
        _ => {}
    }
}
