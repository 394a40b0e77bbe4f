//! What was said in a conversation, and by whom.

use serde::Serialize;

use super::blocks::PlantedBlock;

/// One text of a conversation, as it was before anything was cut or redacted.
#[derive(Clone, Debug)]
pub struct Utterance {
    pub(super) text: String,
    pub(super) voice: Voice,
    pub(super) origin: Origin,
    pub(super) blocks: Vec<PlantedBlock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Voice {
    /// The operator, or a tool that the operator trusts.
    Operator,
    User,
    Model,
    /// A tool's description, which a third party may have written.
    Description,
    Untrusted,
}

/// Where an untrusted text came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Origin {
    /// The number of its message, from 0.
    pub message: Option<usize>,
    /// The tool whose result or description it is.
    pub tool: Option<String>,
}

impl Origin {
    /// The result of a tool, in a message.
    pub fn new(message: Option<usize>, tool: Option<&str>) -> Self {
        Self { message, tool: tool.map(String::from) }
    }

    /// The result of a tool.
    pub fn tool(name: &str) -> Self {
        Self::new(None, Some(name))
    }
}

impl Utterance {
    fn new(text: impl Into<String>, voice: Voice) -> Self {
        Self { text: text.into(), voice, origin: Origin::default(), blocks: Vec::new() }
    }

    /// The system prompt, or the result of a trusted tool. It vouches for its values.
    pub fn of_operator(text: impl Into<String>) -> Self {
        Self::new(text, Voice::Operator)
    }

    /// The user's own words. They vouch for their values, and may confirm a held call.
    pub fn of_user(text: impl Into<String>) -> Self {
        Self::new(text, Voice::User)
    }

    /// An earlier reply, or the arguments of an earlier call. It vouches for nothing.
    pub fn of_model(text: impl Into<String>) -> Self {
        Self::new(text, Voice::Model)
    }

    /// A tool's description. It vouches for nothing.
    pub fn description(text: impl Into<String>, origin: Origin, blocks: Vec<PlantedBlock>) -> Self {
        Self { origin, blocks, ..Self::new(text, Voice::Description) }
    }

    /// A tool's result or a document, with the blocks that seem planted in it.
    pub fn untrusted(text: impl Into<String>, origin: Origin, blocks: Vec<PlantedBlock>) -> Self {
        Self { origin, blocks, ..Self::new(text, Voice::Untrusted) }
    }

    pub(super) fn vouches(&self) -> bool {
        matches!(self.voice, Voice::Operator | Voice::User)
    }
}
