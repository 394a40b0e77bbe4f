//! Follows a stream of a response's events. Each text comes in pieces and then whole, four times
//! over, and all must agree.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::events::{self, TextKind};
use super::reply::{self, Verdicts, edit_item, edit_part, is_call};
use crate::gateway::editor::{Editor, Flow};
use crate::gateway::protocol::{Event, Keeping, Passed, ReplyStream};

const ENDINGS: [&str; 3] = ["response.completed", "response.incomplete", "response.failed"];

pub(super) struct Stream {
    keeping: Keeping,
    /// By the upstream's index.
    items: BTreeMap<u64, Item>,
    /// The index of the client's next item. Indexes must have no gap where a call was held.
    next_index: u64,
    next_sequence_number: Option<u64>,
    verdicts: Verdicts,
    /// Whether the upstream has sent an error of its own.
    has_failed: bool,
}

enum Item {
    /// It goes on to the client as it comes, under this index.
    Passing { index: u64, text: Option<Text> },
    /// It is a call, and waits until it is whole.
    Waiting,
}

/// The text that an item is in the middle of.
struct Text {
    kind: &'static TextKind,
    flow: Flow,
    /// Its last delta, as the pattern for one more.
    last_delta: Value,
}

impl Text {
    /// The delta with what was held back, if anything was.
    fn rest(mut self, editor: &mut Editor) -> Option<Value> {
        let rest = editor.last_piece(self.flow, "", self.kind.channel);
        self.last_delta["delta"] = rest.as_str().into();
        (!rest.is_empty()).then_some(self.last_delta)
    }
}

impl Stream {
    pub(super) fn new(keeping: Keeping) -> Self {
        Self {
            keeping,
            items: BTreeMap::new(),
            next_index: 0,
            next_sequence_number: None,
            verdicts: Verdicts::default(),
            has_failed: false,
        }
    }

    fn take_index(&mut self) -> u64 {
        self.next_index += 1;
        self.next_index - 1
    }

    fn numbered(&mut self, events: Vec<Value>) -> Vec<Event> {
        let number = |mut event: Value| {
            if let Some(next) = &mut self.next_sequence_number {
                event["sequence_number"] = (*next).into();
                *next = next.saturating_add(1);
            }
            Event::typed(&event)
        };
        events.into_iter().map(number).collect()
    }

    fn edit(&mut self, mut event: Value, editor: &mut Editor) -> Vec<Value> {
        let kind = event["type"].as_str().unwrap_or_default().to_owned();
        if event["item"].is_object() || event["item_id"].is_string() || event["delta"].is_string() {
            return self.edit_within_item(&kind, event, editor);
        }
        let is_last = ENDINGS.contains(&kind.as_str()) || kind == "error";
        let mut events = if is_last { self.flush(editor) } else { Vec::new() };
        if let Some(response) = event.get_mut("response")
            && let Some(explanation) = reply::edit(response, &mut self.verdicts, editor)
        {
            events.extend(events::of_item(&explanation, self.take_index()));
        }
        events.push(event);
        events
    }

    fn edit_within_item(
        &mut self,
        kind: &str,
        mut event: Value,
        editor: &mut Editor,
    ) -> Vec<Value> {
        // Some servers number no item, and send one after another.
        let latest = self.items.last_key_value().map_or(0, |(index, _)| *index);
        let is_new = kind == "response.output_item.added";
        let unnumbered = if is_new { self.items.len() as u64 } else { latest };
        let upstream_index = event["output_index"].as_u64().unwrap_or(unnumbered);
        if !self.items.contains_key(&upstream_index) {
            let item = self.start(upstream_index, &event["item"], editor);
            self.items.insert(upstream_index, item);
        }
        let Some(Item::Passing { index, text }) = self.items.get_mut(&upstream_index) else {
            let is_whole = kind == "response.output_item.done";
            return if is_whole { self.release(event["item"].take(), editor) } else { Vec::new() };
        };
        event["output_index"] = (*index).into();
        let (stem, stage) = kind.rsplit_once('.').unwrap_or_default();
        let text_kind = TextKind::with_stem(stem);
        let goes_on = |text: &Text| stage == "delta" && text.kind.stem == stem;
        let ends_text = stage == "done" || text_kind.is_some();
        let rest =
            text.take_if(|text| ends_text && !goes_on(text)).and_then(|text| text.rest(editor));
        match text_kind {
            Some(kind) if stage == "delta" => {
                let mut flow = text.take().map(|text| text.flow).unwrap_or_default();
                let piece = event["delta"].as_str().unwrap_or_default();
                event["delta"] = editor.piece(&mut flow, piece, kind.channel).into();
                *text = Some(Text { kind, flow, last_delta: event.clone() });
            }
            Some(kind) => editor.text_at(&mut event, kind.key, kind.channel),
            None => {
                event.get_mut("part").into_iter().for_each(|part| edit_part(part, editor));
                event.get_mut("item").into_iter().for_each(|item| edit_item(item, editor));
            }
        }
        rest.into_iter().chain([event]).collect()
    }

    /// Only a function's arguments can be restored as they come.
    fn start(&mut self, upstream_index: u64, item: &Value, editor: &Editor) -> Item {
        if self.items.is_empty() {
            // A stream that is taken up again starts in the middle.
            self.next_index = upstream_index.min(u32::MAX.into());
        }
        if is_call(item) && (editor.traces_calls() || item["type"] != "function_call") {
            return Item::Waiting;
        }
        Item::Passing { index: self.take_index(), text: None }
    }

    /// The events of a call that has waited, unless it is held.
    fn release(&mut self, mut call: Value, editor: &mut Editor) -> Vec<Value> {
        edit_item(&mut call, editor);
        if self.verdicts.permits(&call, editor) {
            events::of_item(&call, self.take_index())
        } else {
            Vec::new()
        }
    }

    /// The text that was held back.
    fn flush(&mut self, editor: &mut Editor) -> Vec<Value> {
        let rest = |item: &mut Item| match item {
            Item::Passing { text, .. } => text.take()?.rest(editor),
            Item::Waiting => None,
        };
        self.items.values_mut().filter_map(rest).collect()
    }
}

impl ReplyStream for Stream {
    fn pass(&mut self, event: Event, editor: &mut Editor) -> Passed {
        let Some(data) = event.object() else { return Passed::More(vec![event]) };
        let is_last = data["type"].as_str().is_some_and(|kind| ENDINGS.contains(&kind));
        let is_kept = is_last && self.keeping == Keeping::WholeReply;
        let whole = is_kept.then(|| data["response"].clone());
        self.has_failed |= data["type"] == "error" || !data["error"].is_null();
        let sequence_number = data["sequence_number"].as_u64();
        let events = if editor.is_idle() {
            self.next_sequence_number = sequence_number.map(|number| number.saturating_add(1));
            vec![event]
        } else {
            self.next_sequence_number = self.next_sequence_number.or(sequence_number);
            let edited = self.edit(data, editor);
            self.numbered(edited)
        };
        if is_last { Passed::Last { events, whole } } else { Passed::More(events) }
    }

    fn close(&mut self, _: &mut Editor) -> Option<Vec<Event>> {
        self.has_failed.then(Vec::new)
    }

    /// The typed event has the error's fields at its top, but OpenAI's client raises only on `error`.
    fn break_off(&mut self, error: Value, editor: &mut Editor) -> Vec<Event> {
        let error = &error["error"];
        let mut events = self.flush(editor);
        events.push(json!({
            "type": "error",
            "code": error["code"],
            "message": error["message"],
            "param": null,
            "error": error,
        }));
        self.numbered(events)
    }
}
