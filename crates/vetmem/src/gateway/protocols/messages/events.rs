//! A stream's events as one message, and a message as events.

use serde_json::{Value, json};

/// Each kind of delta that adds to a text, and that text's key.
const TEXT_DELTAS: [(&str, &str); 3] =
    [("text_delta", "text"), ("thinking_delta", "thinking"), ("signature_delta", "signature")];

/// One block, while its deltas come.
pub(super) struct Block {
    whole: Value,
    input: String,
}

impl Block {
    pub(super) fn new(start: &Value) -> Self {
        Self { whole: start.clone(), input: String::new() }
    }

    /// Says whether it knows the delta's kind.
    pub(super) fn add(&mut self, delta: &Value) -> bool {
        let Some(whole) = self.whole.as_object_mut() else { return false };
        match delta["type"].as_str().unwrap_or_default() {
            "input_json_delta" => self.input += delta["partial_json"].as_str().unwrap_or_default(),
            "citations_delta" => match whole.entry("citations").or_insert(Value::Null) {
                Value::Array(citations) => citations.push(delta["citation"].clone()),
                none => *none = json!([delta["citation"]]),
            },
            kind if let Some((_, key)) = TEXT_DELTAS.iter().find(|(known, _)| *known == kind) => {
                match whole.entry(*key).or_insert(Value::Null) {
                    Value::String(text) => *text += delta[key].as_str().unwrap_or_default(),
                    none => *none = delta[key].clone(),
                }
            }
            _ => return false,
        }
        true
    }

    /// An input that is no JSON stays text.
    pub(super) fn finish(mut self) -> Value {
        if !self.input.is_empty() {
            self.whole["input"] =
                serde_json::from_str(&self.input).unwrap_or_else(|_| self.input.into());
        }
        self.whole
    }
}

/// Puts a stream's events together.
#[derive(Default)]
pub(super) struct Assembler {
    message: serde_json::Map<String, Value>,
    blocks: Vec<Block>,
}

impl Assembler {
    /// Says whether the message is still whole.
    pub(super) fn add(&mut self, event: &Value) -> bool {
        let fields_of = |key| event[key].as_object().cloned().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.message = fields_of("message"),
            "content_block_start" => self.blocks.push(Block::new(&event["content_block"])),
            "content_block_delta" => {
                let block =
                    event["index"].as_u64().and_then(|index| self.blocks.get_mut(index as usize));
                return block.is_some_and(|block| block.add(&event["delta"]));
            }
            "message_delta" => {
                self.message.extend(fields_of("delta"));
                if let Some(Value::Object(usage)) = self.message.get_mut("usage") {
                    usage.extend(
                        fields_of("usage").into_iter().filter(|(_, count)| !count.is_null()),
                    );
                }
            }
            "error" => return false,
            _ => {}
        }
        true
    }

    pub(super) fn finish(mut self) -> Value {
        self.message.insert("content".into(), self.blocks.into_iter().map(Block::finish).collect());
        self.message.into()
    }
}

pub(super) fn delta(index: u64, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

/// The events that would have streamed a whole block.
pub(super) fn of_block(block: &Value, index: u64) -> Vec<Value> {
    let mut start = block.clone();
    let mut deltas = Vec::new();
    for (kind, key) in TEXT_DELTAS {
        if let Some(Value::String(text)) = start.get_mut(key) {
            deltas.push(json!({ "type": kind, key: std::mem::take(text) }));
        }
    }
    if let Some(input) = start.get_mut("input") {
        let whole = std::mem::replace(input, json!({}));
        let text = whole.as_str().map_or_else(|| whole.to_string(), String::from);
        deltas.push(json!({ "type": "input_json_delta", "partial_json": text }));
    }
    let mut events =
        vec![json!({ "type": "content_block_start", "index": index, "content_block": start })];
    events.extend(deltas.into_iter().map(|one| delta(index, one)));
    events.push(json!({ "type": "content_block_stop", "index": index }));
    events
}

/// The events that would have streamed a whole message.
pub(super) fn of_message(message: &Value) -> Vec<Value> {
    let mut start = message.as_object().cloned().unwrap_or_default();
    let blocks = start.insert("content".into(), json!([])).unwrap_or_default();
    let mut ending = json!({});
    for key in ["stop_reason", "stop_sequence"] {
        ending[key] = start.insert(key.into(), Value::Null).unwrap_or_default();
    }
    let mut events = vec![json!({ "type": "message_start", "message": start })];
    for (block, index) in blocks.as_array().into_iter().flatten().zip(0..) {
        events.extend(of_block(block, index));
    }
    events.push(json!({ "type": "message_delta", "delta": ending, "usage": message["usage"] }));
    events.push(json!({ "type": "message_stop" }));
    events
}
