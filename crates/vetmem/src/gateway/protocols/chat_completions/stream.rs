//! Follows a stream of chunks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::chunks::Assembler;
use super::deltas::StreamRestorer;
use crate::gateway::originals::Originals;
use crate::gateway::protocol::{Event, Keeping, Passed, ReplyStream};

pub(super) const DONE: &str = "[DONE]";

/// Of a stream, whose chunks are mostly envelope. A longer one is passed on, and not kept.
const MAX_KEPT_BYTES: usize = 16 << 20;

pub(super) struct Stream {
    restorer: Option<StreamRestorer>,
    assembler: Option<Assembler>,
    kept_bytes: usize,
    /// For each choice that has begun, whether it has said why it ended.
    finished: BTreeMap<u64, bool>,
    /// Whether the upstream has sent an error of its own.
    has_failed: bool,
    /// The last chunk's id, model and so on, for one that is made here.
    envelope: Value,
}

impl Stream {
    pub(super) fn new(originals: Originals, keeping: Keeping) -> Self {
        Self {
            restorer: (!originals.is_empty()).then(|| StreamRestorer::new(originals)),
            assembler: (keeping == Keeping::WholeReply).then(Assembler::default),
            kept_bytes: 0,
            finished: BTreeMap::new(),
            has_failed: false,
            envelope: Value::Null,
        }
    }

    fn edit(&mut self, mut event: Event) -> Event {
        let Some(data) = event.data.as_mut().filter(|data| !data.is_empty()) else {
            return event;
        };
        let Ok(mut chunk) = serde_json::from_str::<Value>(data) else {
            self.assembler = None;
            return event;
        };
        for choice in chunk["choices"].as_array().into_iter().flatten() {
            *self.finished.entry(choice["index"].as_u64().unwrap_or_default()).or_default() |=
                choice["finish_reason"].is_string();
        }
        self.has_failed |= !chunk["error"].is_null();
        self.kept_bytes += data.len();
        self.assembler.take_if(|_| self.kept_bytes > MAX_KEPT_BYTES);
        self.assembler.iter_mut().for_each(|assembler| assembler.add(&chunk));
        if let Some(restorer) = &mut self.restorer {
            restorer.restore(&mut chunk);
            *data = chunk.to_string();
            self.envelope = json!({ "id": chunk["id"], "object": chunk["object"], "created": chunk["created"], "model": chunk["model"] });
        }
        event
    }

    /// What was still held back, and then `last`.
    fn end_with(&mut self, last: Event) -> Vec<Event> {
        let held = self.restorer.as_mut().and_then(StreamRestorer::finish).map(|choices| {
            self.envelope["choices"] = choices;
            Event::of(&self.envelope)
        });
        held.into_iter().chain([last]).collect()
    }
}

impl ReplyStream for Stream {
    fn pass(&mut self, event: Event) -> Passed {
        if !event.data.as_deref().is_some_and(|data| data.starts_with(DONE)) {
            return Passed::More(vec![self.edit(event)]);
        }
        let whole = self.assembler.take().filter(Assembler::is_finished);
        Passed::Last { events: self.end_with(event), whole: whole.map(Assembler::into_completion) }
    }

    /// Some servers never say that they are done.
    fn close(&mut self) -> Option<Vec<Event>> {
        let is_whole = !self.finished.is_empty() && self.finished.values().all(|done| *done);
        (is_whole || self.has_failed).then(|| self.end_with(Event::of(DONE)))
    }

    fn break_off(&mut self, error: Value) -> Vec<Event> {
        self.end_with(Event::of(error))
    }
}
