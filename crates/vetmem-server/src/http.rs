//! The routes, and what stands between a request and its operation.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on};
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::{Map, Value};

use crate::admission::Admission;
use crate::api::OPERATIONS;
use crate::intake::{Terms, check_origin, within_limits};
use crate::observe::observe;
use crate::operation::Operation;
use crate::rejection::Rejection;
use crate::shares::Place;
use crate::{console, gateway, health, litellm, mcp, openapi};

type Shared = State<Arc<Admission>>;

const NUMERIC_PARAMETERS: [&str; 4] = ["limit", "cursor", "hours", "after"];

pub(crate) fn router(
    admission: Arc<Admission>,
    metrics: PrometheusHandle,
) -> std::io::Result<Router> {
    let mut router = Router::new();
    for operation in OPERATIONS.iter() {
        let method = MethodFilter::try_from(operation.method.clone()).unwrap_or(MethodFilter::POST);
        let handler = move |State(admission): Shared, request| async move {
            answer(&admission, operation, request).await
        };
        router = router.route(operation.path, on(method, handler));
    }
    let document = Json(openapi::document());
    let tools = mcp::over_http(admission.limits());
    let mcp = move |State(admission): Shared, request: Request| async move {
        check_origin(&admission, request.headers(), false)?;
        within_limits(
            &admission,
            Terms::of(&admission, None),
            request,
            async |ticket, mut parts, body| {
                let place = ticket.place.clone();
                parts.extensions.insert(ticket);
                let (head, reply) =
                    tools.handle(Request::from_parts(parts, Body::from(body))).await.into_parts();
                let json = axum::body::to_bytes(Body::new(reply), usize::MAX).await;
                let json = json.map_err(|cause| Rejection::unavailable("internal", cause))?;
                Ok((head, Body::from(Bytes::from_owner(Unsent { json, _place: place })))
                    .into_response())
            },
        )
        .await
    };
    Ok(router
        .route("/mcp", any(mcp))
        .route("/openapi.json", get(document))
        .merge(health::routes(Arc::clone(&admission), metrics))
        .merge(gateway::routes(&admission)?)
        .merge(litellm::routes(&admission))
        .merge(console::routes())
        .fallback(async || {
            Rejection::new(StatusCode::NOT_FOUND, "not_found", "no such route; see /openapi.json")
        })
        .method_not_allowed_fallback(async || {
            let status = StatusCode::METHOD_NOT_ALLOWED;
            Rejection::new(status, "method_not_allowed", "not by that method; see /openapi.json")
        })
        .layer(middleware::from_fn(observe))
        .with_state(admission))
}

async fn answer(
    admission: &Admission,
    operation: &'static Operation,
    request: Request,
) -> Result<Response, Rejection> {
    check_origin(admission, request.headers(), true)?;
    within_limits(
        admission,
        Terms::of(admission, Some(operation)),
        request,
        async |ticket, mut parts, body| {
            let place = ticket.place.clone();
            let reply = ticket.run(operation, fields(operation, &mut parts, &body).await?).await?;
            let status =
                if reply.is_refusal { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK };
            let unsent = Unsent { json: reply.body.to_string().into(), _place: place };
            let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
            Ok((status, json, Bytes::from_owner(unsent)).into_response())
        },
    )
    .await
}

/// A reply keeps its request's place until it is sent, so slow readers use up their own share.
struct Unsent {
    json: Bytes,
    _place: Option<Arc<Place>>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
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
