//! A request as the controls see it, whatever its protocol.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::{Value, json};

/// The parts of one request, in the order in which the model reads them. Each borrows its place in
/// the request, so a change is written back as it is made, and all else stays untouched.
#[derive(Default)]
pub struct Conversation<'a> {
    pub(crate) parts: Vec<Part<'a>>,
    /// The names that parts refer to by number.
    pub(crate) tools: Vec<String>,
    /// For each signed block, how many parts come before it. Its signature may cover them.
    pub(crate) seals: Vec<usize>,
    /// What the model will be given that is not among the parts.
    pub(crate) unseen: Vec<Unseen<'a>>,
}

/// Something that the guard cannot read, by the request's field for it.
pub(crate) enum Unseen<'a> {
    /// Earlier turns, which the upstream keeps under this id.
    History { field: &'static str, id: &'a mut String },
    /// One item that the upstream keeps. Nothing shows whose it is.
    Item,
    /// The answer, which is fetched later.
    LateAnswer,
    /// Text that is given as token numbers.
    Tokens,
}

pub(crate) struct Part<'a> {
    pub(crate) content: Content<'a>,
    pub(crate) speaker: Speaker,
    pub(crate) place: Place,
}

pub(crate) enum Content<'a> {
    Prose(&'a mut String),
    /// A call's arguments, as text that must stay JSON.
    Arguments(&'a mut String),
    /// A speaker's name, which may have no blank and no bracket.
    Name(&'a mut String),
    /// A text file in base64, which starts at `offset`.
    File {
        encoded: &'a mut String,
        offset: usize,
        text: String,
    },
    /// JSON that stands in the request as it is.
    Json(&'a mut Value),
    /// The same, whose numbers are settings, and must stay numbers.
    Settings(&'a mut Value),
}

/// What the part around a file says of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Declared {
    Text,
    Nothing,
}

impl<'a> Content<'a> {
    /// The content of a `data:` URL or of bare base64, if that is text. A picture or a PDF is not.
    pub(crate) fn of_file(encoded: &'a mut String, declared: Declared) -> Option<Self> {
        let offset = match encoded.strip_prefix("data:").and_then(|url| url.split_once(',')) {
            Some((kind, _)) if kind.ends_with(";base64") => "data:,".len() + kind.len(),
            None if !encoded.contains(' ') => 0,
            _ => return Some(Self::Prose(encoded)),
        };
        let digits: Vec<u8> = encoded
            .bytes()
            .skip(offset)
            .filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=')
            .collect();
        let is_text = declared == Declared::Text || encoded.starts_with("data:text/");
        let text = match String::from_utf8(STANDARD_NO_PAD.decode(digits).ok()?) {
            Ok(text) => text,
            Err(other) if is_text => {
                encoding_rs::WINDOWS_1252.decode(other.as_bytes()).0.into_owned()
            }
            Err(_) => return None,
        };
        (!text.starts_with("%PDF")).then_some(Self::File { encoded, offset, text })
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Prose(text) | Self::Arguments(text) | Self::Name(text) => Cow::Borrowed(text),
            Self::File { text, .. } => Cow::Borrowed(text),
            Self::Json(value) | Self::Settings(value) => Cow::Owned(value.to_string()),
        }
    }

    /// Whether its text has to be JSON.
    pub(crate) fn is_json(&self) -> bool {
        matches!(self, Self::Arguments(_) | Self::Json(_) | Self::Settings(_))
    }

    /// Writes `new` back into the request, in the form that its place needs.
    pub(crate) fn rewrite(&mut self, new: String) {
        let as_json = || serde_json::from_str(&new).unwrap_or_else(|_| json!({}));
        match self {
            Self::Json(value) => **value = as_json(),
            Self::Settings(value) => **value = with_numbers_of(value, as_json()),
            // OpenAI refuses a name with a blank or a bracket in it.
            Self::Name(name) => **name = new.replace(' ', "_").replace(['<', '>', '[', ']'], ""),
            Self::Prose(text) | Self::Arguments(text) => **text = new,
            Self::File { encoded, offset, text } => {
                encoded.truncate(*offset);
                STANDARD.encode_string(&new, encoded);
                *text = new;
            }
        }
    }
}

fn with_numbers_of(old: &Value, new: Value) -> Value {
    match (old, new) {
        (Value::Number(_), _) => old.clone(),
        (Value::Array(old), Value::Array(new)) => {
            old.iter().zip(new).map(|(old, new)| with_numbers_of(old, new)).collect()
        }
        (Value::Object(old), Value::Object(new)) => old
            .values()
            .zip(new)
            .map(|(old, (key, new))| (key, with_numbers_of(old, new)))
            .collect(),
        (_, new) => new,
    }
}

/// Who says a part. It follows from the part, and not from the message around it: a tool's result
/// inside a user's message is the tool's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Speaker {
    /// The system prompt.
    Operator,
    /// The description of a tool, or of the answer's format.
    Definition,
    /// The user, in the message that is yet to be answered.
    UserNow,
    /// The user, in an earlier message.
    UserBefore,
    /// The model, in an earlier reply.
    Model,
    /// A tool's result, or any other text of a third party.
    Tool,
    /// Nobody, as in the request's labels and settings, and in a field that is not known here.
    Nobody,
}

/// Where a part stands in its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// The request's field, such as `messages`. It is empty for one that is not known here.
    pub(crate) field: &'static str,
    /// The message's number, if that field is a list of them.
    pub(crate) message: Option<usize>,
    /// The tool whose result or description it is, among the conversation's.
    pub(crate) tool: Option<usize>,
}

impl Place {
    pub(crate) fn field(field: &'static str) -> Self {
        Self { field, message: None, tool: None }
    }

    pub(crate) fn message(field: &'static str, number: usize) -> Self {
        Self { field, message: Some(number), tool: None }
    }

    /// As a JSON Pointer.
    pub(crate) fn pointer(self) -> String {
        match self.message {
            Some(number) => format!("/{}/{number}", self.field),
            None => format!("/{}", self.field),
        }
    }
}

impl<'a> Conversation<'a> {
    /// The name of the tool whose result or description a part is.
    pub(crate) fn tool_of(&self, part: &Part) -> Option<&str> {
        self.tools.get(part.place.tool?).map(String::as_str)
    }

    /// The numbers of the parts that the model reads as one text, for each such run of two or more.
    pub(crate) fn runs(&self) -> Vec<Vec<usize>> {
        let is_spoken = |&number: &usize| {
            let Part { content, speaker, .. } = &self.parts[number];
            matches!(content, Content::Prose(_))
                && matches!(speaker, Speaker::UserNow | Speaker::UserBefore | Speaker::Tool)
        };
        let spoken: Vec<usize> = (0..self.parts.len()).filter(is_spoken).collect();
        let voice = |&number: &usize| (self.parts[number].speaker, self.parts[number].place);
        spoken
            .chunk_by(|a, b| voice(a) == voice(b))
            .filter(|run| run.len() > 1)
            .map(Vec::from)
            .collect()
    }
}
