//! Puts the originals of pseudonyms back into a reply, whole or as it streams.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use serde_json::{Value, json};
use vetmem_guard::Pseudonyms;

/// A token's brackets, and what a model makes of them: nothing, HTML's escapes, or JSON's.
const BRACKETS: [(&str, &str); 4] =
    [("<", ">"), ("", ""), ("&lt;", "&gt;"), (r"\u003c", r"\u003e")];

/// In a stream's delta, these come whole and are no text of the model's.
const WHOLE_KEYS: [&str; 6] = ["role", "id", "type", "name", "format", "data"];

/// What the tokens of one request stand for.
#[derive(Clone, Default)]
pub struct Originals {
    by_spelling: Arc<BTreeMap<String, String>>,
    /// Whether the reply's content is JSON, as a tool's arguments always are.
    is_content_json: bool,
}

impl Originals {
    pub(super) fn new(pseudonyms: &Pseudonyms, is_content_json: bool) -> Self {
        let mut by_spelling = BTreeMap::new();
        for (token, original) in pseudonyms.iter() {
            let bare = token.trim_matches(['<', '>']);
            by_spelling.extend(
                BRACKETS.map(|(open, close)| (format!("{open}{bare}{close}"), original.to_owned())),
            );
        }
        Self { by_spelling: Arc::new(by_spelling), is_content_json }
    }

    /// Whether there is nothing to restore.
    pub fn is_empty(&self) -> bool {
        self.by_spelling.is_empty()
    }

    /// Roughly the memory that they take.
    pub fn bytes(&self) -> usize {
        self.by_spelling
            .iter()
            .map(|(spelling, original)| spelling.len() + original.len() + 100)
            .sum()
    }

    /// In every string of a completion.
    pub fn restore(&self, completion: &mut Value) {
        self.restore_under("", completion);
    }

    fn restore_under(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.restore_text(text, self.is_json(key), true).0,
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore_under(key, item)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.restore_under(key, field))
            }
            _ => {}
        }
    }

    fn is_json(&self, key: &str) -> bool {
        key == "arguments" || (key == "content" && self.is_content_json)
    }

    /// The restored text, and the end of `text` that may be the start of a token. Unless
    /// `is_whole`, that end is left out of the first.
    pub fn restore_text<'a>(
        &self,
        mut text: &'a str,
        as_json: bool,
        is_whole: bool,
    ) -> (String, &'a str) {
        let mut restored = String::with_capacity(text.len());
        let may_open = |sign: char| sign.is_ascii_uppercase() || "<&\\".contains(sign);
        while let Some(start) = text.find(may_open) {
            let (before, rest) = text.split_at(start);
            restored += before;
            // No spelling starts with another, so if `rest` starts with one it sorts right after it.
            let below = self
                .by_spelling
                .range::<str, _>((Bound::Unbounded, Bound::Included(rest)))
                .next_back();
            let above =
                self.by_spelling.range::<str, _>((Bound::Excluded(rest), Bound::Unbounded)).next();
            if let Some((spelling, original)) =
                below.filter(|(spelling, _)| rest.starts_with(*spelling))
            {
                let quoted = as_json.then(|| json!(original).to_string());
                restored += quoted
                    .as_ref()
                    .and_then(|quoted| quoted.get(1..quoted.len() - 1))
                    .unwrap_or(original);
                text = rest.split_at(spelling.len()).1;
            } else if !is_whole && above.is_some_and(|(spelling, _)| spelling.starts_with(rest)) {
                return (restored, rest);
            } else {
                let first;
                (first, text) = rest.split_at(1);
                restored += first;
            }
        }
        (restored + text, "")
    }
}

/// One step down from a choice's delta to a text in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    /// The entry of a list that has this `index`.
    Index(u64),
}

/// Restores the chunks of one stream, and holds back what may be the start of a token.
pub struct StreamRestorer {
    originals: Originals,
    /// By choice, and by the way to the text within its delta.
    held: BTreeMap<u64, BTreeMap<Vec<Step>, String>>,
}

