//! LiteLLM's guardrail route, and what a process keeps between the two checks of one call.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use moka::sync::Cache;
use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::gateway::{Editor, LiteLlm};
use vetmem::ops::Caller;

use crate::admission::Admission;
use crate::intake::{Admitted, Terms};
use crate::rejection::Rejection;

/// The editors wait this long for the reply, in this much memory.
const KEPT_FOR: Duration = Duration::from_mins(15);
const BUDGET_BYTES: u64 = 32 << 20;

#[derive(Clone)]
struct Guardrail {
    /// By tenant, key and call.
    editors: Cache<String, Editor>,
}

#[derive(Deserialize)]
struct Check {
    input_type: Stage,
    litellm_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Request,
    Response,
}

pub(crate) fn routes<S>(admission: &Arc<Admission>) -> Router<S> {
    let weigh = |call: &String, editor: &Editor| {
        (call.len() + editor.bytes()).try_into().unwrap_or(u32::MAX)
    };
    let editors =
        Cache::builder().max_capacity(BUDGET_BYTES).weigher(weigh).time_to_idle(KEPT_FOR).build();
    let route = Terms::of_conversation(admission).guard(post(answer));
    Router::new()
        .route("/beta/litellm_basic_guardrail_api", route)
        .with_state(Guardrail { editors })
}

async fn answer(
    State(guardrail): State<Guardrail>,
    Admitted { ticket, deadline, body, .. }: Admitted,
) -> Result<Json<Value>, Rejection> {
    let check = move |caller: &Caller| {
        let fields = serde_json::from_slice(&body)
            .map_err(|cause| Rejection::invalid(format!("the body is not JSON: {cause}")))?;
        guardrail.check(caller, fields)
    };
    deadline.keep(ticket.work(check)).await?.map(Json)
}

impl Guardrail {
    fn check(
        &self,
        Caller { vetmem, actor, .. }: &Caller,
        fields: Value,
    ) -> Result<Value, Rejection> {
        let about = json!({ "input_type": fields["input_type"], "litellm_call_id": fields["litellm_call_id"] });
        let Check { input_type, litellm_call_id } = vetmem::parse_request(about)?;
        let call =
            litellm_call_id.map(|id| json!([actor.tenant(), actor.writer(), id]).to_string());
        match input_type {
            Stage::Request => {
                let (answer, editor) = LiteLlm.before_model(vetmem, actor, fields)?;
                if let Some(call) = call.filter(|_| !editor.is_idle()) {
                    self.editors.insert(call, editor);
                }
                Ok(answer)
            }
            Stage::Response => match call.and_then(|call| self.editors.get(&call)) {
                Some(mut editor) => {
                    let answer = LiteLlm.after_model(fields, &mut editor)?;
                    editor.audit(vetmem, actor)?;
                    Ok(answer)
                }
                None => Ok(json!({ "action": "NONE" })),
            },
        }
    }
}
