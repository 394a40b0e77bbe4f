//! The client for one upstream. Nothing of the caller's goes to it but the screened body, the
//! request's id, and the headers and parameters that shape a request.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use reqwest::{Body, Client, Url};
use serde_json::Value;
use vetmem::config::GatewayConfig;

use super::address::{Errand, is_azure, url_of};
use crate::rejection::{Dialect, Rejection};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The caller's headers that go upstream. Those that choose an organization, a project or a
/// workspace do not, since the key that they would apply to is the operator's.
const FORWARDED: [&str; 3] = ["anthropic-version", "anthropic-beta", "openai-beta"];

/// The starts of the names of the reply's headers that are passed on.
const PASSED_ON: [&str; 7] = [
    "content-type",
    "retry-after",
    "x-should-retry",
    "x-ratelimit-",
    "openai-",
    "anthropic-ratelimit-",
    "request-id",
];

pub(super) struct Upstream {
    client: Client,
    base: Url,
    key: Option<Key>,
    pub(super) max_reply_bytes: usize,
}

struct Key {
    bare: HeaderValue,
    as_bearer: HeaderValue,
}

/// One that is not a stream.
pub(super) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Key {
    fn new(key: &str) -> Option<Self> {
        let sensitive = |text: &str| {
            let mut value = HeaderValue::try_from(text).ok()?;
            value.set_sensitive(true);
            Some(value)
        };
        Some(Self { bare: sensitive(key)?, as_bearer: sensitive(&format!("Bearer {key}"))? })
    }
}

impl Upstream {
    /// The upstream for a provider's clients, if the settings give one.
    pub(super) fn of(
        dialect: Dialect,
        settings: &GatewayConfig,
        max_reply_bytes: usize,
    ) -> io::Result<Option<Self>> {
        let invalid = |what: &str| io::Error::other(format!("the gateway's {what} is not valid"));
        let parse = |url: &Option<String>| {
            url.as_deref().map(Url::parse).transpose().map_err(|_| invalid("upstream"))
        };
        let (usual, anthropic) = (parse(&settings.upstream)?, parse(&settings.anthropic_upstream)?);
        let is_anthropic = dialect == Dialect::Anthropic;
        let Some(base) = anthropic.filter(|_| is_anthropic).or(usual.clone()) else {
            return Ok(None);
        };
        // One provider's key never goes to another.
        let usual_key = settings
            .api_key
            .as_ref()
            .filter(|_| usual.is_none_or(|usual| usual.origin() == base.origin()));
        let key = settings.anthropic_api_key.as_ref().filter(|_| is_anthropic).or(usual_key);
        let key = key
            .map(|key| Key::new(key.expose().trim()).ok_or_else(|| invalid("key")))
            .transpose()?;

        let client = Client::builder()
            .user_agent(concat!("vetmem/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(Duration::from_secs_f64(settings.timeout_s));
        let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost"
            || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let client = if is_loopback { client.no_proxy() } else { client };
        Ok(Some(Self {
            client: client.build().map_err(io::Error::other)?,
            base,
            key,
            max_reply_bytes,
        }))
    }

    /// All that goes with the body and shapes the answer.
    pub(super) fn envelope(&self, errand: &Errand) -> String {
        let values = FORWARDED.map(|name| errand.headers.get_all(name).iter().collect::<Vec<_>>());
        format!("{} {values:?}", url_of(&self.base, errand))
    }

    pub(super) async fn send(
        &self,
        errand: &Errand,
        body: Option<Bytes>,
    ) -> Result<reqwest::Response, Rejection> {
        let url = url_of(&self.base, errand);
        let listed = errand.headers.iter().filter(|(name, _)| FORWARDED.contains(&name.as_str()));
        let mut headers: HeaderMap =
            listed.map(|(name, value)| (name.clone(), value.clone())).collect();
        if let Some(key) = &self.key {
            headers.insert(header::AUTHORIZATION, key.as_bearer.clone());
            if errand.dialect == Dialect::Anthropic {
                headers.insert("x-api-key", key.bare.clone());
            } else if is_azure(&url) {
                headers.insert("api-key", key.bare.clone());
            }
        }
        let mut request = self.client.request(errand.method.clone(), url).headers(headers);
        if let Some(body) = body {
            // As a stream it is dropped once it is sent, and not kept for a retry.
            request = request
                .header(header::CONTENT_TYPE, "application/json")
                .header(header::CONTENT_LENGTH, body.len())
                .body(Body::wrap_stream(stream::iter([Ok::<_, Infallible>(body)])));
        }
        request.header("x-request-id", &errand.request_id).send().await.map_err(failure)
    }

    pub(super) async fn read(&self, mut reply: reqwest::Response) -> Result<Reply, Rejection> {
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(failure)? {
            body.extend_from_slice(&chunk);
            if body.len() > self.max_reply_bytes {
                return Err(too_large());
            }
        }
        Ok(Reply { status: reply.status(), headers: passed_on(&reply), body: body.into() })
    }
}

pub(super) fn is_stream(reply: &reqwest::Response) -> bool {
    let kind = reply.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    reply.status().is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

pub(super) fn passed_on(reply: &reqwest::Response) -> HeaderMap {
    let listed = reply
        .headers()
        .iter()
        .filter(|(name, _)| PASSED_ON.iter().any(|start| name.as_str().starts_with(start)));
    let mut headers: HeaderMap =
        listed.map(|(name, value)| (name.clone(), value.clone())).collect();
    if let Some(id) =
        ["x-request-id", "request-id"].into_iter().find_map(|name| reply.headers().get(name))
    {
        headers.insert("x-upstream-request-id", id.clone());
    }
    headers
}

pub(super) fn too_large() -> Rejection {
    Rejection::new(
        StatusCode::BAD_GATEWAY,
        "upstream",
        "the upstream's reply is past server.max_reply_bytes",
    )
}

/// The cause names the upstream's address, so it goes to the log alone.
pub(super) fn failure(cause: reqwest::Error) -> Rejection {
    let is_timeout = cause.is_timeout() && !cause.is_connect();
    tracing::error!(cause = ?cause.without_url(), "the upstream failed");
    match is_timeout {
        true => Rejection::new(
            StatusCode::GATEWAY_TIMEOUT,
            "timeout",
            "the upstream did not answer in time",
        ),
        false => Rejection::new(
            StatusCode::BAD_GATEWAY,
            "upstream",
            "the connection to the upstream failed; the server's log has the cause",
        ),
    }
}

impl Reply {
    /// If it is a success.
    pub(super) fn json(&self) -> Option<Value> {
        self.status.is_success().then(|| serde_json::from_slice(&self.body).ok()).flatten()
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (self.status, self.headers, self.body).into_response()
    }
}
