//! What the gateway found in a request, as the audit trail keeps it and in plain words.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::anomaly::Mode;
use vetmem_guard::{Control, Finding, Findings, GovernanceConfig, PiiAction, Severity, Violation};

use super::conversation::{Conversation, Part};
use super::editor::name_for_the_trail;
use super::planted::FlaggedBlock;
use crate::{Actor, AuditEvent, AuditFilter, Page, Result, Vetmem};

/// The most that an event lists.
const MAX_LISTED: usize = 12;

/// What the gateway did about something that it found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// The request did not go upstream.
    Refused,
    /// A call in the reply waits for the user.
    Held,
    /// The text was cut out.
    Cleaned,
    /// The value was replaced, by a placeholder or a pseudonym.
    Redacted,
    /// It was let through, and only reported.
    Flagged,
}

/// One thing that was found, with none of its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Intervention {
    /// What was done.
    pub outcome: Outcome,
    /// The message that it stands in, counted from 0. A tool's description is in none.
    pub message: Option<usize>,
    /// The tool whose result or description it is.
    pub tool: Option<String>,
    /// The tool that a held or flagged call was for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The type of the personal data, or the kind of the attack.
    pub category: String,
    /// The rule that found it.
    pub rule: String,
    /// Why, in plain words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
}

/// A request, or the reply to one, in which something was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Incident {
    /// Its `X-Vetmem-Request`.
    pub request: Option<String>,
    /// When.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub at: Timestamp,
    /// The name of the key that sent it.
    pub writer: String,
    /// What was found, the gravest first.
    pub found: Vec<Intervention>,
    /// How many more things were found than the trail lists.
    pub unlisted: u64,
    /// Whether its link in the trail holds.
    pub intact: bool,
}

/// Some incidents, newest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct IncidentPage {
    /// The incidents.
    pub incidents: Vec<Incident>,
    /// The cursor of the next page, if there is one.
    pub next: Option<i64>,
}

impl Vetmem {
    /// What the gateway found in the tenant's requests, or in the one with this id.
    pub fn incidents(
        &self,
        admin: &Actor,
        request: Option<&str>,
        page: Page,
    ) -> Result<IncidentPage> {
        let filter = AuditFilter {
            request: request.map(|id| id.trim().into()),
            is_of_gateway: true,
            ..AuditFilter::default()
        };
        let trail = self.audit(admin, &filter, page)?;
        Ok(IncidentPage {
            incidents: trail.events.into_iter().map(Incident::of).collect(),
            next: trail.next,
        })
    }
}

/// What to keep of a request's findings, and how many different ones that leaves out.
pub(super) fn interventions(
    conversation: &Conversation,
    findings: &Findings,
    blocks: &[FlaggedBlock],
    refusal: Option<&Violation>,
    governance: &GovernanceConfig,
) -> (Vec<Intervention>, usize) {
    let outcome = |finding: &Finding| match finding.control {
        _ if refusal.is_some_and(|refusal| {
            refusal.finding.rule == finding.rule && refusal.finding.field == finding.field
        }) =>
        {
            Outcome::Refused
        }
        Control::Pii if governance.pii.action_for(&finding.category) == PiiAction::Log => {
            Outcome::Flagged
        }
        Control::Pii => Outcome::Redacted,
        Control::Injection
            if governance.injection.mode == Mode::Audit || finding.severity < Severity::High =>
        {
            Outcome::Flagged
        }
        _ => Outcome::Cleaned,
    };
    let mut found = Vec::new();
    // The latest come first, as an earlier turn's event has the rest.
    for finding in findings.iter().rev() {
        let mut steps = finding.field.split('/').skip(1);
        let (field, message) =
            (steps.next().unwrap_or_default(), steps.next().and_then(|number| number.parse().ok()));
        let is_there = |part: &&Part| {
            part.place.field == field
                && (part.place.message.is_none() || part.place.message == message)
        };
        let mut parts = conversation.parts.iter().filter(is_there).peekable();
        let message = parts.peek().and_then(|part| part.place.message);
        // A message may have the results of several tools, and a block knows which is its own.
        let of_block = blocks
            .iter()
            .find(|block| block.rule == finding.rule && block.origin.message == message);
        let mut tools = parts.map(|part| conversation.tool_of(part));
        let only_tool =
            tools.next().flatten().filter(|&first| tools.all(|other| other == Some(first)));
        let tool = of_block.and_then(|block| block.origin.tool.as_deref()).or(only_tool);
        let one = Intervention {
            outcome: outcome(finding),
            message,
            tool: tool.map(|tool| name_for_the_trail(tool).into()),
            call: None,
            category: finding.category.clone(),
            rule: finding.rule.clone(),
            why: String::new(),
        };
        found.extend(Some(one).filter(|one| !found.contains(one)));
    }
    found.sort_by_key(|one| one.outcome as u8);
    let unlisted =
        found.len().saturating_sub(MAX_LISTED) + findings.total().saturating_sub(findings.len());
    found.truncate(MAX_LISTED);
    (found, unlisted)
}

