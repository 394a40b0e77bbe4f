//! What the keys and types inside a message mean, in any protocol.

use serde_json::Value;

/// What is under these is signed or encrypted, or is a credential that is meant for the provider.
const SEALED_KEYS: [&str; 12] = [
    "signature",
    "thought_signature",
    "fingerprint",
    "authorization",
    "authorization_token",
    "headers",
    "domain_secrets",
    "api_key",
    "encrypted_content",
    "encrypted_index",
    "encrypted_stdout",
    "resumption_token",
];

/// Parts of these types must go back to the provider as they came.
pub(super) const SEALED_TYPES: [&str; 5] =
    ["thinking", "redacted_thinking", "compaction", "reasoning.encrypted", "image_generation_call"];

/// Under these, a single word names something to the provider, and is not the user's text.
const NAMING_KEYS: [&str; 9] =
    ["type", "role", "id", "name", "model", "status", "media_type", "mimeType", "server_label"];

pub(super) const TEXT_KEYS: [&str; 8] = [
    "content",
    "text",
    "refusal",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "summary",
    "thinking",
];

/// In a call, these are what the model asked for.
pub(super) const ARGUMENT_KEYS: [&str; 7] =
    ["arguments", "input", "action", "actions", "operation", "code", "queries"];

/// In a model's message, these are what a tool at the provider gave it.
pub(super) const RESULT_KEYS: [&str; 6] =
    ["output", "outputs", "results", "error", "cited_text", "title"];

/// Parts of these types hold a third party's text, in whoever's message.
pub(super) const DOCUMENT_TYPES: [&str; 7] = [
    "document",
    "resource",
    "resource_link",
    "file",
    "input_file",
    "search_result",
    "program_output",
];

/// These say where something is. The model is not meant to read them.
pub(super) const ADDRESS_KEYS: [&str; 5] = ["url", "uri", "image_url", "file_url", "filename"];

pub(super) fn is_opaque(key: &str, value: &Value) -> bool {
    let is_naming = NAMING_KEYS.contains(&key) || key.ends_with("_id");
    let is_a_word =
        |text: &str| !text.contains([' ', '\n']) && (key != "name" || !text.contains('@'));
    SEALED_KEYS.contains(&key) || (is_naming && value.as_str().is_some_and(is_a_word))
}

pub(super) fn has_opaque(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_opaque),
        Value::Object(fields) => {
            let is_media =
                |field: &Value| field.as_str().is_some_and(|text| text.starts_with("data:"));
            fields.iter().any(|(key, field)| {
                is_opaque(key, field) || key == "data" || is_media(field) || has_opaque(field)
            })
        }
        _ => false,
    }
}
