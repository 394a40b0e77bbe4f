//! What stands between any request with a key and its work.

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use tokio::time::{Instant, timeout_at};

use crate::admission::{Admission, Ticket};
use crate::body;
use crate::observe::Observed;
use crate::operation::Operation;
use crate::rejection::Rejection;

/// What a route asks of a request.
pub(crate) struct Terms<'a> {
    /// Says which role it needs.
    operation: Option<&'a Operation>,
    max_body_bytes: usize,
}

impl<'a> Terms<'a> {
    pub(crate) fn of(admission: &Admission, operation: Option<&'a Operation>) -> Self {
        Self { operation, max_body_bytes: admission.limits().max_body_bytes }
    }

    pub(crate) fn of_chat(admission: &Admission) -> Self {
        Self { operation: None, max_body_bytes: admission.vetmem.config().gateway.max_body_bytes }
    }
}

/// Checks the key, reads the body and runs `handle`, all before one deadline.
pub(crate) async fn within_limits<T>(
    admission: &Admission,
    Terms { operation, max_body_bytes }: Terms<'_>,
    request: Request,
    handle: impl AsyncFnOnce(Ticket, Parts, Bytes) -> Result<T, Rejection>,
) -> Result<T, Rejection> {
    let (parts, unread) = request.into_parts();
    let deadline = Instant::now() + admission.timeout();
    let observed = parts.extensions.get::<Observed>().cloned().unwrap_or_default();
    let too_late = |status, message| move |_| Rejection::new(status, "timeout", message);

    let ticket = timeout_at(deadline, admission.admit(&parts.headers, &observed.id)).await;
    let ticket = ticket
        .map_err(too_late(StatusCode::GATEWAY_TIMEOUT, "the key could not be checked in time"))??;
    operation.iter().try_for_each(|operation| operation.permit(&ticket.caller.actor))?;

    let body = timeout_at(
        deadline,
        body::read(unread, max_body_bytes, admission.limits().max_body_values),
    )
    .await;
    let body =
        body.map_err(too_late(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))??;
    observed.mark_body_read();

    let overdue = "this took longer than server.request_timeout_s; a write may yet take effect";
    timeout_at(deadline, handle(ticket, parts, body))
        .await
        .map_err(too_late(StatusCode::GATEWAY_TIMEOUT, overdue))?
}

/// A page on another site gets nothing, even if it has a key. Under DNS rebinding such a page
/// looks like our own, so without `any_host` only a loopback name counts as that.
pub(crate) fn check_origin(
    admission: &Admission,
    headers: &HeaderMap,
    any_host: bool,
) -> Result<(), Rejection> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let origin = origin.to_str().unwrap_or_default();
    let host = origin.split_once("://").map(|(_, host)| host);
    let is_own = host
        .filter(|host| headers.get(header::HOST).is_some_and(|own| own == host))
        .is_some_and(|host| {
            let name = host
                .trim_end_matches(|sign: char| sign.is_ascii_digit())
                .strip_suffix(':')
                .unwrap_or(host);
            any_host || ["localhost", "127.0.0.1", "[::1]"].contains(&name)
        });
    if is_own || admission.limits().allowed_origins.iter().any(|allowed| allowed == origin) {
        return Ok(());
    }
    Err(Rejection::forbidden("this origin is not in server.allowed_origins"))
}
