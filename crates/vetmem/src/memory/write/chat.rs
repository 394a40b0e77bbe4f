//! A chat, stored a turn to a note.

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use vetmem_guard::Trust;

use crate::crypto::{KeyedHash, Signer};
use crate::memory::{Memory, NewNote, Remembered, Status};
use crate::runtime::time;
use crate::{Error, Result, Role};

const MAX_MESSAGES: usize = 10_000;

/// A chat to remember. Its fields are those of each of its notes.
///
/// ```no_run
/// use serde_json::json;
/// use vetmem::{Actor, NewChat, Vetmem};
///
/// let memory = Vetmem::open("./memory")?.memory(&Actor::new("acme", "bot")?);
/// let mut chat = NewChat::new(vec![
///     json!({ "role": "assistant", "content": "Have you been to Lisbon?" }),
///     json!({ "role": "user", "content": "Yes, last May." }),
/// ]);
/// chat.subject = Some("dana".into());
/// assert_eq!(memory.remember_chat(chat)?.turns.len(), 2);
/// # Ok::<(), vetmem::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct NewChat {
    /// In the shape of OpenAI's chat completions. A message may have an `at` of its own.
    pub messages: Vec<Value>,
    /// Whom the chat belongs to.
    pub subject: Option<String>,
    /// The highest trust that a turn gets. Below that, each has its role's.
    pub trust: Option<Trust>,
    /// The topic.
    pub domain: Option<String>,
    /// The kind of source.
    pub source_type: Option<String>,
    /// Names the chat. By default the name follows from its first turn.
    pub source_ref: Option<String>,
    /// Kept with each turn, beside its `role`.
    pub metadata: Option<Map<String, Value>>,
    /// When it happened.
    #[serde(default, deserialize_with = "time::deserialize")]
    pub at: Option<Timestamp>,
    /// Seconds until each turn expires.
    pub ttl_s: Option<f64>,
}

impl NewChat {
    /// A chat with only its messages.
    pub fn new(messages: Vec<Value>) -> Self {
        Self { messages, ..Self::default() }
    }
}

struct Turn<'a> {
    role: &'a str,
    trust: Trust,
    text: String,
    at: Option<Timestamp>,
}

impl<'a> Turn<'a> {
    fn read(number: usize, message: &'a Value) -> Result<Self> {
        let invalid = |problem: &str| Error::Invalid(format!("`messages[{number}]`: {problem}"));
        let role = message["role"].as_str().unwrap_or_default();
        let trust = match role {
            "system" | "developer" => Trust::Trusted,
            "user" => Trust::User,
            "assistant" => Trust::Unknown,
            "tool" | "function" => Trust::Untrusted,
            _ => {
                return Err(invalid(
                    "its `role` must be system, developer, user, assistant or tool",
                ));
            }
        };
        let mut text = match &message["content"] {
            Value::String(text) => text.clone(),
            Value::Array(parts) => {
                let texts = parts.iter().filter_map(|part| part["text"].as_str().or(part.as_str()));
                texts.collect::<Vec<_>>().join("\n")
            }
            Value::Null => String::new(),
            _ => return Err(invalid("its `content` must be a text, a list of parts or null")),
        };
        if let Some(name) = message["name"].as_str().filter(|_| !text.trim().is_empty()) {
            text = format!("{name}: {text}");
        }
        let at = Some(&message["at"]).filter(|at| !at.is_null());
        let at =
            at.map(|at| at.as_str().and_then(time::parse).ok_or_else(|| invalid(time::EXPECTED)));
        Ok(Self { role, trust, text, at: at.transpose()? })
    }

    /// An application may word its instructions anew for each request.
    fn is_spoken(&self) -> bool {
        self.trust != Trust::Trusted
    }

    fn sign(&self, signer: Signer) -> Signer {
        signer.field(self.role).field(&self.text)
    }
}

