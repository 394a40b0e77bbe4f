//! Whom a request is for.

use serde_json::Value;

use super::protocol::Protocol;
use crate::Actor;

/// The end user, as a request names them before it is screened.
#[derive(Clone)]
pub(super) struct EndUser {
    /// The pointer of the field that names them.
    pub(super) field: &'static str,
    pub(super) name: String,
}

impl EndUser {
    /// `None` if the actor is pinned to a subject, or the request names nobody.
    pub(super) fn of(actor: &Actor, protocol: &dyn Protocol, request: &Value) -> Option<Self> {
        let named = |&field| match request.pointer(field)? {
            Value::String(name) if !name.is_empty() => Some(Self { field, name: name.clone() }),
            Value::Number(number) => Some(Self { field, name: number.to_string() }),
            _ => None,
        };
        protocol.subject_fields().iter().find_map(named).filter(|_| actor.subject().is_none())
    }
}
