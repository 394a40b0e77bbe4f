//! Ids and times for what the gateway makes, or serves again.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

/// OpenAI takes a call's id back only if it has at most 40 characters.
pub(super) fn id(prefix: &str) -> String {
    format!("{prefix}{:024x}", fastrand::u128(..1 << 96))
}

/// Gives `object` a new id under `key`, of the same kind. With its old one, a repeated message would
/// replace the first in a graph's history, and a repeated call would seem answered.
pub(super) fn renew_id(object: &mut Value, key: &str) {
    if let Some(Value::String(old)) = object.get_mut(key) {
        let prefix =
            old.split_inclusive(['_', '-']).next().filter(|start| start.len() < old.len().min(10));
        *old = match prefix {
            Some(prefix) => id(prefix),
            // Some servers take back only ids of their own length.
            None => std::iter::repeat_with(fastrand::alphanumeric).take(old.len().max(9)).collect(),
        };
    }
}

pub(super) fn renew_time(object: &mut Value, key: &str) {
    if let Some(time) = object.get_mut(key) {
        *time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().into();
    }
}
