//! Reads messages and their parts. The protocols borrow each other's shapes, and so do the servers
//! that copy them, so one reader knows them all. Every string that it cannot place is still a part.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::shapes::{
    ADDRESS_KEYS, ARGUMENT_KEYS, CONTAINER_KEYS, CREDENTIAL_KEYS, DOCUMENT_TYPES, RESULT_KEYS,
    SEALED_TYPES, TEXT_KEYS, has_odd_key, has_opaque, is_media, is_opaque,
};
use crate::gateway::conversation::{Content, Conversation, Declared, Part, Place, Speaker, Unseen};
use crate::{Error, Result};

/// Who is speaking, and where.
#[derive(Clone, Copy)]
pub(super) struct Voice {
    speaker: Speaker,
    place: Place,
}

impl Voice {
    pub(super) fn new(speaker: Speaker, place: Place) -> Self {
        Self { speaker, place }
    }

    fn of(self, speaker: Speaker) -> Self {
        Self { speaker, ..self }
    }
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    conversation: Conversation<'a>,
    /// By a call's id, the number of its tool.
    calls: HashMap<String, usize>,
}

/// Who speaks in a message, unless a part of it says otherwise.
fn speaker_of(message: &Value) -> Speaker {
    match (message["role"].as_str(), message["type"].as_str()) {
        (Some("system" | "developer"), _) => Speaker::Operator,
        (Some("user"), _) => Speaker::UserBefore,
        (Some("assistant"), _) => Speaker::Model,
        (None, Some("reasoning" | "mcp_approval_request")) => Speaker::Model,
        (None, Some(kind)) if kind.ends_with("_call") => Speaker::Model,
        _ => Speaker::Tool,
    }
}

/// The number of the user's message that is yet to be answered.
pub(super) fn last_user_message(messages: &[Value]) -> Option<usize> {
    let last_spoken =
        messages.iter().rposition(|message| speaker_of(message) != Speaker::Operator)?;
    (messages[last_spoken]["role"] == "user").then_some(last_spoken)
}

/// The text of that message, if it is only text.
pub(super) fn question_in(messages: &mut Value) -> Option<&mut Value> {
    let last = last_user_message(messages.as_array()?)?;
    let content = messages[last].get_mut("content")?;
    match content.as_array().map(Vec::len) {
        Some(1) => content[0].get_mut("text"),
        _ => Some(content),
    }
}

/// A request's fields, with the one that has its messages last. That is how the model reads them,
/// in whatever order the client wrote them.
pub(super) fn fields_of<'v>(request: &'v mut Value, last: &str) -> Vec<(&'v str, &'v mut Value)> {
    let fields = request.as_object_mut().into_iter().flatten();
    let mut fields: Vec<_> = fields.map(|(key, value)| (key.as_str(), value)).collect();
    fields.sort_by_key(|(key, _)| *key == last);
    fields
}

/// `key` for as long as the program runs, if it is one of `known`.
pub(super) fn among(key: &str, known: &[&'static str]) -> Option<&'static str> {
    known.iter().copied().find(|known| *known == key)
}

pub(super) fn require_messages(request: &Value) -> Result<()> {
    let has_role = |message: &Value| message["role"].is_string();
    if request["messages"].as_array().is_some_and(|messages| messages.iter().all(has_role)) {
        return Ok(());
    }
    Err(Error::Invalid("`messages` must be a list of objects, each with a `role`".into()))
}

fn text_at<'v>(fields: &'v Map<String, Value>, key: &str) -> Option<&'v str> {
    fields.get(key)?.as_str()
}

