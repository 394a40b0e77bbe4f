//! OpenAI's embeddings. Their input is no conversation, so only its size and personal data count.

use serde_json::Value;

use super::reader::{Reader, Voice, fields_of};
use crate::gateway::conversation::{Conversation, Place, Speaker, Unseen};
use crate::gateway::editor::Editor;
use crate::gateway::protocol::Protocol;
use crate::{Error, Result};

/// `POST /v1/embeddings`.
pub struct Embeddings;

impl Protocol for Embeddings {
    fn read<'a>(&self, request: &'a mut Value) -> Result<Conversation<'a>> {
        let mut reader = Reader::default();
        match &request["input"] {
            Value::Array(items) if items.iter().any(|item| item.is_number() || item.is_array()) => {
                reader.unseen(Unseen::Tokens);
            }
            Value::Array(_) | Value::String(_) => {}
            _ => return Err(Error::Invalid("`input` must be a text or a list of them".into())),
        }
        for (key, value) in fields_of(request, "input") {
            match key {
                "input" => {
                    reader.content(value, Voice::new(Speaker::Operator, Place::field("input")))
                }
                "user" => reader.label(value, "user"),
                _ => reader.other(key, value, Place::field("")),
            }
        }
        Ok(reader.finish())
    }

    fn wants_json(&self, _: &Value) -> bool {
        false
    }

    fn subject_fields(&self) -> &'static [&'static str] {
        &["/user"]
    }

    /// Its reply has no text.
    fn edit(&self, _: &mut Value, _: &mut Editor) {}
}
