//! What becomes of a reply on its way back: originals go in, and steered calls come out.

use std::sync::Arc;

use serde_json::{Value, json};
use vetmem_guard::steering::{Call, Hold, Origin, Tracer};

use super::links::{Next, next_address};
use super::originals::{Originals, Syntax};
use super::unseen::UpstreamIds;
use crate::store::Event;
use crate::{Actor, Result, Vetmem};

const HELD_LINK: &str = "[link held by vetmem]";

/// An address is judged at this length, so that a stream never waits for long.
const MAX_ADDRESS_BYTES: usize = 4096;

/// The most holds that a reply explains, and that its audit event lists.
const MAX_LISTED: usize = 10;

/// What a text in a reply is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    /// The answer, which the user is shown.
    Answer,
    /// A call's arguments, as JSON.
    Arguments,
    /// Any other, such as a summary of the model's reasoning.
    Aside,
}

/// What is held back of one text of a stream.
#[derive(Default)]
pub(crate) struct Flow {
    /// It may be the start of an address.
    address: String,
    /// It may be the start of a pseudonym.
    token: String,
}

/// Edits the reply to one request. A protocol finds the texts and the calls, and this decides.
#[derive(Clone, Default)]
pub struct Editor {
    originals: Originals,
    tracer: Option<Arc<Tracer>>,
    ids: Option<UpstreamIds>,
    /// Then calls are reported, and not held.
    is_only_auditing: bool,
    holds: Vec<Held>,
    explained: usize,
}

#[derive(Clone)]
struct Held {
    /// `None` for a link.
    tool: Option<String>,
    hold: Hold,
}

impl Editor {
    pub(super) fn new(originals: Originals, tracer: Option<Tracer>) -> Self {
        Self { originals, tracer: tracer.map(Arc::new), ..Self::default() }
    }

    /// The same editor, which only reports what it would hold.
    pub(super) fn auditing(self, is_only_auditing: bool) -> Self {
        Self { is_only_auditing, ..self }
    }

    /// The same editor, which binds the upstream's ids to a tenant.
    pub fn binding(self, ids: Option<UpstreamIds>) -> Self {
        Self { ids, ..self }
    }

    /// Whether it would leave every reply as it is.
    pub fn is_idle(&self) -> bool {
        self.originals.is_empty() && !self.traces_calls() && self.ids.is_none()
    }

    /// Binds an id by which the upstream keeps something.
    pub(crate) fn id(&self, id: Option<&mut Value>) {
        if let (Some(ids), Some(Value::String(id))) = (&self.ids, id) {
            *id = ids.bind(id);
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.originals.bytes() + self.tracer.as_ref().map_or(0, |tracer| tracer.bytes())
    }

    /// How many calls and links it has held.
    pub fn held(&self) -> usize {
        if self.is_only_auditing { 0 } else { self.holds.len() }
    }

    /// Whether it has anything for the audit trail.
    pub fn has_findings(&self) -> bool {
        !self.holds.is_empty()
    }

    /// Whether a stream's calls must wait until they are whole.
    pub(crate) fn traces_calls(&self) -> bool {
        self.tracer.as_ref().is_some_and(|tracer| tracer.may_hold_calls())
    }

    /// Whether a call, with its originals back, may go on to the client.
    pub(crate) fn permits(&mut self, call: &Call) -> bool {
        let hold = self.tracer.as_ref().and_then(|tracer| tracer.trace(call));
        self.note(Some(call.tool()), hold)
    }

    /// One of its holds, by their order.
    pub(crate) fn hold(&self, number: usize) -> Option<&Hold> {
        self.holds.get(number).map(|held| &held.hold)
    }

    /// How many holds there are, or would be.
    pub(crate) fn found(&self) -> usize {
        self.holds.len()
    }

    /// Says whether it may go on.
    fn note(&mut self, tool: Option<&str>, hold: Option<Hold>) -> bool {
        let Some(hold) = hold else { return true };
        // Some protocols repeat a whole text after its pieces.
        if tool.is_some() || self.holds.iter().all(|held| held.hold.code != hold.code) {
            self.holds.push(Held { tool: tool.map(String::from), hold });
        }
        self.is_only_auditing
    }

    /// What to tell the user of the holds since it was last asked. An answer that must be JSON has
    /// no room for it, unless it has lost a call.
    pub(crate) fn explanation(&mut self) -> Option<String> {
        let new = &self.holds[std::mem::replace(&mut self.explained, self.holds.len())..];
        let has_room =
            |held: &&Held| held.tool.is_some() || self.originals.answer_syntax() == Syntax::Prose;
        let mut lines: Vec<&str> = new
            .iter()
            .filter(has_room)
            .take(MAX_LISTED)
            .map(|held| &*held.hold.explanation)
            .collect();
        lines.dedup();
        (!lines.is_empty() && !self.is_only_auditing).then(|| lines.join("\n\n"))
    }

    /// A whole text, as the client gets it.
    pub(crate) fn text(&mut self, text: &str, channel: Channel) -> String {
        self.last_piece(Flow::default(), text, channel)
    }

    /// Edits the text that `object` has under `key`, if it has one.
    pub(crate) fn text_at(&mut self, object: &mut Value, key: &str, channel: Channel) {
        if let Some(Value::String(text)) = object.get_mut(key) {
            *text = self.text(text, channel);
        }
    }

    /// Restores what `object` has under `key`, if it has anything.
    pub(crate) fn json_at(&self, object: &mut Value, key: &str) {
        if let Some(value) = object.get_mut(key).filter(|_| !self.originals.is_empty()) {
            *value = self.json(value);
        }
    }

    /// Restores every key and string of some JSON.
    pub(crate) fn json(&self, value: &Value) -> Value {
        let restore = |text: &str| self.originals.restore(text, Syntax::Prose);
        match value {
            _ if self.originals.is_empty() => value.clone(),
            Value::String(text) => restore(text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (restore(key), self.json(field))).collect()
            }
            _ => value.clone(),
        }
    }

