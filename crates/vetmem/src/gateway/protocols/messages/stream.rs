//! Follows a stream of a message's events.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::events::{self, Assembler, Block};
use super::reply::{edit_block, edit_ending, explanation, is_call};
use crate::gateway::editor::{Channel, Editor, Flow};
use crate::gateway::protocol::{Event, Keeping, MAX_KEPT_BYTES, Passed, ReplyStream};

#[derive(Default)]
pub(super) struct Stream {
    assembler: Option<Assembler>,
    kept_bytes: usize,
    /// The blocks that have started and not stopped, by the upstream's index.
    open: BTreeMap<u64, Open>,
    /// The index of the client's next block. Indexes must have no gap where a call was held.
    next_index: u64,
    has_text: bool,
    has_passed_a_call: bool,
    has_held_a_call: bool,
    /// Whether the upstream has sent an error of its own.
    has_failed: bool,
}

enum Open {
    /// It goes on to the client as it comes, under this index.
    Passing { index: u64, text: Option<Text> },
    /// It is a call, and waits until it is whole.
    Waiting(Block),
}

/// A block's text or input, which is edited on its way.
struct Text {
    flow: Flow,
    channel: Channel,
}

impl Text {
    /// The type of its deltas, and the key of their text.
    fn shape(&self) -> (&'static str, &'static str) {
        match self.channel {
            Channel::Arguments => ("input_json_delta", "partial_json"),
            Channel::Answer | Channel::Aside => ("text_delta", "text"),
        }
    }

    /// The delta with what was held back, if anything was.
    fn rest(self, index: u64, editor: &mut Editor) -> Option<Value> {
        let (kind, key) = self.shape();
        let rest = editor.last_piece(self.flow, "", self.channel);
        (!rest.is_empty()).then(|| events::delta(index, json!({ "type": kind, key: rest })))
    }
}

impl Stream {
    pub(super) fn new(keeping: Keeping) -> Self {
        Self {
            assembler: (keeping == Keeping::WholeReply).then(Assembler::default),
            ..Self::default()
        }
    }

    fn take_index(&mut self) -> u64 {
        self.next_index += 1;
        self.next_index - 1
    }

    fn edit(&mut self, mut event: Value, editor: &mut Editor) -> Vec<Value> {
        let upstream_index = event["index"].as_u64().unwrap_or_default();
        let mut before = Vec::new();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => {
                // A call that the provider's own code makes comes whole, inside this event.
                if let Some(message) = event.get_mut("message") {
                    super::reply::edit(message, editor);
                    self.next_index =
                        message["content"].as_array().map_or(0, |blocks| blocks.len() as u64);
                }
            }
            "content_block_start" => {
                return self.start(upstream_index, event, editor).into_iter().collect();
            }
            "content_block_delta" => {
                return self.delta(upstream_index, event, editor).into_iter().collect();
            }
            "content_block_stop" => return self.stop(upstream_index, editor),
            "message_delta" => {
                before = self.finish(editor);
                let has_lost_every_call = self.has_held_a_call && !self.has_passed_a_call;
                event
                    .get_mut("delta")
                    .into_iter()
                    .for_each(|delta| edit_ending(delta, has_lost_every_call, editor));
            }
            "message_stop" => before = self.finish(editor),
            "error" => before = self.flush(editor),
            _ => {}
        }
        before.push(event);
        before
    }

    fn start(
        &mut self,
        upstream_index: u64,
        mut event: Value,
        editor: &mut Editor,
    ) -> Option<Value> {
        let block = &mut event["content_block"];
        if is_call(block) && editor.traces_calls() {
            self.open.insert(upstream_index, Open::Waiting(Block::new(block)));
            return None;
        }
        let mut flow = Flow::default();
        let channel = if is_call(block) {
            editor.json_at(block, "input");
            Some(Channel::Arguments)
        } else if block["type"] == "text" {
            self.has_text = true;
            let first = block["text"].as_str().unwrap_or_default();
            block["text"] = editor.piece(&mut flow, first, Channel::Answer).into();
            Some(Channel::Answer)
        } else {
            None
        };
        let index = self.take_index();
        self.open.insert(
            upstream_index,
            Open::Passing { index, text: channel.map(|channel| Text { flow, channel }) },
        );
        event["index"] = index.into();
        Some(event)
    }

    fn delta(
        &mut self,
        upstream_index: u64,
        mut event: Value,
        editor: &mut Editor,
    ) -> Option<Value> {
        let delta = &mut event["delta"];
        match self.open.get_mut(&upstream_index)? {
            Open::Waiting(call) => {
                call.add(delta);
                None
            }
            Open::Passing { index, text } => {
                editor.json_at(delta, "citation");
                if let Some(text) = text
                    && let Some(Value::String(piece)) = delta.get_mut(text.shape().1)
                {
                    *piece = editor.piece(&mut text.flow, piece, text.channel);
                }
                event["index"] = (*index).into();
                Some(event)
            }
        }
    }

    fn stop(&mut self, upstream_index: u64, editor: &mut Editor) -> Vec<Value> {
        match self.open.remove(&upstream_index) {
            Some(Open::Passing { index, text }) => {
                let rest = text.and_then(|text| text.rest(index, editor));
                rest.into_iter()
                    .chain([json!({ "type": "content_block_stop", "index": index })])
                    .collect()
            }
            Some(Open::Waiting(call)) => {
                let mut call = call.finish();
                let is_permitted = edit_block(&mut call, editor);
                self.has_passed_a_call |= is_permitted;
                self.has_held_a_call |= !is_permitted;
                if is_permitted { events::of_block(&call, self.take_index()) } else { Vec::new() }
            }
            None => Vec::new(),
        }
    }

    /// Stops every block that is open, and explains what was held.
    fn finish(&mut self, editor: &mut Editor) -> Vec<Value> {
        let mut last = Vec::new();
        while let Some(&upstream_index) = self.open.keys().next() {
            last.extend(self.stop(upstream_index, editor));
        }
        if let Some(block) = explanation(editor, self.has_text) {
            last.extend(events::of_block(&block, self.take_index()));
        }
        last
    }

    /// The text that was held back. A call that was waiting is dropped.
    fn flush(&mut self, editor: &mut Editor) -> Vec<Value> {
        let rest = |open| match open {
            Open::Passing { index, text } => text?.rest(index, editor),
            Open::Waiting(_) => None,
        };
        std::mem::take(&mut self.open).into_values().filter_map(rest).collect()
    }
}

impl ReplyStream for Stream {
    fn pass(&mut self, event: Event, editor: &mut Editor) -> Passed {
        let Some(data) = event.object() else { return Passed::More(vec![event]) };
        self.kept_bytes += event.data.as_ref().map_or(0, String::len);
        self.assembler
            .take_if(|assembler| self.kept_bytes > MAX_KEPT_BYTES || !assembler.add(&data));
        self.has_failed |= data["type"] == "error";
        let is_last = data["type"] == "message_stop";
        let events = if editor.is_idle() {
            vec![event]
        } else {
            self.edit(data, editor).iter().map(Event::typed).collect()
        };
        if is_last {
            Passed::Last { events, whole: self.assembler.take().map(Assembler::finish) }
        } else {
            Passed::More(events)
        }
    }

    fn close(&mut self, _: &mut Editor) -> Option<Vec<Event>> {
        self.has_failed.then(Vec::new)
    }

    fn break_off(&mut self, error: Value, editor: &mut Editor) -> Vec<Event> {
        self.flush(editor).iter().chain([&error]).map(Event::typed).collect()
    }
}