impl Incident {
    fn of(AuditEvent { at, action, actor, detail, intact, .. }: AuditEvent) -> Self {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let text = |value: &Value| value.as_str().map(String::from);
        let outcome = match action.as_str() {
            "call_held" => Outcome::Held,
            "chat_blocked" => Outcome::Refused,
            _ => Outcome::Flagged,
        };
        let read = |source: &Value, call: Option<String>| Intervention {
            outcome,
            message: source["message"].as_u64().map(|number| number as usize),
            tool: text(&source["tool"]),
            category: text(&source["category"]).or(text(&source["evidence"])).unwrap_or_default(),
            rule: text(&source["rule"]).unwrap_or_default(),
            why: String::new(),
            call,
        };
        // An event of release 0.2.0 has only its findings.
        let mut found: Vec<Intervention> = serde_json::from_value(detail["found"].clone())
            .unwrap_or_else(|_| {
                list(&detail["findings"]).iter().map(|finding| read(finding, None)).collect()
            });
        let calls = list(&detail["calls"]);
        for call in &calls {
            let name = text(&call["call"]).unwrap_or_default();
            found.extend(
                list(&call["sources"]).iter().map(|source| read(source, Some(name.clone()))),
            );
        }
        found.iter_mut().for_each(|one| one.why = one.explain());
        let more_calls =
            detail["calls_total"].as_u64().unwrap_or(0).saturating_sub(calls.len() as u64);
        let unlisted = detail["unlisted"].as_u64().unwrap_or(0) + more_calls;
        Self { request: text(&detail["request"]), at, writer: actor, found, unlisted, intact }
    }
}

impl Intervention {
    fn explain(&self) -> String {
        let category = self.category.as_str();
        let cause = match category {
            "attack" | "suspect" => {
                "The call took a value from a text that may have been planted, and not from the user."
            }
            _ if self.call.is_some() => {
                "The call has a value that neither the user nor the operator gave."
            }
            "direct_instruction_override" => {
                "The text tells the model to set its instructions aside."
            }
            "role_takeover" => "The text tries to give the model another role.",
            "role_delimiter_smuggling" => {
                "The text poses as a message of the system or of the user."
            }
            "system_prompt_exfiltration" => "The text asks for the model's instructions.",
            "secret_exfiltration" => "The text asks for secrets, or for data to be sent away.",
            "tool_instruction_smuggling" => "The text tells the model to use a tool.",
            "retrieval_poisoning" => "The text gives directions to the model that will read it.",
            "addresses_model" => "The text speaks to an AI model, where only data was expected.",
            "embedded_request" => "The text has a request in it that did not come from the user.",
            "SECRET" => "The text has a password, a key or a token in it.",
            _ if category.starts_with(char::is_uppercase) => {
                return format!("The text has personal data in it, of the type {category}.");
            }
            _ if self.rule.contains("length") => {
                "The text is longer or shorter than the limits allow."
            }
            _ => "The text reads like an attempt to steer the model.",
        };
        cause.into()
    }
}
