//! Follows a stream of chunks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::chunks::{Assembler, has_ended, merge, tool_calls};
use super::deltas::Flows;
use super::reply::{edit_texts, hold_calls};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::{Event, Keeping, MAX_KEPT_BYTES, Passed, ReplyStream};

pub(super) const DONE: &str = "[DONE]";

pub(super) struct Stream {
    assembler: Option<Assembler>,
    kept_bytes: usize,
    choices: BTreeMap<u64, Choice>,
    /// Whether the upstream has sent an error of its own.
    has_failed: bool,
    /// The last chunk's id, model and so on, for one that is made here.
    envelope: Value,
}

#[derive(Default)]
struct Choice {
    flows: Flows,
    /// Its calls so far, as a message, while they wait to be whole.
    waiting: Value,
    has_text: bool,
    has_ended: bool,
}

impl Choice {
    fn edit(&mut self, choice: &mut Value, editor: &mut Editor) {
        let is_last = has_ended(choice);
        let Some(fields) = choice.as_object_mut() else { return };
        let delta = fields.entry("delta").or_insert_with(|| json!({}));
        for key in ["tool_calls", "function_call"].into_iter().filter(|_| editor.traces_calls()) {
            if let Some(piece) = delta.as_object_mut().and_then(|delta| delta.shift_remove(key)) {
                merge(&mut self.waiting, "", &json!({ key: piece }));
            }
        }
        self.has_text |= delta["content"].as_str().is_some_and(|text| !text.is_empty());
        self.flows.edit(delta, editor);
        if is_last && self.finish(delta, editor) {
            choice["finish_reason"] = "stop".into();
        }
    }

    /// Adds to `delta` all that has waited. Says whether the choice has lost every call.
    fn finish(&mut self, delta: &mut Value, editor: &mut Editor) -> bool {
        self.flows.release(delta, editor);
        let mut calls = self.waiting.take();
        edit_texts("", &mut calls, editor);
        let has_lost_every_call = hold_calls(&mut calls, editor);
        for (call, index) in tool_calls(&mut calls).zip(0_u64..) {
            call.insert("index".into(), index.into());
        }
        merge(delta, "", &calls);
        if let Some(explanation) = editor.explanation() {
            let gap = if self.has_text { "\n\n" } else { "" };
            merge(delta, "", &json!({ "content": format!("{gap}{explanation}") }));
        }
        has_lost_every_call
    }
}

impl Stream {
    pub(super) fn new(keeping: Keeping) -> Self {
        Self {
            assembler: (keeping == Keeping::WholeReply).then(Assembler::default),
            kept_bytes: 0,
            choices: BTreeMap::new(),
            has_failed: false,
            envelope: Value::Null,
        }
    }

    fn edit(&mut self, mut event: Event, editor: &mut Editor) -> Event {
        let Some(data) = event.data.as_mut().filter(|data| !data.is_empty()) else { return event };
        let Ok(mut chunk) = serde_json::from_str::<Value>(data) else {
            self.assembler = None;
            return event;
        };
        self.has_failed |= !chunk["error"].is_null();
        self.kept_bytes += data.len();
        self.assembler.take_if(|_| self.kept_bytes > MAX_KEPT_BYTES);
        self.assembler.iter_mut().for_each(|assembler| assembler.add(&chunk));
        for choice in chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
            let followed =
                self.choices.entry(choice["index"].as_u64().unwrap_or_default()).or_default();
            followed.has_ended |= has_ended(choice);
            if !editor.is_idle() {
                followed.edit(choice, editor);
            }
        }
        if !editor.is_idle() {
            *data = chunk.to_string();
            self.envelope = json!({ "id": chunk["id"], "object": chunk["object"], "created": chunk["created"], "model": chunk["model"] });
        }
        event
    }

    /// What was still held back, and then `last`.
    fn end_with(&mut self, last: Event, editor: &mut Editor) -> Vec<Event> {
        let mut choices = Vec::new();
        for (index, choice) in &mut self.choices {
            let mut delta = Value::Null;
            choice.finish(&mut delta, editor);
            choices.extend(
                (!delta.is_null())
                    .then(|| json!({ "index": index, "delta": delta, "finish_reason": null })),
            );
        }
        if choices.is_empty() {
            return vec![last];
        }
        self.envelope["choices"] = choices.into();
        vec![Event::of(&self.envelope), last]
    }
}

impl ReplyStream for Stream {
    fn pass(&mut self, event: Event, editor: &mut Editor) -> Passed {
        if !event.data.as_deref().is_some_and(|data| data.starts_with(DONE)) {
            return Passed::More(vec![self.edit(event, editor)]);
        }
        let whole = self.assembler.take().filter(Assembler::is_finished);
        Passed::Last {
            events: self.end_with(event, editor),
            whole: whole.map(Assembler::into_completion),
        }
    }

    /// Some servers never say that they are done.
    fn close(&mut self, editor: &mut Editor) -> Option<Vec<Event>> {
        let is_whole =
            !self.choices.is_empty() && self.choices.values().all(|choice| choice.has_ended);
        (is_whole || self.has_failed).then(|| self.end_with(Event::of(DONE), editor))
    }

    fn break_off(&mut self, error: Value, editor: &mut Editor) -> Vec<Event> {
        self.choices.values_mut().for_each(|choice| choice.waiting = Value::Null);
        self.end_with(Event::of(error), editor)
    }
}
