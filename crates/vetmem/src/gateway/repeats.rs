//! A value that was found beside its label may stand elsewhere without one, as in an earlier reply
//! into which it was restored, or in a field that a client has added to that.
//!
//! A signed block may cover all that came before it, which must then stay as it was sent. So a value
//! is never hidden in front of the signed block that it was first found behind.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use vetmem_guard::Pseudonyms;

use super::conversation::{Conversation, Part, Speaker};
use super::originals::RESERVED;
use crate::runtime::json_source;
use crate::{Error, Result};

/// A shorter value would be found in too many other places. One that is not restored must be longer.
const MIN_PSEUDONYMIZED_BYTES: usize = 3;
const MIN_REDACTED_BYTES: usize = 6;

pub(super) const REDACTED: &str = "[REDACTED]";

struct Hider {
    finder: AhoCorasick,
    replacements: Vec<Replacement>,
    /// The number of the part that it is at.
    part: usize,
    speaker: Speaker,
}

struct Replacement {
    text: String,
    /// Whether the value is an everyday word as well, as the password `postgres` is.
    is_a_word: bool,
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
    let seals = &conversation.seals;
    let mut spellings = Vec::new();
    let mut replacements = Vec::new();
    for (value, text) in sought {
        let found_in = removed.get(value).copied().unwrap_or_default();
        let before = &seals[..seals.partition_point(|&seal| seal <= found_in)];
        let from_part = before.last().copied().unwrap_or_default();
        let is_a_word = value.bytes().all(|byte| byte.is_ascii_lowercase());
        let mut add = |spelling: String, text: String| {
            spellings.push(spelling);
            replacements.push(Replacement { text, from_part, is_a_word });
        };
        add(value.into(), text.into());
        // These are the other forms in which a reply may have had it restored.
        let in_url = |text| utf8_percent_encode(text, RESERVED).to_string();
        for (spelling, text) in
            [(in_url(value), in_url(text)), (json_source::escaped(value), text.into())]
        {
            if spelling != value {
                add(spelling, text);
            }
        }
    }
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings);
    let mut hider = Hider {
        finder: finder.map_err(Error::store)?,
        replacements,
        part: 0,
        speaker: Speaker::Nobody,
    };
    for part in &mut conversation.parts {
        hider.speaker = part.speaker;
        hider.in_part(part);
        hider.part += 1;
    }
    Ok(())
}

impl Hider {
    fn in_text(&self, text: &str) -> String {
        let is_operator_s = matches!(self.speaker, Speaker::Operator | Speaker::Definition);
        let mut hidden = String::with_capacity(text.len());
        self.finder.replace_all_with(text, &mut hidden, |found, value, hidden| {
            let (before, after) =
                (&text.as_bytes()[..found.start()], &text.as_bytes()[found.end()..]);
            let is_part = ends_in_a_word(before) || after.first().is_some_and(is_of_a_word);
            let Replacement { text, from_part, is_a_word } = &self.replacements[found.pattern()];
            let stays = is_part || self.part < *from_part || (*is_a_word && is_operator_s);
            hidden.push_str(if stays { value } else { text });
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
                .map(|hidden| json_source::rewritten(&text, &given, &hidden)),
            None => Some(self.in_text(&text)).filter(|hidden| *hidden != text),
        };
        hidden.into_iter().for_each(|hidden| part.content.rewrite(hidden));
    }
}

fn is_of_a_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The last letter of an escape, or of a terminal's colour code, is no part of a word.
fn ends_in_a_word(text: &[u8]) -> bool {
    match text {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'(', b'B'] => false,
        [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => false,
        [start @ .., b'm' | b'K'] => {
            start.iter().rev().find(|byte| !byte.is_ascii_digit() && **byte != b';') != Some(&b'[')
        }
        _ => text.last().is_some_and(is_of_a_word),
    }
}
