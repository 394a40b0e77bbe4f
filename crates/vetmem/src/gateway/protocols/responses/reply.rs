//! Edits a whole response, or one of its items.

use std::collections::HashMap;

use serde_json::{Value, json};
use vetmem_guard::steering::Call;

use crate::gateway::editor::{Channel, Editor};
use crate::gateway::protocols::fresh;

/// The items that ask the client to act. Any other call has run at the provider already.
const CLIENT_CALLS: [&str; 7] = [
    "function_call",
    "custom_tool_call",
    "shell_call",
    "local_shell_call",
    "apply_patch_call",
    "computer_call",
    "mcp_approval_request",
];

const ARGUMENT_KEYS: [&str; 5] = ["arguments", "input", "action", "actions", "operation"];

/// What a response repeats of its request.
const ECHOES: [&str; 8] = [
    "instructions",
    "tools",
    "text",
    "prompt",
    "metadata",
    "user",
    "safety_identifier",
    "prompt_cache_key",
];

/// Whether each call so far may go on. A stream repeats its calls, and each is to count once.
#[derive(Default)]
pub(super) struct Verdicts(HashMap<String, bool>);

pub(super) fn is_call(item: &Value) -> bool {
    let is_hosted = item["environment"]["type"] == "container_reference";
    item["type"].as_str().is_some_and(|kind| CLIENT_CALLS.contains(&kind)) && !is_hosted
}

/// Gives the message that it has added to explain what was held, if any.
pub(super) fn edit(
    response: &mut Value,
    verdicts: &mut Verdicts,
    editor: &mut Editor,
) -> Option<Value> {
    for id in ["/id", "/previous_response_id", "/conversation/id"] {
        editor.id(response.pointer_mut(id));
    }
    ECHOES.into_iter().for_each(|key| editor.json_at(response, key));
    editor.text_at(response, "output_text", Channel::Answer);
    let items = response.get_mut("output")?.as_array_mut()?;
    items.retain_mut(|item| {
        edit_item(item, editor);
        verdicts.permits(item, editor)
    });
    let gap = if items.iter().any(|item| item["type"] == "message") { "\n\n" } else { "" };
    let text = format!("{gap}{}", editor.explanation()?);
    let message = json!({
        "id": fresh::id("msg_"),
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [{ "type": "output_text", "text": text, "annotations": [] }],
    });
    items.push(message.clone());
    Some(message)
}

pub(super) fn edit_item(item: &mut Value, editor: &mut Editor) {
    if is_call(item) {
        for key in ARGUMENT_KEYS {
            if key == "arguments" && item[key].is_string() {
                editor.text_at(item, key, Channel::Arguments);
            } else {
                editor.json_at(item, key);
            }
        }
    } else if item["type"] == "message" || item["type"] == "reasoning" {
        for key in ["content", "summary"] {
            let parts = item.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
            parts.for_each(|part| edit_part(part, editor));
        }
    }
}

pub(super) fn edit_part(part: &mut Value, editor: &mut Editor) {
    let channel = if part["type"] == "output_text" { Channel::Answer } else { Channel::Aside };
    editor.text_at(part, "text", channel);
    editor.text_at(part, "refusal", channel);
}

impl Verdicts {
    /// Whether an item, with its originals back, may go on to the client.
    pub(super) fn permits(&mut self, item: &Value, editor: &mut Editor) -> bool {
        if !is_call(item) {
            return true;
        }
        let kind = item["type"].as_str().unwrap_or_default().trim_end_matches("_call");
        let tool = item["name"].as_str().unwrap_or(kind);
        let given: Vec<&Value> =
            ARGUMENT_KEYS.iter().map(|key| &item[key]).filter(|one| !one.is_null()).collect();
        let call = || match given[..] {
            [Value::String(arguments)] => Call::new(tool, arguments),
            _ => Call::with_json(tool, json!(given)),
        };
        let identity = json!([item["call_id"], tool, given]).to_string();
        *self.0.entry(identity).or_insert_with(|| editor.permits(&call()))
    }
}
