//! Writing and reading notes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::caller::Caller;
use super::operation::Operation;
use super::requests::{Id, Nothing};
use crate::Role::{Admin, Reader, Writer};
use crate::cache::Entry;
use crate::memory::{Note, NoteFilter, NotePage, Recalled, Remembered, Stats};
use crate::{Error, Import, NewChat, NewNote, Query, Result, Role, Trust, parse_request};

/// Screen a note and store it.
pub const REMEMBER: Operation<Remember, Remembered> =
    Operation::screened("remember", Writer, "Screen a note and store it", |caller, request| {
        match request {
            Remember::Note(note) => caller.memory().remember(*note),
            Remember::Chat(chat) => caller.memory().remember_chat(*chat),
        }
    })
    .read_by(Remember::parse);

/// Find notes by meaning and keyword.
pub const RECALL: Operation<Query, Recalled> =
    Operation::screened("recall", Reader, "Find notes by meaning and keyword", |caller, query| {
        caller.memory().recall(query)
    });

/// List notes, newest first.
pub const LIST_NOTES: Operation<Listing, NotePage> =
    Operation::new("list_notes", Reader, "List notes, newest first", list);

/// Get a note.
pub const GET_NOTE: Operation<Id, Note> =
    Operation::new("get_note", Reader, "Get a note", |caller, Id { id }| caller.memory().get(&id));

/// List a note with those that it supersedes or that supersede it.
pub const HISTORY: Operation<Id, NotePage> = Operation::new(
    "history",
    Reader,
    "List a note with those that it supersedes or that supersede it",
    |caller, Id { id }| caller.memory().history(&id),
);

/// Start a note's time to live again.
pub const RENEW: Operation<Id, ()> =
    Operation::new("renew", Writer, "Start a note's time to live again", |caller, Id { id }| {
        caller.memory().renew(&id)
    });

/// Count the tenant's notes.
pub const STATS: Operation<Nothing, Stats> =
    Operation::new("stats", Reader, "Count the tenant's notes", |caller, _| {
        caller.memory().stats()
    });

/// Get a note or a cache entry as it is kept.
pub const INSPECT: Operation<Id, Kept> =
    Operation::new("inspect", Admin, "Get a note or a cache entry as it is kept", inspect);

/// Say whom the key stands for.
pub const WHOAMI: Operation<Nothing, Identity> =
    Operation::new("whoami", Reader, "Say whom the key stands for", whoami);

/// A note, or a chat if it has `messages`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Remember {
    /// One note.
    Note(Box<NewNote>),
    /// A note for each turn.
    Chat(Box<NewChat>),
}

impl Remember {
    /// Unlike its `Deserialize`, this names the field that is wrong.
    pub fn parse(json: Value) -> Result<Self> {
        if json["messages"].is_null() {
            parse_request(json).map(Self::Note)
        } else {
            parse_request(json).map(Self::Chat)
        }
    }
}

impl From<Remember> for Import {
    fn from(request: Remember) -> Self {
        match request {
            Remember::Note(note) => Self::Note(note),
            Remember::Chat(chat) => Self::Chat(chat),
        }
    }
}

/// One object, since an MCP tool's arguments can be no choice of two.
#[cfg(feature = "schema")]
impl schemars::JsonSchema for Remember {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "NewNote".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut schema = NewNote::json_schema(generator);
        schema.remove("required");
        if let Some(fields) = schema.get_mut("properties") {
            fields["messages"] = serde_json::json!({
                "description": "In place of `text`, a chat in OpenAI's shape. Each new turn becomes a note.",
                "type": "array",
                "items": { "type": "object" },
            });
        }
        schema
    }
}

/// Which notes to list. Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// Of this subject alone.
    pub subject: Option<String>,
    /// In this domain.
    pub domain: Option<String>,
    /// By this writer.
    pub writer: Option<String>,
    /// From this source.
    pub source_ref: Option<String>,
    /// With this key.
    pub key: Option<String>,
    /// The `filter` of a recall, as JSON.
    pub filter: Option<Value>,
    /// The most to give: 50 by default.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1000)))]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
}

fn list(caller: &Caller, listing: Listing) -> Result<NotePage> {
    let Listing { subject, domain, writer, source_ref, key, filter, limit, cursor } = listing;
    let wanted = NoteFilter { subject, domain, writer, source_ref, key, filter };
    caller.memory().list(&wanted, caller.page(limit, cursor))
}

/// A record as it is kept, even if today's rules withhold it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kept {
    /// A stored or quarantined note.
    Note(Box<Note>),
    /// A cache entry.
    Entry(Box<Entry>),
}

fn inspect(caller: &Caller, Id { id }: Id) -> Result<Kept> {
    match caller.memory().inspect(&id) {
        Err(Error::NotFound(why)) => match caller.cache().entry(&id) {
            Err(Error::NotFound(_)) => Err(Error::NotFound(why)),
            entry => Ok(Kept::Entry(entry?.into())),
        },
        note => Ok(Kept::Note(note?.into())),
    }
}

/// Who a caller is, and what it may do.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Identity {
    tenant: String,
    writer: String,
    role: Role,
    /// The highest trust that a request may state.
    trust: Trust,
    /// Whether a recall may ask for the originals of pseudonyms.
    reveal: bool,
    /// The subject that the key is pinned to, after redaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
}

fn whoami(Caller { actor, .. }: &Caller, _: Nothing) -> Result<Identity> {
    Ok(Identity {
        tenant: actor.tenant().into(),
        writer: actor.writer().into(),
        role: actor.role(),
        trust: actor.max_trust(),
        reveal: actor.may_reveal(),
        subject: actor.subject().map(String::from),
    })
}
