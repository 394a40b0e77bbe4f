//! LiteLLM's generic guardrail API. It calls before the model with the messages, and after it with
//! the reply's texts. Each answer says what LiteLLM should change.

mod listing;

use serde::Deserialize;
use serde_json::{Value, json};

use self::listing::Listing;
use super::chat_completions::{ChatCompletions, calls_in};
use crate::gateway::conversation::Conversation;
use crate::gateway::editor::{Channel, Editor, Flow};
use crate::gateway::protocol::Protocol;
use crate::gateway::turn::{Screened, Turn, codes_in};
use crate::{Actor, Result, Vetmem, parse_request};

/// `POST /beta/litellm_basic_guardrail_api`.
pub struct LiteLlm;

#[derive(Deserialize)]
struct Check {
    texts: Option<Vec<String>>,
    structured_messages: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
    tools: Option<Value>,
}

impl Protocol for LiteLlm {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        ChatCompletions.read(request)
    }

    fn wants_json(&self, _: &Value) -> bool {
        false
    }

    fn subject_fields(&self) -> &'static [&'static str] {
        &["/user"]
    }

    /// LiteLLM lets a guardrail change a reply's texts, and not take a call out. So a reply with
    /// one that is held is blocked. On a stream, each text is all that has come so far.
    fn edit(&self, reply: &mut Value, editor: &mut Editor) {
        let mut edited = Vec::new();
        let mut held_back = Vec::new();
        for text in reply["texts"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let sure = editor.piece(&mut Flow::default(), text, Channel::Answer);
            let whole = editor.text(text, Channel::Answer);
            held_back.push(whole.chars().count().saturating_sub(sure.chars().count()));
            edited.push(whole);
        }
        for (_, call) in calls_in(&editor.json(&json!({ "tool_calls": reply["tool_calls"] }))) {
            editor.permits(&call);
        }
        *reply = match editor.explanation() {
            Some(explanation) => blocked(&explanation),
            None => {
                json!({ "action": "GUARDRAIL_INTERVENED", "texts": edited, "stream_holdback_chars": held_back })
            }
        };
    }
}

impl LiteLlm {
    /// The answer to a check after the model.
    pub fn after_model(&self, mut check: Value, editor: &mut Editor) -> Result<Value> {
        let _: Check = parse_request(json!({ "texts": check["texts"] }))?;
        self.edit(&mut check, editor);
        Ok(check)
    }

    /// The answer to a check before the model, and what the check after it will need.
    pub fn before_model(
        &self,
        vetmem: &Vetmem,
        actor: &Actor,
        check: Value,
    ) -> Result<(Value, Editor)> {
        let user = check["request_data"]["user_api_key_end_user_id"].clone();
        let confirmed =
            check["request_headers"]["x-vetmem-confirm"].as_str().map(codes_in).unwrap_or_default();
        let Check { texts, structured_messages, tool_calls, tools } = parse_request(check)?;
        let listing = Listing::new(
            texts.unwrap_or_default(),
            structured_messages.unwrap_or_default(),
            tool_calls.unwrap_or_default(),
        );
        let given = json!({ "messages": listing.conversation, "tools": tools, "user": user });

        let Turn { request, editor, .. } =
            match Turn::screen(vetmem, actor, self, given.clone(), confirmed)? {
                Screened::Passed(turn) => *turn,
                Screened::Refused { violation, .. } => {
                    return Ok((blocked(&violation.finding.message), Editor::default()));
                }
            };
        if request["messages"] == given["messages"] && request["tools"] == given["tools"] {
            return Ok((json!({ "action": "NONE" }), editor));
        }
        let screened = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let Ok(mut answer) = listing.answer(screened) else {
            let why = "vetmem must change a part of this request that LiteLLM cannot write back";
            return Ok((blocked(why), Editor::default()));
        };
        answer["tools"] = json!(Some(&request["tools"]).filter(|tools| **tools != given["tools"]));
        Ok((answer, editor))
    }
}

fn blocked(reason: &str) -> Value {
    json!({ "action": "BLOCKED", "blocked_reason": reason })
}
