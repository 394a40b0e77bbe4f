//! Edits the texts of one choice, as they come in the deltas of a stream.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reply::{SIGNED_KEYS, channel_of, edit_texts};
use crate::gateway::editor::{Channel, Editor, Flow};

/// In a delta, these come whole and are no text of the model's.
const WHOLE_KEYS: [&str; 6] = ["role", "id", "type", "name", "format", "data"];

/// One step down from a choice's delta to a text in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    /// The entry of a list that has this `index`.
    Index(u64),
}

/// What is held back of each text, by the way to it within a delta.
#[derive(Default)]
pub(super) struct Flows(BTreeMap<Vec<Step>, Flow>);

impl Flows {
    pub(super) fn edit(&mut self, delta: &mut Value, editor: &mut Editor) {
        self.edit_at(&mut Vec::new(), delta, editor);
    }

    fn edit_at(&mut self, path: &mut Vec<Step>, value: &mut Value, editor: &mut Editor) {
        match value {
            Value::Object(fields) => {
                let is_text = |key: &str| !WHOLE_KEYS.contains(&key) && !SIGNED_KEYS.contains(&key);
                for (key, field) in fields.iter_mut().filter(|(key, _)| is_text(key)) {
                    self.edit_below(path, Step::Key(key.clone()), field, editor);
                }
            }
            Value::Array(entries) => {
                for entry in entries {
                    match entry["index"].as_u64() {
                        Some(index) => self.edit_below(path, Step::Index(index), entry, editor),
                        // With no index, no later chunk can go on with it.
                        None => edit_texts("", entry, editor),
                    }
                }
            }
            Value::String(piece) => {
                *piece =
                    editor.piece(self.0.entry(path.clone()).or_default(), piece, channel_at(path))
            }
            _ => {}
        }
    }

    fn edit_below(
        &mut self,
        path: &mut Vec<Step>,
        step: Step,
        value: &mut Value,
        editor: &mut Editor,
    ) {
        path.push(step);
        self.edit_at(path, value, editor);
        path.pop();
    }

    /// Adds what was held back of each text to `delta`, at its place.
    pub(super) fn release(&mut self, delta: &mut Value, editor: &mut Editor) {
        for (path, flow) in std::mem::take(&mut self.0) {
            let rest = editor.last_piece(flow, "", channel_at(&path));
            if !rest.is_empty()
                && let Some(place) = path.iter().try_fold(&mut *delta, step_into)
            {
                *place = format!("{}{rest}", place.as_str().unwrap_or_default()).into();
            }
        }
    }
}

fn channel_at(path: &[Step]) -> Channel {
    match path.last() {
        Some(Step::Key(key)) => channel_of(key),
        _ => Channel::Aside,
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
