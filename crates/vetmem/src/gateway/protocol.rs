//! What the gateway needs to know of a protocol. Everything else about a request passes through.

use serde_json::Value;

use super::conversation::Conversation;
use super::editor::Editor;
use super::originals::Syntax;
use crate::Result;

/// Of a stream, whose events are mostly envelope. A longer one is passed on, and not kept.
pub(super) const MAX_KEPT_BYTES: usize = 16 << 20;

/// One shape of requests and replies.
pub trait Protocol: Send + Sync {
    /// Finds who says what in a request.
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>>;

    /// Whether the request asks for an answer that is JSON.
    fn wants_json(&self, request: &Value) -> bool;

    /// The pointers of the fields that may name the end user, the first that counts first.
    fn subject_fields(&self) -> &'static [&'static str];

    /// Whether a later request can go on from a reply by its id.
    fn can_be_continued(&self) -> bool {
        false
    }

    /// Puts each text and each call of a whole reply through `editor`.
    fn edit(&self, reply: &mut Value, editor: &mut Editor);
}

/// A protocol whose requests the gateway itself takes upstream, and so streams and caches.
pub trait Relayed: Protocol {
    /// How the request wants its answer.
    fn delivery(&self, request: &Value) -> Delivery;

    /// The text of the user's last message, if that is yet to be answered and is only text.
    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value>;

    /// What each choice of a whole reply came to. A failure has none.
    fn answers(&self, reply: &Value) -> Vec<Answer>;

    /// The tokens that a reply cost.
    fn tokens(&self, reply: &Value) -> Option<u64>;

    /// Gives a reply that is served again ids and a time of its own. Where a reply repeats its
    /// request's `labels`, it gets these.
    fn renew(&self, reply: &mut Value, labels: &Value);

    /// The events that would have streamed a whole reply.
    fn replay(&self, reply: &Value, delivery: Delivery) -> Vec<Event>;

    /// Starts to follow a stream.
    fn stream(&self, keeping: Keeping) -> Box<dyn ReplyStream>;
}

/// How a request wants its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// In one piece.
    Whole,
    /// As a stream.
    Streamed,
    /// As a stream that ends with the tokens used, where that must be asked for.
    StreamedWithUsage,
}

/// One choice of a reply, as far as the cache must know it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// Whether the model ended it, and did not mark it as a refusal.
    pub(crate) is_finished: bool,
    pub(crate) text: String,
    pub(crate) calls: usize,
    pub(crate) has_broken_call: bool,
}

impl Answer {
    /// Counts a call. If its `arguments` are text, they must be JSON.
    pub(crate) fn add_call(&mut self, arguments: &Value) {
        self.calls += 1;
        self.has_broken_call |= arguments.as_str().is_some_and(|text| !is_json(text));
    }

    /// Whether it is worth giving again.
    pub(super) fn is_sound(&self, syntax: Syntax) -> bool {
        let has_answer = match syntax {
            Syntax::Prose => !self.text.trim().is_empty(),
            Syntax::Json => is_json(&self.text),
        };
        self.is_finished && !self.has_broken_call && (has_answer || self.calls > 0)
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether a stream is also put together, for the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    /// It is.
    WholeReply,
    /// It is only passed on.
    Nothing,
}

/// One server-sent event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Its `event:` line.
    pub name: Option<String>,
    /// Its `id:` line.
    pub id: Option<String>,
    /// Its `data:` lines.
    pub data: Option<String>,
    /// A comment line, which keeps the connection alive.
    pub comment: Option<String>,
}

impl Event {
    /// An event that has only data.
    pub fn of(data: impl ToString) -> Self {
        Self { data: Some(data.to_string()), ..Self::default() }
    }

    /// An event that is named after the `type` of its data.
    pub(crate) fn typed(data: &Value) -> Self {
        Self { name: data["type"].as_str().map(String::from), ..Self::of(data) }
    }

    /// Its data, if that is a JSON object.
    pub(crate) fn object(&self) -> Option<Value> {
        serde_json::from_str(self.data.as_ref()?).ok().filter(Value::is_object)
    }

    /// As it goes over the wire.
    pub fn encode(&self) -> String {
        let comment = self.comment.iter().map(|comment| format!(":{comment}\n"));
        let name = self.name.iter().map(|name| format!("event: {name}\n"));
        let id = self.id.iter().map(|id| format!("id: {id}\n"));
        let lines = self.data.iter().flat_map(|data| data.split('\n'));
        comment
            .chain(name)
            .chain(id)
            .chain(lines.map(|line| format!("data: {line}\n")))
            .collect::<String>()
            + "\n"
    }
}

/// What a client gets for one step of the upstream's stream.
#[derive(Debug, PartialEq)]
pub enum Passed {
    /// These events, with more to come.
    More(Vec<Event>),
    /// The stream's last events.
    Last {
        /// The events.
        events: Vec<Event>,
        /// The reply as the upstream gave it, if it is kept and the stream ended well.
        whole: Option<Value>,
    },
}

/// Edits one stream, an event at a time.
pub trait ReplyStream: Send {
    /// Takes the upstream's next event.
    fn pass(&mut self, event: Event, editor: &mut Editor) -> Passed;

    /// The last events of a stream that the upstream has closed, if its answer is whole even so.
    fn close(&mut self, editor: &mut Editor) -> Option<Vec<Event>>;

    /// The last events of a stream that broke off. `error` is in the protocol's own shape. A call
    /// that was waiting is dropped.
    fn break_off(&mut self, error: Value, editor: &mut Editor) -> Vec<Event>;
}
