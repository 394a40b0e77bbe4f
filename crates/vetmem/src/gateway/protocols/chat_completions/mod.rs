//! OpenAI's chat completions.

mod chunks;
mod deltas;
mod reply;
mod stream;

use serde_json::Value;

pub(crate) use self::reply::calls_in;
use self::stream::{DONE, Stream};
use super::fresh::{renew_id, renew_time};
use super::reader::{Reader, Voice, among, fields_of, question_in, require_messages};
use crate::Result;
use crate::gateway::conversation::{Conversation, Place, Speaker};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::{Answer, Delivery, Event, Keeping, Protocol, Relayed, ReplyStream};

/// `POST /v1/chat/completions`.
pub struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        require_messages(request)?;
        let mut reader = Reader::default();
        for (key, value) in fields_of(request, "messages") {
            if key == "messages" {
                reader.messages(value, "messages");
            } else if key == "prediction" {
                reader.content(value, Voice::new(Speaker::Operator, Place::field("prediction")));
            } else if let Some(field) = among(key, &["tools", "functions", "response_format"]) {
                reader.definitions(value, Place::field(field));
            } else if let Some(field) =
                among(key, &["user", "safety_identifier", "prompt_cache_key", "metadata"])
            {
                reader.label(value, field);
            } else {
                reader.other(key, value, Place::field(""));
            }
        }
        Ok(reader.finish())
    }

    fn wants_json(&self, request: &Value) -> bool {
        request["response_format"]["type"].as_str().is_some_and(|kind| kind.starts_with("json"))
    }

    fn subject_fields(&self) -> &'static [&'static str] {
        &["/user", "/safety_identifier"]
    }

    fn edit(&self, reply: &mut Value, editor: &mut Editor) {
        reply::edit(reply, editor);
    }
}

impl Relayed for ChatCompletions {
    fn delivery(&self, request: &Value) -> Delivery {
        if request["stream"] != true {
            Delivery::Whole
        } else if request["stream_options"]["include_usage"] == true {
            Delivery::StreamedWithUsage
        } else {
            Delivery::Streamed
        }
    }

    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value> {
        question_in(request.get_mut("messages")?)
    }

    fn answers(&self, reply: &Value) -> Vec<Answer> {
        let choices = reply["choices"].as_array().filter(|_| reply["error"].is_null());
        choices.into_iter().flatten().map(answer_of).collect()
    }

    fn tokens(&self, reply: &Value) -> Option<u64> {
        reply["usage"]["total_tokens"].as_u64()
    }

    fn renew(&self, reply: &mut Value, _: &Value) {
        renew_id(reply, "id");
        renew_time(reply, "created");
        for choice in reply.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
            let calls = choice.pointer_mut("/message/tool_calls").and_then(Value::as_array_mut);
            calls.into_iter().flatten().for_each(|call| renew_id(call, "id"));
        }
    }

    fn replay(&self, reply: &Value, delivery: Delivery) -> Vec<Event> {
        chunks::replay(reply, delivery).iter().map(Event::of).chain([Event::of(DONE)]).collect()
    }

    fn stream(&self, keeping: Keeping) -> Box<dyn ReplyStream> {
        Box::new(Stream::new(keeping))
    }
}

fn answer_of(choice: &Value) -> Answer {
    let message = &choice["message"];
    let has_ended =
        matches!(choice["finish_reason"].as_str(), Some("stop" | "tool_calls" | "function_call"));
    let parts = message["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    let mut answer = Answer {
        is_finished: has_ended && message["refusal"].as_str().is_none_or(str::is_empty),
        text: parts.chain([&message["content"]]).filter_map(Value::as_str).collect(),
        ..Answer::default()
    };
    let listed =
        message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["function"]);
    for function in listed.chain(message.get("function_call").filter(|call| call.is_object())) {
        answer.add_call(&function["arguments"]);
    }
    answer
}
