//! Tracing without the gateway, for an application that calls its model itself.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vetmem_guard::anomaly::Mode;
use vetmem_guard::steering::{CodeKey, Hold, PlantedBlock, Reason, without_attacks};

use super::editor::{Channel, Editor};
use super::originals::Originals;
use super::planted::{FlaggedBlock, Search};
use super::protocol::Protocol;
use super::protocols::{ChatCompletions, calls_in};
use super::turn::code_key;
use crate::policy::RecentVerdicts;
use crate::{Actor, Error, Result, Scanner, Vetmem};

/// A conversation whose last message is the model's reply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct CheckCalls {
    /// The messages, in the shape of OpenAI's chat completions.
    pub messages: Vec<Value>,
    /// The definitions of the tools, in the same shape.
    #[serde(default)]
    pub tools: Vec<Value>,
    /// The end user. A code confirms a call only for the subject that it was given to.
    pub subject: Option<String>,
    /// The codes of the calls that the user has confirmed.
    #[serde(default)]
    pub confirm: Vec<String>,
    /// Also gives the messages without their attacks, for the model to read.
    #[serde(default)]
    pub clean: bool,
}

impl CheckCalls {
    /// A check of the last of `messages`.
    pub fn new(messages: Vec<Value>) -> Self {
        Self { messages, ..Self::default() }
    }
}

/// What should become of a reply.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[must_use = "a call may be held"]
pub struct CheckedCalls {
    /// Each of the reply's calls.
    pub calls: Vec<CheckedCall>,
    /// How many calls and links are held.
    pub held: usize,
    /// What to tell the user, if anything is held.
    pub explanation: Option<String>,
    /// The reply's text without its held links, if it has any.
    pub text: Option<String>,
    /// What seems planted in the conversation.
    pub blocks: Vec<FlaggedBlock>,
    /// With `clean`, the messages without their attacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<Value>>,
}

/// Whether a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CallStatus {
    /// It may.
    Allowed,
    /// It must wait for the user.
    Held,
}

/// One call of a reply.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckedCall {
    /// Its id.
    pub id: Option<String>,
    /// The tool that it calls.
    pub tool: String,
    /// Whether it may run.
    pub status: CallStatus,
    /// Why it is held, or in `audit` mode would be.
    pub reasons: Vec<Reason>,
    /// What confirms it.
    pub code: Option<String>,
}

impl Vetmem {
    /// Traces the calls of a conversation's last message to where their values came from, under the
    /// settings of the actor's tenant. What is held is audited.
    ///
    /// ```no_run
    /// use vetmem::{Actor, CheckCalls, Vetmem};
    ///
    /// # let messages = Vec::new();
    /// let vetmem = Vetmem::open("./memory")?;
    /// let checked = vetmem.check_calls(&Actor::new("acme", "bot")?, CheckCalls::new(messages))?;
    /// if let Some(explanation) = checked.explanation {
    ///     println!("{explanation}");
    /// }
    /// # Ok::<(), vetmem::Error>(())
    /// ```
    pub fn check_calls(&self, actor: &Actor, request: CheckCalls) -> Result<CheckedCalls> {
        let tenant = actor.tenant();
        actor.subject_of(self.engine.hasher(tenant), request.subject.as_deref())?;
        let key = code_key(self, actor, request.subject.as_deref());
        let recent = self.planted_blocks.of_tenant(tenant);
        let (checked, editor) = check(self.scanner().for_tenant(tenant), &recent, key, request)?;
        editor.audit(self, actor).map(|()| checked)
    }
}

impl Scanner {
    /// As [`Vetmem::check_calls`], with no audit event. Its codes hold only for this scanner.
    pub fn check_calls(&self, request: CheckCalls) -> Result<CheckedCalls> {
        let key = self.notes.code_key(request.subject.as_deref());
        Ok(check(self, &RecentVerdicts::none(), key, request)?.0)
    }
}

fn check(
    scanner: &Scanner,
    recent: &RecentVerdicts<Vec<PlantedBlock>>,
    key: CodeKey,
    CheckCalls { mut messages, tools, confirm, clean, .. }: CheckCalls,
) -> Result<(CheckedCalls, Editor)> {
    let reply = messages.pop_if(|last| last["role"] == "assistant");
    if reply.is_none() && !clean {
        return Err(Error::Invalid("the last of `messages` must have the role `assistant`".into()));
    }
    let is_only_auditing = scanner.policy.governance.injection.mode == Mode::Audit;
    let search = Search { guard: &scanner.notes, config: &scanner.tool_calls, recent };
    let mut request = json!({ "tools": tools });
    request["messages"] = messages.into();
    let mut conversation = ChatCompletions.read(&mut request)?;
    if conversation.parts.iter().any(|part| part.content.text().len() > scanner.notes.max_bytes()) {
        return Err(Error::TooLarge("a text is past governance.limits.max_content_length".into()));
    }
    let planted = search.planted(&conversation);
    let blocks = planted.flagged(&conversation);
    let tracer =
        search.tracer(&conversation, &planted, key).map(|tracer| tracer.confirming(confirm));
    for (part, blocks) in conversation.parts.iter_mut().zip(&planted.0) {
        if clean && !is_only_auditing && !blocks.is_empty() {
            part.content.rewrite(without_attacks(&part.content.text(), blocks));
        }
    }
    let messages = request["messages"].as_array_mut().filter(|_| clean).map(std::mem::take);
    let messages = messages.map(|earlier| earlier.into_iter().chain(reply.clone()).collect());

    let mut editor = Editor::new(Originals::default(), tracer).auditing(is_only_auditing);
    let reply = reply.unwrap_or_default();
    if !(reply["tool_calls"].is_null() || reply["tool_calls"].is_array()) {
        return Err(Error::Invalid("`tool_calls` must be a list".into()));
    }
    let parts = reply["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    let given: String = parts.chain([&reply["content"]]).filter_map(Value::as_str).collect();
    let text = Some(editor.text(&given, Channel::Answer)).filter(|edited| *edited != given);
    let mut calls = Vec::new();
    for (id, call) in calls_in(&reply) {
        let before = editor.found();
        let status = if editor.permits(&call) { CallStatus::Allowed } else { CallStatus::Held };
        let hold = editor.hold(before).cloned();
        let (reasons, code) =
            hold.map(|Hold { reasons, code, .. }| (reasons, Some(code))).unwrap_or_default();
        calls.push(CheckedCall { id, tool: call.tool().into(), status, reasons, code });
    }
    let checked = CheckedCalls {
        calls,
        held: editor.held(),
        explanation: editor.explanation(),
        text,
        blocks,
        messages,
    };
    Ok((checked, editor))
}
