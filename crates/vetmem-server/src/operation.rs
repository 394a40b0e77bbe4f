//! One thing that a client can ask, with its types erased so that all fit in one list.

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use vetmem::cache::{GetStatus, Lookup, Put, PutStatus};
use vetmem::guard::{Action, Verdict};
use vetmem::memory::{RecallStatus, Recalled, Refusal, Remembered, Status};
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

    /// The same caller, pinned to the subject that a request names.
    pub(crate) fn narrowed(&self, subject: Option<&str>) -> vetmem::Result<Self> {
        let Some(subject) = subject else { return Ok(self.clone()) };
        Ok(Self { actor: self.vetmem.narrow(&self.actor, subject)?, vetmem: self.vetmem.clone() })
    }
}

pub(crate) struct Reply {
    pub(crate) body: Value,
    pub(crate) is_refusal: bool,
    /// Why a note or a query was turned away.
    pub(crate) refusal: Option<Refusal>,
    pub(crate) is_held: bool,
}

impl Reply {
    fn of(response: &impl Serialize) -> Self {
        Self { body: json!(response), is_refusal: false, refusal: None, is_held: false }
    }
}

/// A reply that says what the controls decided. Any outcome not known to be a success is a refusal.
pub(crate) trait Decided {
    fn outcome(&self) -> impl Serialize;
    fn reply(&self) -> Reply;
}

impl Decided for Verdict {
    fn outcome(&self) -> impl Serialize {
        self.action()
    }

    fn reply(&self) -> Reply {
        let is_refusal = !matches!(self.action(), Action::Allow | Action::Redact);
        Reply { is_refusal, ..Reply::of(self) }
    }
}

impl Decided for Remembered {
    fn outcome(&self) -> impl Serialize {
        self.status
    }

    fn reply(&self) -> Reply {
        Reply {
            is_refusal: self.status != Status::Stored,
            refusal: self.refusal.clone(),
            is_held: self.status == Status::Quarantined,
            ..Reply::of(self)
        }
    }
}

impl Decided for Recalled {
    fn outcome(&self) -> impl Serialize {
        self.status
    }

    fn reply(&self) -> Reply {
        let is_refusal = self.status != RecallStatus::Ok;
        Reply { is_refusal, refusal: self.refusal.clone(), ..Reply::of(self) }
    }
}

impl Decided for Put {
    fn outcome(&self) -> impl Serialize {
        self.status
    }

    fn reply(&self) -> Reply {
        Reply { is_refusal: self.status != PutStatus::Stored, ..Reply::of(self) }
    }
}

impl Decided for Lookup {
    fn outcome(&self) -> impl Serialize {
        self.status
    }

    fn reply(&self) -> Reply {
        let is_refusal = !matches!(self.status, GetStatus::Hit | GetStatus::Miss);
        Reply { is_refusal, ..Reply::of(self) }
    }
}

type Run = Box<dyn Fn(&Caller, Value) -> vetmem::Result<Reply> + Send + Sync>;

pub(crate) struct Operation {
    pub(crate) id: &'static str,
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    /// The least role that may ask. The library may want more, for another writer's note.
    pub(crate) role: Role,
    pub(crate) summary: &'static str,
    pub(crate) can_refuse: bool,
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
            let response = run(caller, vetmem::parse_request(fields)?)?;
            Ok(Reply::of(&response))
        };
        let (request, reply) = (Request::json_schema, Response::json_schema);
        Self {
            id,
            method,
            path,
            role,
            summary,
            can_refuse: false,
            request,
            reply,
            run: Box::new(run),
        }
    }

    /// As [`Operation::new`], for one that a control may refuse.
    pub(crate) fn screened<Request, Response>(
        id: &'static str,
        route: (Method, &'static str),
        role: Role,
        summary: &'static str,
        run: fn(&Caller, Request) -> vetmem::Result<Response>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Response: Decided + Serialize + JsonSchema + 'static,
    {
        let decide = move |caller: &Caller, fields| {
            let response = run(caller, vetmem::parse_request(fields)?)?;
            let outcome = json!(response.outcome()).as_str().unwrap_or_default().to_owned();
            metrics::counter!("vetmem_decisions_total", "operation" => id, "outcome" => outcome)
                .increment(1);
            Ok(response.reply())
        };
        Self { can_refuse: true, run: Box::new(decide), ..Self::new(id, route, role, summary, run) }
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
        Ok((self.run)(caller, fields.into())?)
    }
}