impl<'a> Reader<'a> {
    pub(super) fn finish(self) -> Conversation<'a> {
        self.conversation
    }

    fn add(&mut self, content: Content<'a>, Voice { speaker, place }: Voice) {
        self.conversation.parts.push(Part { content, speaker, place });
    }

    pub(super) fn unseen(&mut self, unseen: Unseen<'a>) {
        self.conversation.unseen.push(unseen);
    }

    /// An id of what the upstream keeps. It may stand in an object, under `key`.
    pub(super) fn history(&mut self, value: &'a mut Value, field: &'static str, key: &str) {
        match value {
            Value::String(id) => self.unseen(Unseen::History { field, id }),
            Value::Object(fields) => {
                fields.get_mut(key).into_iter().for_each(|id| self.history(id, field, key))
            }
            _ => {}
        }
    }

    fn number_tool(&mut self, name: &str) -> usize {
        self.conversation.tools.push(name.into());
        self.conversation.tools.len() - 1
    }

    /// The list of messages under the request's `field`.
    pub(super) fn messages(&mut self, messages: &'a mut Value, field: &'static str) {
        let last = messages.as_array().and_then(|messages| last_user_message(messages));
        for (number, message) in messages.as_array_mut().into_iter().flatten().enumerate() {
            let speaker = if last == Some(number) { Speaker::UserNow } else { speaker_of(message) };
            self.content(message, Voice::new(speaker, Place::message(field, number)));
        }
    }

    /// A text, a part, or a list of them.
    pub(super) fn content(&mut self, content: &'a mut Value, voice: Voice) {
        match content {
            Value::String(text) => self.add(Content::Prose(text), voice),
            Value::Array(parts) => parts.iter_mut().for_each(|part| self.content(part, voice)),
            Value::Object(part) => self.part(part, voice),
            _ => {}
        }
    }

    fn part(&mut self, part: &'a mut Map<String, Value>, voice: Voice) {
        let kind = text_at(part, "type").unwrap_or_default().to_owned();
        let is_signed = text_at(part, "signature").is_some_and(|signature| !signature.is_empty());
        if voice.speaker == Speaker::Model && (is_signed || SEALED_TYPES.contains(&kind.as_str())) {
            return self.conversation.seals.push(self.conversation.parts.len());
        }
        let voice = self.voice_in(part, &kind, voice);
        let is_message = part.contains_key("role");
        let holds_text = |key| {
            text_at(part, key)
                .is_some_and(|kind| kind.starts_with("text") || kind.ends_with("json"))
        };
        let is_text_file = holds_text("media_type") || holds_text("mimeType");
        for (key, value) in part {
            match key.as_str() {
                // The name on a tool's result is the tool's.
                "name" if is_message && voice.speaker != Speaker::Tool => self.name(value, voice),
                "data" if kind == "text" => self.content(value, voice),
                "data" if is_text_file => self.file(value, voice, Declared::Text),
                "data" if value.as_str().is_some_and(|data| is_media(key, data)) => {}
                "result" if kind == "image_generation_call" => {}
                // This is an address that a tool has found, and not one that the provider is to fetch.
                "url" if voice.speaker == Speaker::Tool && kind != "url" => {
                    self.content(value, voice.of(Speaker::Nobody))
                }
                "file_data" | "blob" => self.file(
                    value,
                    voice.of(Speaker::Tool),
                    if is_text_file { Declared::Text } else { Declared::Nothing },
                ),
                key => self.field(key, value, voice),
            }
        }
    }

    /// Notes a call's id, and finds the tool of a result.
    fn voice_in(&mut self, part: &Map<String, Value>, kind: &str, voice: Voice) -> Voice {
        let is_result = kind.ends_with("tool_result") || kind.ends_with("_call_output");
        let id = ["tool_call_id", "tool_use_id", "call_id", "id"]
            .into_iter()
            .find_map(|key| text_at(part, key));
        let inner_name = |key| part.get(key)?["name"].as_str();
        let name = text_at(part, "name")
            .or_else(|| inner_name("function"))
            .or_else(|| inner_name("custom"));
        let is_message = part.contains_key("role");
        if is_result || (is_message && voice.speaker == Speaker::Tool) {
            let called = id.and_then(|id| self.calls.get(id)).copied();
            let tool = called.or_else(|| Some(self.number_tool(name?)));
            return Voice::new(Speaker::Tool, Place { tool, ..voice.place });
        }
        if voice.speaker == Speaker::Model
            && !is_message
            && let Some(id) = id
        {
            let tool = self.number_tool(name.unwrap_or(kind.trim_end_matches("_call")));
            self.calls.insert(id.into(), tool);
            return Voice::new(Speaker::Model, Place { tool: Some(tool), ..voice.place });
        }
        if DOCUMENT_TYPES.contains(&kind) { voice.of(Speaker::Tool) } else { voice }
    }

    fn field(&mut self, key: &str, value: &'a mut Value, voice: Voice) {
        let is_model = voice.speaker == Speaker::Model;
        let is_a_part = |value: &Value| value.get("type").is_some();
        let is_tool = voice.speaker == Speaker::Tool;
        let is_own_json = value.is_object()
            && !is_a_part(value)
            && !CONTAINER_KEYS.contains(&key)
            && !ADDRESS_KEYS.contains(&key);
        match key {
            _ if is_tool && (is_own_json || key == "json") => self.add(Content::Json(value), voice),
            _ if is_tool && CREDENTIAL_KEYS.contains(&key) => self.content(value, voice),
            _ if is_opaque(key, value) => {}
            "tools" => self.definitions(value, voice.place),
            "tool_calls" | "function_call" | "function" | "custom" | "thinking_blocks"
            | "citations" | "annotations" => {
                self.content(value, voice);
            }
            _ if is_model && ARGUMENT_KEYS.contains(&key) => self.arguments(value, voice),
            _ if is_model && RESULT_KEYS.contains(&key) => {
                self.content(value, voice.of(Speaker::Tool))
            }
            // Some servers take any JSON as a message's content.
            "content" if value.is_object() && !is_a_part(value) => {
                self.add(Content::Json(value), voice)
            }
            _ if ADDRESS_KEYS.contains(&key) => self.other(key, value, voice.place),
            _ if TEXT_KEYS.contains(&key) || is_tool => self.content(value, voice),
            _ => self.other(key, value, voice.place),
        }
    }

    fn name(&mut self, name: &'a mut Value, voice: Voice) {
        if let Value::String(name) = name {
            self.add(Content::Name(name), voice);
        }
    }

    fn file(&mut self, data: &'a mut Value, voice: Voice, declared: Declared) {
        if let Value::String(encoded) = data
            && let Some(content) = Content::of_file(encoded, declared)
        {
            self.add(content, voice);
        }
    }

    fn arguments(&mut self, arguments: &'a mut Value, voice: Voice) {
        match arguments {
            Value::String(text) => self.add(Content::Arguments(text), voice),
            Value::Null => {}
            json => self.add(Content::Json(json), voice),
        }
    }

    /// The definitions of tools, or of the answer's format.
    pub(super) fn definitions(&mut self, definitions: &'a mut Value, place: Place) {
        match definitions {
            Value::Array(items) => items.iter_mut().for_each(|item| self.definitions(item, place)),
            Value::Object(fields) => {
                let tool =
                    text_at(fields, "name").map(|name| self.number_tool(name)).or(place.tool);
                let voice = Voice::new(Speaker::Definition, Place { tool, ..place });
                for (key, value) in fields {
                    match key.as_str() {
                        "description" | "title" => self.content(value, voice),
                        "parameters" | "input_schema" | "output_schema" | "schema"
                        | "input_examples" => {
                            self.add(Content::Settings(value), voice);
                        }
                        "function" | "custom" | "json_schema" | "format" | "tools" => {
                            self.definitions(value, voice.place)
                        }
                        key => self.other(key, value, place),
                    }
                }
            }
            other => self.other("", other, place),
        }
    }

    /// A label of the request. It may be a name or an id of the user's, under any key.
    pub(super) fn label(&mut self, label: &'a mut Value, field: &'static str) {
        let voice = Voice::new(Speaker::Nobody, Place::field(field));
        match label {
            Value::String(text) => self.add(Content::Prose(text), voice),
            Value::Object(_) => self.add(Content::Json(label), voice),
            _ => {}
        }
    }

    /// A field that nobody speaks in. Personal data is still hidden in it.
    pub(super) fn other(&mut self, key: &str, value: &'a mut Value, place: Place) {
        let voice = Voice::new(Speaker::Nobody, place);
        // OpenAI's own client sends a reply's JSON back as `parsed`, with any keys in it.
        if key.starts_with("parsed") {
            return self.add(Content::Json(value), voice);
        } else if is_opaque(key, value) {
            return;
        } else if has_odd_key(value)
            || ((value.is_object() || value.is_array()) && !has_opaque(value))
        {
            return self.add(Content::Settings(value), voice);
        }
        match value {
            Value::String(text) if !is_media(key, text) => {
                self.add(Content::Prose(text), voice);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.other(key, item, place)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.other(key, field, place))
            }
            _ => {}
        }
    }
}
