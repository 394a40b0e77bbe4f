//! LiteLLM's generic guardrail API. It calls before the model with the messages, and after it with
//! the reply's texts, which get the originals of that call's pseudonyms back.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::routing::post;
use axum::{Json, Router};
use moka::sync::Cache;
use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::gateway::Originals;

use crate::admission::Admission;
use crate::intake::{Terms, check_origin, within_limits};
use crate::operation::Caller;
use crate::rejection::Rejection;

/// The originals wait this long for the reply, in this much memory.
const KEPT_FOR: Duration = Duration::from_mins(15);
const BUDGET_BYTES: u64 = 32 << 20;

#[derive(Clone)]
struct Guardrail {
    admission: Arc<Admission>,
    /// By tenant, key and call.
    originals: Cache<String, Originals>,
}

#[derive(Deserialize)]
struct Check {
    input_type: Stage,
    litellm_call_id: Option<String>,
    texts: Option<Vec<String>>,
    structured_messages: Option<Vec<Value>>,
    tools: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Request,
    Response,
}

pub(crate) fn routes<S>(admission: &Arc<Admission>) -> Router<S> {
    let weigh = |call: &String, originals: &Originals| {
        (call.len() + originals.bytes()).try_into().unwrap_or(u32::MAX)
    };
    let originals =
        Cache::builder().max_capacity(BUDGET_BYTES).weigher(weigh).time_to_idle(KEPT_FOR).build();
    let guardrail = Guardrail { admission: Arc::clone(admission), originals };
    Router::new().route("/beta/litellm_basic_guardrail_api", post(answer)).with_state(guardrail)
}

async fn answer(
    State(guardrail): State<Guardrail>,
    request: Request,
) -> Result<Json<Value>, Rejection> {
    let admission = Arc::clone(&guardrail.admission);
    check_origin(&admission, request.headers(), true)?;
    within_limits(&admission, Terms::of_chat(&admission), request, async |ticket, _, body| {
        let check = move |caller: &Caller| {
            let fields: Value = serde_json::from_slice(&body)
                .map_err(|cause| Rejection::invalid(format!("the body is not JSON: {cause}")))?;
            guardrail.check(caller, vetmem::parse_request(fields)?)
        };
        ticket.work(check).await?.map(Json)
    })
    .await
}

impl Guardrail {
    fn check(&self, Caller { vetmem, actor }: &Caller, check: Check) -> Result<Value, Rejection> {
        let call =
            check.litellm_call_id.map(|id| json!([actor.tenant(), actor.writer(), id]).to_string());
        let texts = check.texts.unwrap_or_default();
        if matches!(check.input_type, Stage::Response) {
            let originals = call.and_then(|call| self.originals.get(&call));
            return Ok(originals
                .map_or(json!({ "action": "NONE" }), |originals| restored(&originals, &texts)));
        }

        // On routes that are no chat, the texts are all that there is.
        let messages = check.structured_messages.filter(|messages| texts_of(messages).eq(&texts));
        let is_chat = messages.is_some();
        let parts = || texts.iter().map(|text| json!({ "text": text })).collect::<Vec<_>>();
        let messages =
            messages.unwrap_or_else(|| vec![json!({ "role": "user", "content": parts() })]);
        let given = json!({ "messages": messages, "tools": check.tools });
        let turn = match vetmem.screen_chat(actor, given.clone())? {
            Ok(turn) => turn,
            Err(refused) => {
                return Ok(
                    json!({ "action": "BLOCKED", "blocked_reason": refused.violation.finding.message }),
                );
            }
        };
        if turn.request == given {
            return Ok(json!({ "action": "NONE" }));
        }
        if let Some(call) = call.filter(|_| !turn.originals.is_empty()) {
            self.originals.insert(call, turn.originals);
        }
        let screened = turn.request["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let tools = Some(&turn.request["tools"]).filter(|tools| **tools != given["tools"]);
        Ok(json!({
            "action": "GUARDRAIL_INTERVENED",
            "texts": texts_of(screened).collect::<Vec<_>>(),
            "structured_messages": is_chat.then_some(screened),
            "tools": tools,
        }))
    }
}

/// In the order in which LiteLLM lists them.
fn texts_of(messages: &[Value]) -> impl Iterator<Item = &str> {
    messages.iter().flat_map(|message| {
        let parts = message["content"].as_array().into_iter().flatten();
        message["content"]
            .as_str()
            .into_iter()
            .chain(parts.filter_map(|part| part["text"].as_str()))
    })
}

/// On a stream, each text is all that has come so far.
fn restored(originals: &Originals, texts: &[String]) -> Value {
    let mut restored = Vec::new();
    let mut held_back = Vec::new();
    for text in texts {
        let (whole, _) = originals.restore_text(text, false, true);
        let (sure, _) = originals.restore_text(text, false, false);
        held_back.push(whole.chars().count() - sure.chars().count());
        restored.push(whole);
    }
    json!({ "action": "GUARDRAIL_INTERVENED", "texts": restored, "stream_holdback_chars": held_back })
}
