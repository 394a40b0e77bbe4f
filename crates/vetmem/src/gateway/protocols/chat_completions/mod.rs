//! OpenAI's chat completions.

mod chunks;
mod deltas;
mod request;
mod stream;

use serde_json::Value;

use self::stream::{DONE, Stream};
use crate::Result;
use crate::gateway::conversation::Conversation;
use crate::gateway::originals::Originals;
use crate::gateway::protocol::{Delivery, Ending, Event, Keeping, Protocol, Relayed, ReplyStream};

/// `POST /v1/chat/completions`.
pub struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        request::read(request)
    }

    fn wants_json(&self, request: &Value) -> bool {
        request["response_format"]["type"].as_str().is_some_and(|kind| kind.starts_with("json"))
    }

    fn restore(&self, reply: &mut Value, originals: &Originals) {
        deltas::restore_whole(originals, "", reply);
    }
}

impl Relayed for ChatCompletions {
    fn subject_fields(&self) -> &'static [&'static str] {
        &["/user", "/safety_identifier"]
    }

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
        let messages = request.get_mut("messages")?.as_array_mut()?;
        let last = request::last_user_message(messages)?;
        let content = messages[last].get_mut("content")?;
        match content.as_array().map(Vec::len) {
            Some(1) => content[0].get_mut("text"),
            _ => Some(content),
        }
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

    fn stream(&self, originals: Originals, keeping: Keeping) -> Box<dyn ReplyStream> {
        Box::new(Stream::new(originals, keeping))
    }
}
