//! Edits a whole message. Thinking is signed, and a server's tool has run already, so both stay.

use serde_json::{Value, json};
use vetmem_guard::steering::Call;

use crate::gateway::editor::{Channel, Editor};

/// Whether it is a call that the client is to run.
pub(super) fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}

pub(super) fn edit(message: &mut Value, editor: &mut Editor) {
    editor.id(message.get_mut("id"));
    let Some(blocks) = message.get_mut("content").and_then(Value::as_array_mut) else { return };
    let calls = blocks.iter().filter(|block| is_call(block)).count();
    blocks.retain_mut(|block| edit_block(block, editor));
    let has_lost_every_call = calls > 0 && !blocks.iter().any(is_call);
    let has_text = blocks.iter().any(|block| block["type"] == "text");
    blocks.extend(explanation(editor, has_text));
    edit_ending(message, has_lost_every_call, editor);
}

/// Says whether the block goes on to the client.
pub(super) fn edit_block(block: &mut Value, editor: &mut Editor) -> bool {
    if is_call(block) {
        block["input"] = editor.json(&block["input"]);
        let tool = block["name"].as_str().unwrap_or_default();
        return editor.permits(&match &block["input"] {
            Value::String(broken) => Call::new(tool, broken),
            input => Call::with_json(tool, input.clone()),
        });
    }
    if block["type"] == "text" {
        editor.text_at(block, "text", Channel::Answer);
        editor.json_at(block, "citations");
    }
    true
}

/// A block that tells of what was held. Clients join a reply's texts with nothing between them.
pub(super) fn explanation(editor: &mut Editor, has_text: bool) -> Option<Value> {
    let gap = if has_text { "\n\n" } else { "" };
    editor.explanation().map(|text| json!({ "type": "text", "text": format!("{gap}{text}") }))
}

/// Edits what has the `stop_reason`.
pub(super) fn edit_ending(ending: &mut Value, has_lost_every_call: bool, editor: &Editor) {
    editor.json_at(ending, "stop_sequence");
    editor.json_at(ending, "stop_details");
    if has_lost_every_call && ending["stop_reason"] == "tool_use" {
        ending["stop_reason"] = "end_turn".into();
    }
}
