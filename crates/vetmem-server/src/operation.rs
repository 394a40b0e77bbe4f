//! One thing that a client can ask, with its types erased so that all fit in one list.

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vetmem::{Actor, Cache, Memory, Role, Vetmem};

use crate::rejection::Rejection;

/// The store, and who is asking.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) vetmem: Vetmem,
    pub(crate) actor: Actor,
}

impl Caller {
    pub(crate) fn memory(&self) -> Memory {
        self.vetmem.memory(&self.actor)
    }

    pub(crate) fn cache(&self) -> Cache {
        self.vetmem.cache(&self.actor)
    }
}

pub(crate) struct Reply {
    pub(crate) body: Value,
    pub(crate) is_refusal: bool,
}

type Run = Box<dyn Fn(&Caller, Value) -> vetmem::Result<Value> + Send + Sync>;

pub(crate) struct Operation {
    pub(crate) id: &'static str,
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    /// The least role that may ask. The library may want more, for another writer's note.
    pub(crate) role: Role,
    pub(crate) summary: &'static str,
    /// The field of the reply that says whether a control refused, if one can.
    pub(crate) verdict: Option<&'static str>,
    pub(crate) request: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) reply: fn(&mut SchemaGenerator) -> Schema,
    run: Run,
}

impl Operation {
    pub(crate) fn new<Request, Response>(
        id: &'static str,
        (method, path): (Method, &'static str),
        role: Role,
        summary: &'static str,
        run: fn(&Caller, Request) -> vetmem::Result<Response>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Response: Serialize + JsonSchema + 'static,
    {
        let run = move |caller: &Caller, fields| {
            Ok(serde_json::json!(run(caller, vetmem::parse_request(fields)?)?))
        };
        let (request, reply) = (Request::json_schema, Response::json_schema);
        Self { id, method, path, role, summary, verdict: None, request, reply, run: Box::new(run) }
    }

    pub(crate) fn with_verdict_in(self, field: &'static str) -> Self {
        Self { verdict: Some(field), ..self }
    }

    /// Whether its request is a JSON body, and not just its path and query string.
    pub(crate) fn has_body(&self) -> bool {
        self.method == Method::POST && !self.path.contains("{id}")
    }

    pub(crate) fn permit(&self, actor: &Actor) -> Result<(), Rejection> {
        if actor.role() >= self.role {
            return Ok(());
        }
        Err(Rejection::forbidden(format!("this needs the {} role", self.role)))
    }

    /// Does the work, and so blocks.
    pub(crate) fn call(
        &self,
        caller: &Caller,
        mut fields: Map<String, Value>,
    ) -> Result<Reply, Rejection> {
        self.permit(&caller.actor)?;
        let tenant = fields.shift_remove("tenant").filter(|tenant| !tenant.is_null());
        if tenant.is_some_and(|tenant| tenant != caller.actor.tenant()) {
            return Err(Rejection::forbidden(
                "the request names a tenant that is not the caller's",
            ));
        }
        let body = (self.run)(caller, fields.into())?;
        let outcome = self.verdict.and_then(|field| body[field].as_str());
        if let Some(outcome) = outcome {
            metrics::counter!("vetmem_decisions_total", "operation" => self.id, "outcome" => outcome.to_owned()).increment(1);
        }
        Ok(Reply { is_refusal: matches!(outcome, Some("blocked" | "block" | "quarantined")), body })
    }
}