    /// What the client gets for the next piece of a streamed text.
    pub(crate) fn piece(&mut self, flow: &mut Flow, piece: &str, channel: Channel) -> String {
        flow.address += piece;
        let text =
            std::mem::take(&mut flow.token) + &self.without_held_links(&mut flow.address, channel);
        let (restored, rest) = self.originals.restore_start(&text, self.syntax_of(channel));
        flow.token = rest.into();
        restored
    }

    /// What the client gets for a text's last piece, with all that was held back.
    pub(crate) fn last_piece(&mut self, mut flow: Flow, piece: &str, channel: Channel) -> String {
        // A blank ends whatever address there is.
        flow.address.extend([piece, "    "]);
        let mut text =
            flow.token + &self.without_held_links(&mut flow.address, channel) + &flow.address;
        text.truncate(text.len() - "    ".len());
        self.originals.restore(&text, self.syntax_of(channel))
    }

    fn syntax_of(&self, channel: Channel) -> Syntax {
        match channel {
            Channel::Answer => self.originals.answer_syntax(),
            Channel::Arguments => Syntax::Json,
            Channel::Aside => Syntax::Prose,
        }
    }

    /// Takes from `pending` all but what may be the start of an address.
    fn without_held_links(&mut self, pending: &mut String, channel: Channel) -> String {
        let tracer =
            self.tracer.clone().filter(|_| channel != Channel::Arguments && !self.is_idle());
        let Some(tracer) = tracer else { return std::mem::take(pending) };
        let mut passed = String::with_capacity(pending.len());
        let mut rest = pending.as_str();
        loop {
            let span = match next_address(rest) {
                Next::Whole(span) => span,
                Next::From(start) if rest.len() - start > MAX_ADDRESS_BYTES => start..rest.len(),
                Next::From(start) => {
                    let (sure, unsure) = rest.split_at(start);
                    passed += sure;
                    *pending = unsure.into();
                    return passed;
                }
            };
            let (read, after) = rest.split_at(span.end);
            let (before, address) = read.split_at(span.start);
            let restored = self.originals.restore(address, Syntax::Prose);
            let hold = tracer.trace_link(&restored, restored != address);
            passed.extend([before, if self.note(None, hold) { address } else { HELD_LINK }]);
            rest = after;
        }
    }

    /// Writes what it has held to the audit trail, as one event.
    pub fn audit(&self, vetmem: &Vetmem, actor: &Actor) -> Result<()> {
        if !self.has_findings() {
            return Ok(());
        }
        let describe = |Held { tool, hold }: &Held| {
            let sources = hold
                .reasons
                .iter()
                .map(|reason| source(json!(reason.evidence), &reason.rule, &reason.origin));
            json!({ "call": tool.as_deref().map(name_for_the_trail), "sources": sources.collect::<Vec<_>>() })
        };
        let action = if self.is_only_auditing { "call_flagged" } else { "call_held" };
        let calls: Vec<Value> = self.holds.iter().take(MAX_LISTED).map(describe).collect();
        let event =
            Event::new(actor, action).with("calls", calls).with("calls_total", self.holds.len());
        vetmem.engine.store.write(actor.tenant(), |txn| txn.log(None, event))
    }
}

/// A flagged text, as the audit trail names it.
pub(super) fn source(evidence: Value, rule: &str, origin: &Origin) -> Value {
    let tool = origin.tool.as_deref().map(name_for_the_trail);
    json!({ "message": origin.message, "tool": tool, "rule": rule, "evidence": evidence })
}

/// A model may call a tool by any text, and the trail keeps none.
pub(super) fn name_for_the_trail(tool: &str) -> &str {
    let is_a_name = tool.len() <= 64
        && tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if is_a_name { tool } else { "(not a name)" }
}
