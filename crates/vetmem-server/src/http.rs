//! The routes, and what stands between a request and its operation.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::{Map, Value};
use vetmem::ops::Decision;

use crate::admission::Admission;
use crate::intake::{Admitted, Terms};
use crate::observe::observe;
use crate::rejection::Rejection;
use crate::routes::{ROUTES, Route};
use crate::shares::Place;
use crate::{console, gateway, health, litellm, mcp, openapi};

const MCP_METHODS: MethodFilter = MethodFilter::POST.or(MethodFilter::GET).or(MethodFilter::DELETE);

const NUMERIC_PARAMETERS: [&str; 4] = ["limit", "cursor", "hours", "after"];

pub(crate) fn router(
    admission: Arc<Admission>,
    metrics: PrometheusHandle,
) -> std::io::Result<Router> {
    let mut router = Router::new();
    for route in ROUTES.iter() {
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::POST);
        let handler = on(method, move |admitted, parts| answer(route, admitted, parts));
        router = router
            .route(route.path, Terms::of_operation(&admission, route.operation).guard(handler));
    }
    let document = Json(openapi::document());
    let tools = mcp::over_http(admission.limits());
    let mcp = move |Admitted { ticket, deadline, body, .. }, mut parts: Parts| {
        deadline.keep(async move {
            let place = ticket.place.clone();
            parts.extensions.insert(ticket);
            let (head, reply) =
                tools.handle(Request::from_parts(parts, Body::from(body))).await.into_parts();
            let json = axum::body::to_bytes(Body::new(reply), usize::MAX).await;
            let json = json.map_err(|cause| Rejection::unavailable("internal", cause))?;
            Ok((head, Body::from(Bytes::from_owner(Unsent { json, _place: place }))))
        })
    };
    Ok(router
        .route("/mcp", Terms::of_mcp(&admission).guard(on(MCP_METHODS, mcp)))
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
    route: &'static Route,
    Admitted { ticket, deadline, body, .. }: Admitted,
    mut parts: Parts,
) -> Result<Response, Rejection> {
    let place = ticket.place.clone();
    let reply = deadline.keep(ticket.run(route, fields(route, &mut parts, &body).await?)).await?;
    let status = match reply.decision {
        None | Some(Decision::Passed) => StatusCode::OK,
        Some(Decision::Held | Decision::Refused(_)) => StatusCode::UNPROCESSABLE_ENTITY,
    };
    let unsent = Unsent { json: reply.body.to_string().into(), _place: place };
    let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
    Ok((status, json, Bytes::from_owner(unsent)).into_response())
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
    route: &Route,
    parts: &mut Parts,
    body: &[u8],
) -> Result<Map<String, Value>, Rejection> {
    let query = Query::<HashMap<String, String>>::try_from_uri(&parts.uri);
    let Query(query) = query.map_err(|_| Rejection::invalid("the query string is malformed"))?;
    if route.has_body() {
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
    let mut fields = query.into_iter().map(typed).collect::<Result<Map<_, _>, _>>()?;
    let path = RawPathParams::from_request_parts(parts, &()).await;
    let path = path.map_err(|_| Rejection::invalid("the path is not UTF-8"))?;
    fields.extend(path.iter().map(|(name, value)| (name.into(), value.into())));
    Ok(fields)
}

/// A query string has only text, where a request may need a number or JSON.
fn typed((name, text): (String, String)) -> Result<(String, Value), Rejection> {
    let value = match text.parse::<i64>() {
        Ok(number) if NUMERIC_PARAMETERS.contains(&name.as_str()) => number.into(),
        _ if name == "filter" => serde_json::from_str(&text)
            .map(Value::Object)
            .map_err(|why| Rejection::invalid(format!("`filter` is not a JSON object: {why}")))?,
        _ => text.into(),
    };
    Ok((name, value))
}
