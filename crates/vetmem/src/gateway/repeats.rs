//! A value that was found beside its label may stand elsewhere without one, as in an earlier reply
//! into which it was restored, or in a field that a client has added to that.
//!
//! A signed block may cover all that came before it, which must then stay as it was sent. So a value
//! is never hidden in front of the signed block that it was first found behind.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;
use vetmem_guard::Pseudonyms;

use super::conversation::{Conversation, Part, Speaker};
use crate::{Error, Result};

/// A shorter value would be found in too many other places. One that is not restored must be longer.
const MIN_PSEUDONYMIZED_BYTES: usize = 3;
const MIN_REDACTED_BYTES: usize = 6;

pub(super) const REDACTED: &str = "[REDACTED]";

struct Hider<'a> {
    finder: AhoCorasick,
    replacements: Vec<Replacement<'a>>,
    /// The number of the part that it is at.
    part: usize,
}

struct Replacement<'a> {
    text: &'a str,
    /// The number of the first part that it is for.
    from_part: usize,
}

pub(super) fn hide(
    conversation: &mut Conversation,
    pseudonyms: &Pseudonyms,
    removed: &BTreeMap<String, usize>,
) -> Result<()> {
    let redacted = removed.keys().filter(|value| value.len() >= MIN_REDACTED_BYTES);
    let mut sought: BTreeMap<&str, &str> =
        redacted.map(|value| (value.as_str(), REDACTED)).collect();
    let pseudonymized =
        pseudonyms.iter().filter(|(_, value)| value.len() >= MIN_PSEUDONYMIZED_BYTES);
    sought.extend(pseudonymized.map(|(token, value)| (value, token)));
    if sought.is_empty() {
        return Ok(());
    }
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(sought.keys());
    let seals = &conversation.seals;
    let replacement = |(value, text)| {
        let found_in = removed.get(value).copied().unwrap_or_default();
        let before = &seals[..seals.partition_point(|&seal| seal <= found_in)];
        Replacement { text, from_part: before.last().copied().unwrap_or_default() }
    };
    let replacements = sought.into_iter().map(replacement).collect();
    let mut hider = Hider { finder: finder.map_err(Error::store)?, replacements, part: 0 };
    for part in &mut conversation.parts {
        hider.in_part(part);
        hider.part += 1;
    }
    Ok(())
}

impl Hider<'_> {
    fn in_text(&self, text: &str) -> String {
        let is_in_word = |at: Option<usize>| {
            at.and_then(|at| text.as_bytes().get(at))
                .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        };
        let mut hidden = String::with_capacity(text.len());
        self.finder.replace_all_with(text, &mut hidden, |found, value, hidden| {
            let is_part = is_in_word(found.start().checked_sub(1)) || is_in_word(Some(found.end()));
            let Replacement { text, from_part } = self.replacements[found.pattern()];
            hidden.push_str(if is_part || self.part < from_part { value } else { text });
            true
        });
        hidden
    }

    /// A number that is hidden becomes a string.
    fn in_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.in_text(text).into(),
            Value::Number(number) if self.finder.is_match(&number.to_string()) => {
                let hidden = self.in_text(&number.to_string());
                if hidden == number.to_string() { value.clone() } else { hidden.into() }
            }
            Value::Array(items) => items.iter().map(|item| self.in_json(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (self.in_text(key), self.in_json(field))).collect()
            }
            _ => value.clone(),
        }
    }

    /// A text that is JSON stays JSON.
    fn in_part(&self, part: &mut Part) {
        let text = part.content.text();
        if !text.contains('\\') && !self.finder.is_match(&*text) {
            return;
        }
        let may_be_json = (part.content.is_json() || part.speaker == Speaker::Tool)
            && text.trim_start().starts_with(['{', '[']);
        let hidden = match may_be_json.then(|| serde_json::from_str::<Value>(&text).ok()).flatten()
        {
            Some(given) => Some(self.in_json(&given))
                .filter(|hidden| *hidden != given)
                .map(|hidden| hidden.to_string()),
            None => Some(self.in_text(&text)).filter(|hidden| *hidden != text),
        };
        hidden.into_iter().for_each(|hidden| part.content.rewrite(hidden));
    }
}
