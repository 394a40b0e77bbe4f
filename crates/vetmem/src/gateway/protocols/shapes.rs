//! What the keys and types inside a message mean, in any protocol.

use serde_json::Value;

/// What is under these is signed or encrypted.
const SEALED_KEYS: [&str; 7] = [
    "signature",
    "thought_signature",
    "fingerprint",
    "encrypted_content",
    "encrypted_index",
    "encrypted_stdout",
    "resumption_token",
];

/// Outside a tool's result, what is under these is a credential that is meant for the provider.
pub(super) const CREDENTIAL_KEYS: [&str; 5] =
    ["authorization", "authorization_token", "headers", "domain_secrets", "api_key"];

/// The provider fetches what is under these. With a credential in it, any change would break that.
const FETCHED_KEYS: [&str; 4] = ["url", "image_url", "file_url", "server_url"];
const CREDENTIAL_PARAMETERS: [&str; 4] = ["signature", "sig", "token", "key"];

/// Parts of these types must go back to the provider as they came, as must any that is signed.
pub(super) const SEALED_TYPES: [&str; 3] =
    ["redacted_thinking", "compaction", "reasoning.encrypted"];

/// In a tool's result, an object under any other key is the tool's own JSON.
pub(super) const CONTAINER_KEYS: [&str; 7] =
    ["content", "source", "resource", "file", "input_audio", "cache_control", "outcome"];

/// Shorter data is no picture or sound.
const MIN_MEDIA_BYTES: usize = 24;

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
    SEALED_KEYS.contains(&key)
        || CREDENTIAL_KEYS.contains(&key)
        || (is_naming && value.as_str().is_some_and(is_a_word))
        || (FETCHED_KEYS.contains(&key) && value.as_str().is_some_and(has_credential))
}

fn has_credential(url: &str) -> bool {
    let query =
        url.split_once('?').filter(|_| url.starts_with("http")).map_or("", |(_, query)| query);
    let names =
        query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0.to_ascii_lowercase()));
    names.into_iter().any(|name| CREDENTIAL_PARAMETERS.iter().any(|ending| name.ends_with(ending)))
}

/// Whether a string is a `data:` URL, or bare base64 under the key `data`.
pub(super) fn is_media(key: &str, text: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_\r\n".contains(&byte);
    let kind = text.strip_prefix("data:").and_then(|url| url.split_once(',')).map(|(kind, _)| kind);
    kind.is_some_and(|kind| !kind.contains(' '))
        || (key == "data" && text.len() >= MIN_MEDIA_BYTES && text.bytes().all(is_digit))
}

/// Whether an object has a key that no protocol would choose, and so may be personal data.
pub(super) fn has_odd_key(value: &Value) -> bool {
    let is_odd = |key: &String| {
        key.contains(['@', ' '])
            || key.starts_with(|sign: char| sign.is_ascii_digit() || sign == '+')
    };
    value.as_object().is_some_and(|fields| fields.keys().any(is_odd))
}

pub(super) fn has_opaque(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_opaque),
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            is_opaque(key, field)
                || field.as_str().is_some_and(|text| is_media(key, text))
                || has_opaque(field)
        }),
        _ => false,
    }
}
