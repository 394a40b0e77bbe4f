//! A request as the controls see it, whatever its protocol.

use serde_json::Value;
use vetmem_guard::Trust;

/// The parts of one request, in the order in which the model reads them. Each borrows its place in
/// the request, so a change is written back as it is made, and all else stays untouched.
#[derive(Default)]
pub struct Conversation<'a> {
    pub(crate) parts: Vec<Part<'a>>,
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
    /// JSON that stands in the request as it is.
    Json(&'a mut Value),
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
    /// The application's labels for the request, which the model does not read.
    Label,
    /// A field that the protocol does not define.
    Nobody,
}

impl Speaker {
    pub(crate) fn trust(self) -> Trust {
        match self {
            Self::Operator | Self::Definition | Self::Label | Self::Nobody => Trust::Trusted,
            Self::UserNow | Self::UserBefore | Self::Model => Trust::User,
            Self::Tool => Trust::Untrusted,
        }
    }
}

/// Where a part stands in its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// The request's field, such as `messages`.
    pub(crate) field: &'static str,
    /// The message's number, if that field is a list of them.
    pub(crate) message: Option<usize>,
}

impl Place {
    pub(crate) fn field(field: &'static str) -> Self {
        Self { field, message: None }
    }

    pub(crate) fn message(field: &'static str, number: usize) -> Self {
        Self { field, message: Some(number) }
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
    pub(crate) fn add(&mut self, content: Content<'a>, speaker: Speaker, place: Place) {
        self.parts.push(Part { content, speaker, place });
    }

    /// Adds each string in `value` as prose.
    pub(crate) fn add_strings(&mut self, value: &'a mut Value, speaker: Speaker, place: Place) {
        each_string(value, &mut |text| self.add(Content::Prose(text), speaker, place));
    }
}

pub(crate) fn each_string<'a>(value: &'a mut Value, visit: &mut impl FnMut(&'a mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}

/// OpenAI refuses a name with a blank or a bracket in it.
pub(crate) fn as_name(text: &str) -> String {
    text.replace(' ', "_").replace(['<', '>', '[', ']'], "")
}
