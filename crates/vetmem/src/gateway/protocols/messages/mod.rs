//! Anthropic's Messages.

mod events;
mod reply;
mod stream;

use serde_json::Value;

use self::stream::Stream;
use super::fresh::renew_id;
use super::reader::{Reader, Voice, among, fields_of, question_in, require_messages};
use crate::Result;
use crate::gateway::conversation::{Conversation, Place, Speaker};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::{Answer, Delivery, Event, Keeping, Protocol, Relayed, ReplyStream};

/// `POST /v1/messages`.
pub struct Messages;

impl Protocol for Messages {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        require_messages(request)?;
        let mut reader = Reader::default();
        for (key, value) in fields_of(request, "messages") {
            match key {
                "messages" => reader.messages(value, "messages"),
                "system" => {
                    reader.content(value, Voice::new(Speaker::Operator, Place::field("system")))
                }
                "metadata" => reader.label(value, "metadata"),
                "thread" => reader.history(value, "thread", "previous_message_id"),
                _ if let Some(field) = among(key, &["tools", "output_config", "output_format"]) => {
                    reader.definitions(value, Place::field(field));
                }
                _ => reader.other(key, value, Place::field("")),
            }
        }
        Ok(reader.finish())
    }

    fn wants_json(&self, request: &Value) -> bool {
        request["output_config"]["format"].is_object() || request["output_format"].is_object()
    }

    fn subject_fields(&self) -> &'static [&'static str] {
        &["/metadata/user_id"]
    }

    fn can_be_continued(&self) -> bool {
        true
    }

    fn edit(&self, reply: &mut Value, editor: &mut Editor) {
        reply::edit(reply, editor);
    }
}

impl Relayed for Messages {
    fn delivery(&self, request: &Value) -> Delivery {
        if request["stream"] == true { Delivery::Streamed } else { Delivery::Whole }
    }

    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value> {
        question_in(request.get_mut("messages")?)
    }

    fn answers(&self, reply: &Value) -> Vec<Answer> {
        let Some(blocks) = reply["content"].as_array() else { return Vec::new() };
        let mut answer = Answer {
            is_finished: matches!(
                reply["stop_reason"].as_str(),
                Some("end_turn" | "stop_sequence" | "tool_use")
            ),
            text: blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
            ..Answer::default()
        };
        for call in blocks.iter().filter(|block| reply::is_call(block)) {
            answer.add_call(&call["input"]);
        }
        vec![answer]
    }

    fn tokens(&self, reply: &Value) -> Option<u64> {
        let usage = &reply["usage"];
        usage["input_tokens"].as_u64()?.checked_add(usage["output_tokens"].as_u64()?)
    }

    fn renew(&self, reply: &mut Value, _: &Value) {
        renew_id(reply, "id");
        let blocks = reply.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
        blocks.filter(|block| reply::is_call(block)).for_each(|call| renew_id(call, "id"));
    }

    fn replay(&self, reply: &Value, _: Delivery) -> Vec<Event> {
        events::of_message(reply).iter().map(Event::typed).collect()
    }

    fn stream(&self, keeping: Keeping) -> Box<dyn ReplyStream> {
        Box::new(Stream::new(keeping))
    }
}
