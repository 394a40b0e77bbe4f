//! The routes, and what stands between a request and its operation.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on};
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use crate::admission::{Admission, Ticket};
use crate::api::OPERATIONS;
use crate::observe::{Observed, observe};
use crate::operation::Operation;
use crate::rejection::Rejection;
use crate::shares::Place;
use crate::{body, console, health, mcp, openapi};

type Shared = State<Arc<Admission>>;

const NUMERIC_PARAMETERS: [&str; 4] = ["limit", "cursor", "hours", "after"];

pub(crate) fn router(admission: Arc<Admission>, metrics: PrometheusHandle) -> Router {
    let mut router = Router::new();
    for operation in OPERATIONS.iter() {
        let method = MethodFilter::try_from(operation.method.clone()).unwrap_or(MethodFilter::POST);
        let handler = move |State(admission): Shared, request| async move {
            answer(&admission, operation, request).await
        };
        router = router.route(operation.path, on(method, handler));
    }
    let (document, tools) = (Json(openapi::document()), mcp::over_http(admission.limits()));
    let mcp = move |State(admission): Shared, request: Request| async move {
        check_origin(&admission, request.headers(), false)?;
        within_limits(&admission, None, request, async |ticket, mut parts, body| {
            parts.extensions.insert(ticket);
            Ok(tools.handle(Request::from_parts(parts, Body::from(body))).await.into_response())
        })
        .await
    };
    router
        .route("/mcp", any(mcp))
        .route("/openapi.json", get(document))
        .merge(health::routes(Arc::clone(&admission), metrics))
        .merge(console::routes())
        .fallback(async || {
            Rejection::new(StatusCode::NOT_FOUND, "not_found", "no such route; see /openapi.json")
        })
        .method_not_allowed_fallback(async || {
            let status = StatusCode::METHOD_NOT_ALLOWED;
            Rejection::new(status, "method_not_allowed", "not by that method; see /openapi.json")
        })
        .layer(middleware::from_fn(observe))
        .with_state(admission)
}

async fn answer(
    admission: &Admission,
    operation: &'static Operation,
    request: Request,
) -> Result<Response, Rejection> {
    check_origin(admission, request.headers(), true)?;
    within_limits(admission, Some(operation), request, async |ticket, mut parts, body| {
        let place = ticket.place.clone();
        let reply = ticket.run(operation, fields(operation, &mut parts, &body).await?).await?;
        let status =
            if reply.is_refusal { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK };
        let unsent = Unsent { json: reply.body.to_string(), _place: place };
        let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        Ok((status, json, Bytes::from_owner(unsent)).into_response())
    })
    .await
}

/// A reply keeps its request's place until it is sent, so slow readers use up their own share.
struct Unsent {
    json: String,
    _place: Option<Arc<Place>>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

/// Checks the key, reads the body and runs `handle`, all before one deadline.
async fn within_limits(
    admission: &Admission,
    operation: Option<&Operation>,
    request: Request,
    handle: impl AsyncFnOnce(Ticket, Parts, Bytes) -> Result<Response, Rejection>,
) -> Result<Response, Rejection> {
    let (parts, unread) = request.into_parts();
    let deadline = Instant::now() + admission.timeout();
    let observed = parts.extensions.get::<Observed>().cloned().unwrap_or_default();
    let too_late = |status, message| move |_| Rejection::new(status, "timeout", message);

    let ticket = timeout_at(deadline, admission.admit(&parts.headers, &observed.id)).await;
    let ticket = ticket
        .map_err(too_late(StatusCode::GATEWAY_TIMEOUT, "the key could not be checked in time"))??;
    operation.iter().try_for_each(|operation| operation.permit(&ticket.caller.actor))?;

    let body = timeout_at(deadline, body::read(unread, admission.limits())).await;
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
fn check_origin(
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

/// The request as one object: its body, or else its query string and the id in its path.
async fn fields(
    operation: &Operation,
    parts: &mut Parts,
    body: &[u8],
) -> Result<Map<String, Value>, Rejection> {
    let query = Query::<HashMap<String, String>>::try_from_uri(&parts.uri);
    let Query(query) = query.map_err(|_| Rejection::invalid("the query string is malformed"))?;
    if operation.has_body() {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        return match serde_json::from_slice(if body.is_empty() { b"{}" } else { body }) {
            // Ignoring `?dry_run=true` would be the worst thing to do.
            _ if !query.is_empty() => {
                Err(Rejection::invalid("this route takes a JSON body, and no query string"))
            }
            Ok(Value::Object(fields)) => Ok(fields),
            Ok(_) => Err(Rejection::invalid("the body must be a JSON object")),
            Err(cause) => Err(Rejection::invalid(format!("the body is not JSON: {cause}"))),
        };
    }
    let typed = |(name, text): (String, String)| {
        let number =
            text.parse::<i64>().ok().filter(|_| NUMERIC_PARAMETERS.contains(&name.as_str()));
        (name, number.map_or_else(|| text.into(), Value::from))
    };
    let mut fields: Map<_, _> = query.into_iter().map(typed).collect();
    let path = RawPathParams::from_request_parts(parts, &()).await;
    let path = path.map_err(|_| Rejection::invalid("the path is not UTF-8"))?;
    fields.extend(path.iter().map(|(name, value)| (name.into(), value.into())));
    Ok(fields)
}
