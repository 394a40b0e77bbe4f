//! OpenAI's chat completions.

mod chunks;
mod deltas;
mod reply;
mod stream;

use serde_json::Value;

pub(crate) use self::reply::calls_in;
use self::stream::{DONE, Stream};
use super::reader::{Reader, Voice, question_in};
use crate::gateway::conversation::{Conversation, Place, Speaker};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::{Delivery, Ending, Event, Keeping, Protocol, Relayed, ReplyStream};
use crate::{Error, Result};

/// `POST /v1/chat/completions`.
pub struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        let has_role = |message: &Value| message["role"].is_string();
        if !request["messages"].as_array().is_some_and(|messages| messages.iter().all(has_role)) {
            return Err(Error::Invalid(
                "`messages` must be a list of objects, each with a `role`".into(),
            ));
        }
        let mut reader = Reader::default();
        for (key, value) in request.as_object_mut().into_iter().flatten() {
            let among = |keys: &[&'static str]| keys.iter().copied().find(|known| known == key);
            if key == "messages" {
                reader.messages(value, "messages");
            } else if key == "prediction" {
                reader.content(value, Voice::new(Speaker::Operator, Place::field("prediction")));
            } else if let Some(field) = among(&["tools", "functions", "response_format"]) {
                reader.definitions(value, Place::field(field));
            } else if let Some(field) =
                among(&["user", "safety_identifier", "prompt_cache_key", "metadata"])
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

    fn keep_what_shapes_the_answer(&self, request: &mut Value) {
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|key, _| key != "stream" && key != "stream_options");
        }
    }

    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value> {
        question_in(request.get_mut("messages")?)
    }

    fn ending(&self, reply: &Value) -> Ending {
        let is_finished = |choice: &Value| {
            let reason = choice["finish_reason"].as_str();
            choice["message"].is_object()
                && matches!(reason, Some("stop" | "tool_calls" | "function_call"))
        };
        match reply["choices"].as_array().filter(|_| reply["error"].is_null()) {
            Some(choices) if !choices.is_empty() && choices.iter().all(is_finished) => {
                Ending::Finished
            }
            Some(_) => Ending::CutShort,
            None => Ending::Failed,
        }
    }

    fn tokens(&self, reply: &Value) -> Option<u64> {
        reply["usage"]["total_tokens"].as_u64()
    }

    fn renew(&self, reply: &mut Value) {
        // With its old id, a repeated answer would replace the first in a graph's history.
        if let Some(id) = reply.get_mut("id") {
            *id = format!("chatcmpl-{:032x}", fastrand::u128(..)).into();
        }
    }

    fn replay(&self, reply: &Value, delivery: Delivery) -> Vec<Event> {
        chunks::replay(reply, delivery).iter().map(Event::of).chain([Event::of(DONE)]).collect()
    }

    fn stream(&self, keeping: Keeping) -> Box<dyn ReplyStream> {
        Box::new(Stream::new(keeping))
    }
}
