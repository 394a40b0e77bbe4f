//! The providers' routes that the gateway serves, and those that it refuses.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, on};
use vetmem::gateway::{ChatCompletions, Embeddings, Messages, Responses};

use super::address::Errand;
use super::serve::{Gateway, Handling};
use crate::admission::Admission;
use crate::intake::{Admitted, Terms};
use crate::observe::Observed;
use crate::rejection::{Dialect, Rejection};

struct Route {
    method: Method,
    /// Under the provider's base URL.
    path: &'static str,
    /// `None` if both providers have it.
    dialect: Option<Dialect>,
    handling: Handling,
}

const fn route(
    method: Method,
    path: &'static str,
    dialect: Option<Dialect>,
    handling: Handling,
) -> Route {
    Route { method, path, dialect, handling }
}

const OPENAI: Option<Dialect> = Some(Dialect::OpenAi);
const ANTHROPIC: Option<Dialect> = Some(Dialect::Anthropic);

static ROUTES: [Route; 12] = [
    route(Method::POST, "chat/completions", OPENAI, Handling::Answered(&ChatCompletions)),
    route(Method::POST, "responses", OPENAI, Handling::Answered(&Responses)),
    route(Method::POST, "responses/input_tokens", OPENAI, Handling::Screened(&Responses)),
    route(Method::POST, "conversations", OPENAI, Handling::Screened(&Responses)),
    route(Method::POST, "embeddings", OPENAI, Handling::Screened(&Embeddings)),
    route(Method::GET, "responses/{id}", OPENAI, Handling::Kept),
    route(Method::DELETE, "responses/{id}", OPENAI, Handling::Kept),
    route(Method::POST, "responses/{id}/cancel", OPENAI, Handling::Kept),
    route(Method::POST, "messages", ANTHROPIC, Handling::Answered(&Messages)),
    route(Method::POST, "messages/count_tokens", ANTHROPIC, Handling::Screened(&Messages)),
    route(Method::GET, "models", None, Handling::Passed),
    route(Method::GET, "models/{*id}", None, Handling::Passed),
];

/// These carry a prompt in a shape that is not screened. Any other unknown route is refused too.
const UNSCREENED: [&str; 6] = [
    "completions",
    "responses/compact",
    "conversations/{*rest}",
    "batches",
    "messages/batches",
    "complete",
];

/// What comes before a route: at either provider, and in the three forms of Azure's.
const BASES: [&str; 4] = ["/v1", "/openai", "/openai/v1", "/openai/deployments/{deployment}"];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>(
    admission: &Arc<Admission>,
) -> std::io::Result<Router<S>> {
    let gateway = Arc::new(Gateway::new(admission)?);
    let mut router = Router::new();
    for route in &ROUTES {
        let gateway = Arc::clone(&gateway);
        let handler = move |admitted, parts| answer(gateway, route, admitted, parts);
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::POST);
        let guarded =
            Terms::of_conversation(admission).spoken_in(route.dialect).guard(on(method, handler));
        let bases = if route.dialect == ANTHROPIC { &BASES[..1] } else { &BASES };
        for base in bases {
            router = router.route(&format!("{base}/{}", route.path), guarded.clone());
        }
    }
    let refuse = async |headers: HeaderMap| {
        let why = "the gateway does not screen this route, and so does not serve it";
        Rejection::new(StatusCode::NOT_FOUND, "not_found", why)
            .spoken_in(Dialect::of_caller(&headers))
    };
    Ok(UNSCREENED
        .iter()
        .fold(router, |router, path| router.route(&format!("/v1/{path}"), any(refuse))))
}

async fn answer(
    gateway: Arc<Gateway>,
    route: &'static Route,
    admitted: Admitted,
    mut parts: Parts,
) -> Response {
    let dialect = route.dialect.unwrap_or_else(|| Dialect::of_caller(&parts.headers));
    let request_id = parts.extensions.get::<Observed>().cloned().unwrap_or_default().id;
    let parameters = RawPathParams::from_request_parts(&mut parts, &()).await.ok();
    let parameter = |name| {
        parameters.iter().flatten().find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
    };
    let errand = Errand {
        dialect,
        method: route.method.clone(),
        route: route.path,
        id: parameter("id"),
        deployment: parameter("deployment"),
        query: parts.uri.query().map(String::from),
        headers: parts.headers,
        request_id: request_id.clone(),
    };
    let answer = gateway.serve(route.handling, errand, admitted).await;
    ([("x-vetmem-request", request_id)], answer.map_err(|rejection| rejection.spoken_in(dialect)))
        .into_response()
}
