//! Where HTTP serves each operation of the library's table.

use std::sync::LazyLock;

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vetmem::ops::{
    AnyOperation, Caller, JsonReply, Operation, audit, cache, erasure, notes, quarantine, scanning,
    transfer,
};

use crate::rejection::Rejection;

pub(crate) static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    vec![
        Route::new(Method::POST, "/v1/scan", &scanning::SCAN),
        Route::new(Method::POST, "/v1/scan/batch", &scanning::SCAN_MANY),
        Route::new(Method::POST, "/v1/check_calls", &scanning::CHECK_CALLS),
        Route::new(Method::POST, "/v1/notes", &notes::REMEMBER),
        Route::new(Method::POST, "/v1/recall", &notes::RECALL),
        Route::new(Method::GET, "/v1/notes", &notes::LIST_NOTES),
        Route::new(Method::GET, "/v1/notes/{id}", &notes::GET_NOTE),
        Route::new(Method::GET, "/v1/notes/{id}/history", &notes::HISTORY),
        Route::new(Method::DELETE, "/v1/notes/{id}", &erasure::FORGET),
        Route::new(Method::POST, "/v1/forget", &erasure::FORGET_MANY),
        Route::new(Method::POST, "/v1/sweep", &erasure::SWEEP),
        Route::new(Method::POST, "/v1/rescan", &scanning::RESCAN),
        Route::new(Method::POST, "/v1/export", &transfer::EXPORT),
        Route::new(Method::POST, "/v1/import", &transfer::IMPORT),
        Route::new(Method::GET, "/v1/stats", &notes::STATS),
        Route::new(Method::POST, "/v1/cache/put", &cache::CACHE_PUT),
        Route::new(Method::POST, "/v1/cache/get", &cache::CACHE_GET),
        Route::new(Method::POST, "/v1/cache/invalidate", &cache::CACHE_INVALIDATE),
        Route::new(Method::POST, "/v1/cache/reject", &cache::CACHE_REJECT),
        Route::new(Method::GET, "/v1/cache/entries", &cache::CACHE_LIST),
        Route::new(Method::POST, "/v1/cache/entries/{id}/reject", &cache::CACHE_REJECT_ENTRY),
        Route::new(Method::POST, "/v1/cache/check", &cache::CACHE_CHECK),
        Route::new(Method::POST, "/v1/cache/export", &transfer::CACHE_EXPORT),
        Route::new(Method::GET, "/v1/cache/stats", &cache::CACHE_STATS),
        Route::new(Method::GET, "/v1/quarantine", &quarantine::LIST_QUARANTINE),
        Route::new(Method::GET, "/v1/quarantine/{id}", &quarantine::REVIEW),
        Route::new(Method::POST, "/v1/quarantine/{id}/release", &quarantine::RELEASE),
        Route::new(Method::POST, "/v1/quarantine/{id}/reject", &quarantine::REJECT),
        Route::new(Method::GET, "/v1/audit", &audit::AUDIT),
        Route::new(Method::POST, "/v1/audit/prune", &audit::PRUNE_AUDIT),
        Route::new(Method::POST, "/v1/audit/acknowledge", &audit::ACKNOWLEDGE),
        Route::new(Method::GET, "/v1/incidents", &audit::INCIDENTS),
        Route::new(Method::GET, "/v1/activity", &audit::ACTIVITY),
        Route::new(Method::GET, "/v1/firings", &audit::FIRINGS),
        Route::new(Method::GET, "/v1/records/{id}", &notes::INSPECT),
        Route::new(Method::POST, "/v1/try", &scanning::TRY),
        Route::new(Method::GET, "/v1/whoami", &notes::WHOAMI),
    ]
});

pub(crate) struct Route {
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    pub(crate) operation: &'static dyn AnyOperation,
    pub(crate) request: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) reply: fn(&mut SchemaGenerator) -> Schema,
}

impl Route {
    fn new<Request, Reply>(
        method: Method,
        path: &'static str,
        operation: &'static Operation<Request, Reply>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema,
        Reply: Serialize + JsonSchema,
    {
        Self { method, path, operation, request: Request::json_schema, reply: Reply::json_schema }
    }

    /// Whether its request is a JSON body, and not just its path and query string.
    pub(crate) fn has_body(&self) -> bool {
        self.method == Method::POST && !self.path.contains("{id}")
    }

    /// Does the work, and so blocks.
    pub(crate) fn call(
        &self,
        caller: &Caller,
        mut fields: Map<String, Value>,
    ) -> Result<JsonReply, Rejection> {
        let tenant = fields.shift_remove("tenant").filter(|tenant| !tenant.is_null());
        if tenant.is_some_and(|tenant| tenant != caller.actor.tenant()) {
            return Err(Rejection::forbidden(
                "the request names a tenant that is not the caller's",
            ));
        }
        let reply = self.operation.call(caller, fields.into())?;
        if reply.decision.is_some() {
            let outcome = reply.body["status"].as_str().or(reply.body["action"].as_str());
            let labels = [
                ("operation", self.operation.name().to_owned()),
                ("outcome", outcome.unwrap_or_default().to_owned()),
            ];
            metrics::counter!("vetmem_decisions_total", &labels).increment(1);
        }
        Ok(reply)
    }
}