/// What tells each turn from all others of its chat, however much of that is sent: what it says,
/// what it answers, and how often that pair has come before.
fn identities(turns: &[Turn], chat: &Signer) -> Vec<KeyedHash> {
    let mut previous: Option<&Turn> = None;
    let mut seen = HashMap::<KeyedHash, i64>::default();
    let mut identities = Vec::new();
    for turn in turns {
        let answered = turn.is_spoken().then(|| previous.replace(turn)).flatten();
        let pair =
            answered.into_iter().chain([turn]).fold(chat.clone(), |signer, turn| turn.sign(signer));
        let count = seen.entry(pair.clone().hash()).or_default();
        *count += 1;
        identities.push(pair.number(*count).hash());
    }
    identities
}

impl Memory {
    /// Stores each turn that has text as a note, at its role's trust. Turns that the store has
    /// already, or that were erased, are left out. The outcome of each is in [`Remembered::turns`],
    /// and the whole counts as refused only if all are.
    pub fn remember_chat(&self, chat: NewChat) -> Result<Remembered> {
        self.actor.require(Role::Writer, "remember")?;
        if chat.messages.len() > MAX_MESSAGES {
            return Err(Error::Invalid(format!("`messages` may have {MAX_MESSAGES} messages")));
        }
        let ceiling = chat
            .trust
            .map_or(Ok(self.actor.max_trust()), |stated| self.actor.trust_of(Some(stated)))?;
        let subject = self.actor.subject_of(self.hasher(), chat.subject.as_deref())?.partitions;
        let turns =
            chat.messages.iter().enumerate().map(|(number, message)| Turn::read(number, message));
        let mut turns: Vec<Turn> = turns.collect::<Result<_>>()?;
        turns.retain(|turn| !turn.text.trim().is_empty());

        let stated_source = chat.source_ref.clone().filter(|source_ref| !source_ref.is_empty());
        let signer = self
            .hasher()
            .signer("turn")
            .field(subject.own.name())
            .field(stated_source.as_deref().unwrap_or_default());
        let mut identities = identities(&turns, &signer);
        let spoken: Vec<usize> =
            (0..turns.len()).filter(|&number| turns[number].is_spoken()).take(2).collect();
        let opening =
            spoken.first().and_then(|&first| identities.get(first)).or(identities.first());
        let opening =
            opening.ok_or_else(|| Error::Invalid("`messages` has no message with text".into()))?;
        let source_ref = stated_source.unwrap_or_else(|| name_of_chat(opening));
        // A history that was cut short at its start lacks what its first turn answers.
        if let [first, second] = spoken[..]
            && self.known_turn(&mut self.engine.store.read()?, &identities[second])?.is_some()
            && self.known_turn(&mut self.engine.store.read()?, &identities[first])?.is_none()
        {
            turns.remove(first);
            identities.remove(first);
        }

        let note = |(turn, identity): (Turn, KeyedHash)| {
            let mut metadata = chat.metadata.clone().unwrap_or_default();
            metadata.insert("role".into(), turn.role.into());
            NewNote {
                subject: chat.subject.clone(),
                domain: chat.domain.clone(),
                source_type: chat.source_type.clone(),
                source_ref: Some(source_ref.clone()),
                at: turn.at.or(chat.at),
                ttl_s: chat.ttl_s,
                turn: Some(identity),
                ..NewNote::new(turn.text).trust(turn.trust.min(ceiling)).metadata(metadata.into())
            }
        };
        let notes = turns.into_iter().zip(identities).map(note).collect();
        let turns: Vec<Remembered> =
            self.remember_many(notes).into_iter().collect::<Result<_>>()?;
        let refused =
            turns.first().filter(|_| turns.iter().all(|turn| turn.status != Status::Stored));
        let whole = refused.cloned().unwrap_or_else(|| Remembered::new(Status::Stored, None, None));
        let redacted = turns.iter().any(|turn| turn.redacted);
        Ok(Remembered {
            redacted,
            unchanged: turns.iter().all(|turn| turn.unchanged),
            turns,
            ..whole
        })
    }
}

/// In letters alone, so that no control takes it for a number or a secret.
fn name_of_chat(opening: &KeyedHash) -> String {
    let letter = |digit: char| char::from(b'a' + digit.to_digit(16).unwrap_or_default() as u8);
    format!("chat-{}", opening.as_str().chars().take(12).map(letter).collect::<String>())
}