impl StreamRestorer {
    /// With nothing held.
    pub fn new(originals: Originals) -> Self {
        Self { originals, held: BTreeMap::new() }
    }

    /// A choice that finishes in this chunk gets all that was held of it.
    pub fn restore(&mut self, chunk: &mut Value) {
        for choice in chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
            let index = choice["index"].as_u64().unwrap_or_default();
            let is_last = choice["finish_reason"].is_string();
            let Some(choice) = choice.as_object_mut() else { continue };
            let held = self.held.entry(index).or_default();
            if let Some(delta) = choice.get_mut("delta") {
                restore_delta(&self.originals, held, &mut Vec::new(), delta);
            }
            if is_last && !held.is_empty() {
                release(
                    &self.originals,
                    std::mem::take(held),
                    choice.entry("delta").or_insert(Value::Null),
                );
            }
        }
    }

    /// The choices of one more chunk, if the stream has ended with something held.
    pub fn finish(&mut self) -> Option<Value> {
        let unfinished =
            std::mem::take(&mut self.held).into_iter().filter(|(_, held)| !held.is_empty());
        let choice = |(index, held)| {
            let mut delta = Value::Null;
            release(&self.originals, held, &mut delta);
            json!({ "index": index, "delta": delta, "finish_reason": null })
        };
        Some(unfinished.map(choice).collect::<Vec<_>>())
            .filter(|choices| !choices.is_empty())
            .map(Value::from)
    }
}

fn key_of(path: &[Step]) -> &str {
    match path.last() {
        Some(Step::Key(key)) => key,
        _ => "",
    }
}

fn restore_delta(
    originals: &Originals,
    held: &mut BTreeMap<Vec<Step>, String>,
    path: &mut Vec<Step>,
    value: &mut Value,
) {
    let mut descend = |path: &mut Vec<Step>, step, inner: &mut Value| {
        path.push(step);
        restore_delta(originals, held, path, inner);
        path.pop();
    };
    match value {
        Value::Object(fields) => {
            let texts = fields.iter_mut().filter(|(key, _)| !WHOLE_KEYS.contains(&key.as_str()));
            texts.for_each(|(key, field)| descend(path, Step::Key(key.clone()), field));
        }
        Value::Array(entries) => {
            for entry in entries {
                match entry["index"].as_u64() {
                    Some(index) => descend(path, Step::Index(index), entry),
                    // With no index, no later chunk can go on with it.
                    None => originals.restore(entry),
                }
            }
        }
        Value::String(piece) => {
            let text = held.remove(path).unwrap_or_default() + piece;
            let (restored, rest) =
                originals.restore_text(&text, originals.is_json(key_of(path)), false);
            if !rest.is_empty() {
                held.insert(path.clone(), rest.into());
            }
            *piece = restored;
        }
        _ => {}
    }
}

/// Adds each held text to `delta`, at its place.
fn release(originals: &Originals, held: BTreeMap<Vec<Step>, String>, delta: &mut Value) {
    for (path, rest) in held {
        // A token whose closing bracket never came is still one.
        let (rest, _) = originals.restore_text(&rest, originals.is_json(key_of(&path)), true);
        if let Some(place) = path.iter().try_fold(&mut *delta, step_into) {
            *place = format!("{}{rest}", place.as_str().unwrap_or_default()).into();
        }
    }
}

fn step_into<'a>(value: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    if value.is_null() {
        *value = if matches!(step, Step::Key(_)) { json!({}) } else { json!([]) };
    }
    match step {
        Step::Key(key) => Some(value.as_object_mut()?.entry(key).or_insert(Value::Null)),
        Step::Index(index) => {
            let entries = value.as_array_mut()?;
            if entries.iter().all(|entry| entry["index"] != *index) {
                entries.push(json!({ "index": index }));
            }
            entries.iter_mut().find(|entry| entry["index"] == *index)
        }
    }
}
