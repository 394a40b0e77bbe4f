//! OpenAI's Responses.

mod events;
mod reply;
mod stream;

use serde_json::{Value, json};

use self::reply::{Verdicts, is_call};
use self::stream::Stream;
use super::fresh::{renew_id, renew_time};
use super::reader::{Reader, Voice, among, fields_of, question_in};
use crate::gateway::conversation::{Conversation, Place, Speaker, Unseen};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::{Answer, Delivery, Event, Keeping, Protocol, Relayed, ReplyStream};
use crate::{Error, Result};

/// `POST /v1/responses`, and `POST /v1/conversations`, whose `items` are the same.
pub struct Responses;

impl Protocol for Responses {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        let are_objects = |items: &Vec<Value>| items.iter().all(Value::is_object);
        let input = &request["input"];
        if !request.is_object()
            || !(input.is_null() || input.is_string() || input.as_array().is_some_and(are_objects))
        {
            return Err(Error::Invalid("`input` must be a text or a list of objects".into()));
        }
        let mut reader = Reader::default();
        for (key, value) in fields_of(request, "input") {
            let of = |speaker, field| Voice::new(speaker, Place::field(field));
            match key {
                "input" if value.is_string() => {
                    reader.content(value, of(Speaker::UserNow, "input"))
                }
                "instructions" => reader.content(value, of(Speaker::Operator, "instructions")),
                "prompt" => {
                    for (key, field) in value.as_object_mut().into_iter().flatten() {
                        if key == "variables" {
                            let variables = field.as_object_mut().into_iter().flatten();
                            variables.for_each(|(_, one)| {
                                reader.content(one, of(Speaker::UserNow, "prompt"))
                            });
                        } else {
                            reader.other(key, field, Place::field("prompt"));
                        }
                    }
                }
                "background" if *value == true => reader.unseen(Unseen::LateAnswer),
                _ if let Some(field) = among(key, &["input", "items"]) => {
                    if value.as_array().into_iter().flatten().any(is_reference) {
                        reader.unseen(Unseen::Item);
                    }
                    reader.messages(value, field);
                }
                _ if let Some(field) = among(key, &["previous_response_id", "conversation"]) => {
                    reader.history(value, field, "id");
                }
                _ if let Some(field) = among(key, &["tools", "text"]) => {
                    reader.definitions(value, Place::field(field));
                }
                _ if let Some(field) =
                    among(key, &["user", "safety_identifier", "prompt_cache_key", "metadata"]) =>
                {
                    reader.label(value, field);
                }
                _ => reader.other(key, value, Place::field("")),
            }
        }
        Ok(reader.finish())
    }

    fn wants_json(&self, request: &Value) -> bool {
        request["text"]["format"]["type"].as_str().is_some_and(|kind| kind.starts_with("json"))
    }

    fn subject_fields(&self) -> &'static [&'static str] {
        &["/user", "/safety_identifier"]
    }

    fn can_be_continued(&self) -> bool {
        true
    }

    fn edit(&self, reply: &mut Value, editor: &mut Editor) {
        reply::edit(reply, &mut Verdicts::default(), editor);
    }
}

/// A reference may leave out its type.
fn is_reference(item: &Value) -> bool {
    item["type"] == "item_reference"
        || (item["type"].is_null() && item["role"].is_null() && item["id"].is_string())
}

impl Relayed for Responses {
    fn delivery(&self, request: &Value) -> Delivery {
        if request["stream"] == true { Delivery::Streamed } else { Delivery::Whole }
    }

    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value> {
        let input = request.get_mut("input")?;
        if input.is_string() { Some(input) } else { question_in(input) }
    }

    fn answers(&self, reply: &Value) -> Vec<Answer> {
        let Some(items) = reply["output"].as_array().filter(|_| reply["error"].is_null()) else {
            return Vec::new();
        };
        let messages = items.iter().filter(|item| item["type"] == "message");
        let parts: Vec<&Value> =
            messages.filter_map(|item| item["content"].as_array()).flatten().collect();
        // A client sends such an item back by its id, which a replay could not give it.
        let is_kept_upstream = |item: &Value| {
            item["type"] == "reasoning"
                && item["encrypted_content"].is_null()
                && item["content"][0].is_null()
        };
        let mut answer = Answer {
            is_finished: reply["status"] == "completed"
                && !items.iter().any(is_kept_upstream)
                && parts.iter().all(|part| part["type"] != "refusal"),
            text: parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            ..Answer::default()
        };
        items
            .iter()
            .filter(|item| is_call(item))
            .for_each(|call| answer.add_call(&call["arguments"]));
        vec![answer]
    }

    fn tokens(&self, reply: &Value) -> Option<u64> {
        reply["usage"]["total_tokens"].as_u64()
    }

    fn renew(&self, reply: &mut Value, labels: &Value) {
        renew_id(reply, "id");
        renew_time(reply, "created_at");
        renew_time(reply, "completed_at");
        for (key, none) in [("metadata", json!({})), ("prompt_cache_key", Value::Null)] {
            if let Some(echo) = reply.get_mut(key) {
                *echo = labels.get(key).cloned().unwrap_or(none);
            }
        }
        // Encrypted reasoning opens only under its own id.
        let items = reply.get_mut("output").and_then(Value::as_array_mut).into_iter().flatten();
        for item in items.filter(|item| item["encrypted_content"].is_null()) {
            renew_id(item, "id");
            renew_id(item, "call_id");
        }
    }

    fn replay(&self, reply: &Value, _: Delivery) -> Vec<Event> {
        let numbered = |(mut event, number): (Value, u64)| {
            event["sequence_number"] = number.into();
            Event::typed(&event)
        };
        events::of_response(reply).into_iter().zip(0..).map(numbered).collect()
    }

    fn stream(&self, keeping: Keeping) -> Box<dyn ReplyStream> {
        Box::new(Stream::new(keeping))
    }
}
