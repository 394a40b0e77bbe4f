//! The texts that stream, and a whole response as events.

use serde_json::{Value, json};

use crate::gateway::editor::Channel;

/// A text that comes in `.delta` events, and then whole in a `.done` event.
pub(super) struct TextKind {
    /// The events' type, without its ending.
    pub(super) stem: &'static str,
    /// The type of the part or item that has the text, and the text's key.
    holder: &'static str,
    pub(super) key: &'static str,
    pub(super) channel: Channel,
}

const TEXT_KINDS: [TextKind; 6] = [
    TextKind::new("response.output_text", "output_text", "text", Channel::Answer),
    TextKind::new("response.refusal", "refusal", "refusal", Channel::Aside),
    TextKind::new("response.reasoning_text", "reasoning_text", "text", Channel::Aside),
    TextKind::new("response.reasoning_summary_text", "summary_text", "text", Channel::Aside),
    TextKind::new(
        "response.function_call_arguments",
        "function_call",
        "arguments",
        Channel::Arguments,
    ),
    TextKind::new("response.custom_tool_call_input", "custom_tool_call", "input", Channel::Aside),
];

/// An item's lists of parts: the key of each, of an event's number for a part, and the events' stem.
const PART_LISTS: [(&str, &str, &str); 2] = [
    ("summary", "summary_index", "response.reasoning_summary_part"),
    ("content", "content_index", "response.content_part"),
];

impl TextKind {
    const fn new(
        stem: &'static str,
        holder: &'static str,
        key: &'static str,
        channel: Channel,
    ) -> Self {
        Self { stem, holder, key, channel }
    }

    pub(super) fn with_stem(stem: &str) -> Option<&'static Self> {
        TEXT_KINDS.iter().find(|kind| kind.stem == stem)
    }
}

fn event(kind: String, place: &Value, key: &str, value: &Value) -> Value {
    let mut event = json!({ "type": kind });
    place.as_object().into_iter().flatten().for_each(|(key, field)| event[key] = field.clone());
    event[key] = value.clone();
    event
}

/// Takes the text out of a part or an item, and gives the events that put it back.
fn take_text(holder: &mut Value, place: &Value) -> Vec<Value> {
    let Some(TextKind { stem, key, .. }) =
        TEXT_KINDS.iter().find(|kind| holder["type"] == kind.holder)
    else {
        return Vec::new();
    };
    let text = std::mem::replace(&mut holder[key], "".into());
    let mut place = place.clone();
    if holder["type"] == "output_text" {
        place["logprobs"] = json!([]);
    }
    let mut done = event(format!("{stem}.done"), &place, key, &text);
    if let Some(name) = holder.get("name") {
        done["name"] = name.clone();
    }
    vec![event(format!("{stem}.delta"), &place, "delta", &text), done]
}

/// The events that would have streamed a whole item. They are yet to be numbered.
pub(super) fn of_item(item: &Value, index: u64) -> Vec<Value> {
    let place = json!({ "item_id": item["id"], "output_index": index });
    let mut start = item.clone();
    let mut inner = take_text(&mut start, &place);
    for (key, number_key, stem) in PART_LISTS {
        let parts = start.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take);
        for (number, whole) in parts.into_iter().flatten().enumerate() {
            let (mut place, mut part) = (place.clone(), whole.clone());
            place[number_key] = number.into();
            let text = take_text(&mut part, &place);
            inner.push(event(format!("{stem}.added"), &place, "part", &part));
            inner.extend(text);
            inner.push(event(format!("{stem}.done"), &place, "part", &whole));
        }
    }
    if let Some(status) = start.get_mut("status") {
        *status = "in_progress".into();
    }
    let mut events =
        vec![json!({ "type": "response.output_item.added", "output_index": index, "item": start })];
    events.extend(inner);
    events
        .push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    events
}

/// The events that would have streamed a whole response. They are yet to be numbered.
pub(super) fn of_response(response: &Value) -> Vec<Value> {
    let mut start = response.as_object().cloned().unwrap_or_default();
    let items = start.insert("output".into(), json!([])).unwrap_or_default();
    start.extend([("status".into(), "in_progress".into()), ("usage".into(), Value::Null)]);
    let mut events: Vec<Value> = ["response.created", "response.in_progress"]
        .map(|kind| json!({ "type": kind, "response": start }))
        .into();
    for (item, index) in items.as_array().into_iter().flatten().zip(0..) {
        events.extend(of_item(item, index));
    }
    let ending = if response["status"] == "incomplete" {
        "response.incomplete"
    } else {
        "response.completed"
    };
    events.push(json!({ "type": ending, "response": response }));
    events
}
