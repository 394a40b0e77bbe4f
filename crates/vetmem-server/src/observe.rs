//! What every request gets, whatever its route: an id, a count, and the headers of its reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use tracing::field::Empty;

const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 128;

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

/// Goes with a request, in its extensions.
#[derive(Clone, Default)]
pub(crate) struct Observed {
    pub(crate) id: String,
    is_body_read: Arc<AtomicBool>,
}

impl Observed {
    pub(crate) fn mark_body_read(&self) {
        self.is_body_read.store(true, Ordering::Relaxed);
    }
}

/// The client's, if it is safe to put in a log.
fn request_id(headers: &HeaderMap) -> String {
    let is_plain = |id: &&str| {
        (1..=MAX_ID_BYTES).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(&byte))
    };
    let given = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    given.map_or_else(|| format!("{:024x}", fastrand::u128(..) >> 32), String::from)
}

/// A request is counted by its route, and never by its path.
pub(crate) async fn observe(mut request: Request, next: Next) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let is_body_read = Arc::new(AtomicBool::new(request.body().is_end_stream()));
    let observed = Observed { id: request_id(request.headers()), is_body_read };
    request.extensions_mut().insert(observed.clone());

    let started = Instant::now();
    let span =
        tracing::error_span!("request", id = observed.id, route, tenant = Empty, writer = Empty);
    let mut response = next.run(request).instrument(span).await;
    metrics::histogram!("vetmem_request_seconds", "route" => route.clone())
        .record(started.elapsed());
    let status = response.status().as_str().to_owned();
    metrics::counter!("vetmem_requests_total", "route" => route, "status" => status).increment(1);

    let headers = response.headers_mut();
    for (name, value) in SAFETY_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    HeaderValue::from_str(&observed.id)
        .into_iter()
        .for_each(|id| drop(headers.insert(REQUEST_ID, id)));
    if !observed.is_body_read.load(Ordering::Relaxed) {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_could_forge_a_log_line_is_replaced() {
        let id_of = |given: &str| {
            let mut headers = HeaderMap::new();
            headers.insert(REQUEST_ID, given.parse().unwrap());
            request_id(&headers)
        };
        assert_eq!(id_of("Root=1-67891233-abc"), "Root=1-67891233-abc");
        for given in ["", "a\" rule=\"b", &"a".repeat(129)] {
            assert_eq!(id_of(given).len(), 24);
        }
    }
}
