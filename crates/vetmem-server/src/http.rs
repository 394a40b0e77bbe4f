//! The routes, and what stands between a request and its operation.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, MatchedPath, Query, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on};
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::{Map, Value, json};
use tokio::time::timeout_at;

use crate::admission::{Admission, Ticket, off_runtime};
use crate::api::OPERATIONS;
use crate::operation::Operation;
use crate::rejection::Rejection;
use crate::{console, mcp, openapi};

type Shared = State<Arc<Admission>>;

const NUMERIC_PARAMETERS: [&str; 3] = ["limit", "cursor", "hours"];

const SAFETY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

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
        let ticket = admission.admit(request.headers()).await?;
        within_limits(&admission, ticket, request, async |ticket, mut parts, body| {
            parts.extensions.insert(ticket);
            Ok(tools.handle(Request::from_parts(parts, Body::from(body))).await.into_response())
        })
        .await
    };
    router
        .route("/mcp", any(mcp))
        .route("/openapi.json", get(document))
        .route("/healthz", get(Json(json!({ "status": "ok" }))))
        .route("/readyz", get(ready))
        .route("/metrics", get(move || std::future::ready(metrics.render())))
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

async fn ready(State(admission): Shared) -> Result<Json<Value>, Rejection> {
    off_runtime(move || admission.vetmem.ping()).await??;
    Ok(Json(json!({ "status": "ok" })))
}

/// Counts every request by its route, never by its path, and marks every response as inert.
async fn observe(request: Request, next: Next) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let mut response = next.run(request).await;
    metrics::histogram!("vetmem_request_seconds", "route" => route.clone())
        .record(started.elapsed());
    let status = response.status().as_str().to_owned();
    metrics::counter!("vetmem_requests_total", "route" => route, "status" => status).increment(1);
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn answer(
    admission: &Admission,
    operation: &'static Operation,
    request: Request,
) -> Result<Response, Rejection> {
    check_origin(admission, request.headers(), true)?;
    let ticket = admission.admit(request.headers()).await?;
    operation.permit(&ticket.caller.actor)?;
    within_limits(admission, ticket, request, async |ticket, mut parts, body| {
        let reply = ticket.run(operation, fields(operation, &mut parts, &body).await?).await?;
        let status =
            if reply.is_refusal { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK };
        Ok((status, Json(reply.body)).into_response())
    })
    .await
}

/// Reads the body and runs `handle`, within the limits on size and time.
async fn within_limits(
    admission: &Admission,
    ticket: Ticket,
    request: Request,
    handle: impl AsyncFnOnce(Ticket, Parts, Bytes) -> Result<Response, Rejection>,
) -> Result<Response, Rejection> {
    let (limit, deadline) =
        (admission.limits().max_body_bytes, (Instant::now() + admission.timeout()).into());
    let too_large = || {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("a body may have {limit} bytes"),
        )
    };
    let (parts, body) = request.into_parts();
    let declared =
        parts.headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if declared.is_some_and(|length: usize| length > limit) {
        return Err(too_large());
    }
    let body = timeout_at(deadline, axum::body::to_bytes(body, limit)).await;
    let body = body.map_err(|_| {
        Rejection::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body came too slowly")
    })?;
    timeout_at(deadline, handle(ticket, parts, body.map_err(|_| too_large())?))
        .await
        .unwrap_or_else(|_| {
            let message =
                "this took longer than server.request_timeout_s; a write may yet take effect";
            Err(Rejection::new(StatusCode::GATEWAY_TIMEOUT, "timeout", message))
        })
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
                .trim_end_matches(|it: char| it.is_ascii_digit())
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
