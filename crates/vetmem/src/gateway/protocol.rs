//! What the gateway needs to know of a protocol. Everything else about a request passes through.

use serde_json::Value;

use super::conversation::Conversation;
use super::editor::Editor;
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

    /// Puts each text and each call of a whole reply through `editor`.
    fn edit(&self, reply: &mut Value, editor: &mut Editor);
}

/// A protocol whose requests the gateway itself takes upstream, and so streams and caches.
pub trait Relayed: Protocol {
    /// How the request wants its answer.
    fn delivery(&self, request: &Value) -> Delivery;

    /// Takes out of a request what does not shape its answer.
    fn keep_what_shapes_the_answer(&self, request: &mut Value);

    /// The text of the user's last message, if that is yet to be answered and is only text.
    fn question<'a>(&self, request: &'a mut Value) -> Option<&'a mut Value>;

    /// How a whole reply ended.
    fn ending(&self, reply: &Value) -> Ending;

    /// The tokens that a reply cost.
    fn tokens(&self, reply: &Value) -> Option<u64>;

    /// Gives a reply that is served again an identity of its own.
    fn renew(&self, reply: &mut Value);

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

/// How a whole reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model ended it, so it may be cached.
    Finished,
    /// It is an answer, but was cut off or filtered.
    CutShort,
    /// It is no answer.
    Failed,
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
}

impl Event {
    /// An event that has only data.
    pub fn of(data: impl ToString) -> Self {
        Self { data: Some(data.to_string()), ..Self::default() }
    }

    /// As it goes over the wire.
    pub fn encode(&self) -> String {
        let name = self.name.iter().map(|name| format!("event: {name}\n"));
        let id = self.id.iter().map(|id| format!("id: {id}\n"));
        let lines = self.data.iter().flat_map(|data| data.split('\n'));
        name.chain(id).chain(lines.map(|line| format!("data: {line}\n"))).collect::<String>() + "\n"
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
