//! Which requests are the same to the cache.

use std::collections::HashMap;

use serde_json::{Map, Value};

/// These say how a request is sent, billed or filed, and not what it asks.
const LABELS: [&str; 7] = [
    "stream",
    "stream_options",
    "store",
    "metadata",
    "prompt_cache_key",
    "prompt_cache_retention",
    "service_tier",
];

/// What is under these is somebody's own JSON, in which a null or an id means something.
const DATA_KEYS: [&str; 5] =
    ["parameters", "input_schema", "output_schema", "schema", "input_examples"];

const CALL_ID_KEYS: [&str; 3] = ["tool_call_id", "call_id", "tool_use_id"];

/// The `id` of one of these only ties it to others in its request.
const TYPES_WITH_OWN_ID: [&str; 6] =
    ["function", "custom", "function_call", "custom_tool_call", "tool_use", "message"];

/// Tools of these types run in the client. Any other runs at the provider.
const CLIENT_TOOLS: [&str; 8] = [
    "function",
    "custom",
    "local_shell",
    "apply_patch",
    "computer",
    "bash_",
    "text_editor_",
    "memory_",
];

/// Whether the provider does more for a request than answer it, or answers from what it keeps.
pub(super) fn has_effects(request: &Value) -> bool {
    let runs_in_client = |tool: &Value| {
        tool["type"]
            .as_str()
            .is_none_or(|kind| CLIENT_TOOLS.iter().any(|own| kind.starts_with(own)))
    };
    let items = request["input"].as_array().into_iter().flatten();
    let tools = items.chain([request]).filter_map(|holder| holder["tools"].as_array());
    let uses = |field| !request[field].is_null();
    request["store"] == true
        || ["web_search_options", "mcp_servers", "container", "prompt"].into_iter().any(uses)
        || !tools.flatten().all(runs_in_client)
}

/// Brings a request to the form that all with its answer share, and gives the labels that it had.
pub(super) fn normalise(request: &mut Value) -> Value {
    let take = |label: &str| Some((label.to_owned(), request.as_object_mut()?.remove(label)?));
    let labels: Map<String, Value> = LABELS.into_iter().filter_map(take).collect();
    in_protocol(request, &mut HashMap::new());
    labels.into()
}

/// `calls` numbers the ids in the order in which they first stand.
fn in_protocol(value: &mut Value, calls: &mut HashMap<String, usize>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| in_protocol(item, calls)),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.sort_keys();
            let kind = fields.get("type").and_then(Value::as_str).unwrap_or_default();
            let has_own_id = TYPES_WITH_OWN_ID.contains(&kind) || fields.contains_key("function");
            for (key, field) in fields {
                let key = key.as_str();
                let is_id = CALL_ID_KEYS.contains(&key) || (key == "id" && has_own_id);
                let is_data = DATA_KEYS.contains(&key)
                    || (["input", "arguments", "content"].contains(&key) && field.is_object());
                match field {
                    Value::String(id) if is_id => {
                        let next = calls.len();
                        *field = (*calls.entry(std::mem::take(id)).or_insert(next)).into();
                    }
                    _ if is_data => in_data(field),
                    _ => in_protocol(field, calls),
                }
            }
        }
        _ => in_data(value),
    }
}

fn in_data(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(in_data),
        Value::Object(fields) => fields.values_mut().for_each(in_data),
        Value::Number(number) => {
            let written = number.to_string();
            if written.contains('.') && !written.contains(['e', 'E']) {
                *number = written
                    .trim_end_matches('0')
                    .trim_end_matches('.')
                    .parse()
                    .unwrap_or(number.clone());
            }
        }
        _ => {}
    }
}
