use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::caller::Caller;
use super::decision::{Decided, Decision};
use crate::runtime::json::parse_selection;
use crate::{Error, Result, Role, parse_request};

/// One thing that a caller can ask.
pub struct Operation<Request, Reply> {
    name: &'static str,
    role: Role,
    summary: &'static str,
    run: fn(&Caller, Request) -> Result<Reply>,
    /// For an operation that a control may refuse.
    decision: Option<fn(&Reply) -> Decision>,
    parse: fn(Value) -> Result<Request>,
}

impl<Request: DeserializeOwned, Reply> Operation<Request, Reply> {
    pub(super) const fn new(
        name: &'static str,
        role: Role,
        summary: &'static str,
        run: fn(&Caller, Request) -> Result<Reply>,
    ) -> Self {
        Self { name, role, summary, run, decision: None, parse: parse_request }
    }

    pub(super) const fn screened(
        name: &'static str,
        role: Role,
        summary: &'static str,
        run: fn(&Caller, Request) -> Result<Reply>,
    ) -> Self
    where
        Reply: Decided,
    {
        Self { name, role, summary, run, decision: Some(Reply::decision), parse: parse_request }
    }

    /// The same operation, in whose request no field may be null or empty.
    pub(super) const fn selecting(self) -> Self {
        self.read_by(parse_selection)
    }

    pub(super) const fn read_by(self, parse: fn(Value) -> Result<Request>) -> Self {
        Self { parse, ..self }
    }

    /// Does the work, and so blocks.
    pub fn run(&self, caller: &Caller, request: Request) -> Result<Reply> {
        require(self.role, caller)?;
        (self.run)(caller, request)
    }
}

fn require(role: Role, caller: &Caller) -> Result<()> {
    if caller.actor.role() >= role {
        return Ok(());
    }
    Err(Error::Forbidden(format!("this needs the {role} role")))
}

/// An [`Operation`] with JSON in place of its types, so that all of them fit in one list.
pub trait AnyOperation: Sync {
    /// Its name, which MCP, the metrics and the OpenAPI document show.
    fn name(&self) -> &'static str;

    /// The least role that may ask. Changing another writer's record may need more.
    fn role(&self) -> Role;

    /// What it does, in one line.
    fn summary(&self) -> &'static str;

    /// Whether a control may refuse it.
    fn can_refuse(&self) -> bool;

    /// Reads the request, does the work, and writes the reply.
    fn call(&self, caller: &Caller, request: Value) -> Result<JsonReply>;

    /// Checks the caller's role, which a server does before it reads a request's body.
    fn permit(&self, caller: &Caller) -> Result<()> {
        require(self.role(), caller)
    }
}

/// What [`AnyOperation::call`] gives.
#[derive(Clone, Debug)]
pub struct JsonReply {
    /// The reply.
    pub body: Value,
    /// What the controls decided, if the operation can be refused.
    pub decision: Option<Decision>,
}

impl<Request: DeserializeOwned, Reply: Serialize> AnyOperation for Operation<Request, Reply> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn role(&self) -> Role {
        self.role
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn can_refuse(&self) -> bool {
        self.decision.is_some()
    }

    fn call(&self, caller: &Caller, request: Value) -> Result<JsonReply> {
        self.permit(caller)?;
        let reply = (self.run)(caller, (self.parse)(request)?)?;
        Ok(JsonReply { body: json!(reply), decision: self.decision.map(|of| of(&reply)) })
    }
}
