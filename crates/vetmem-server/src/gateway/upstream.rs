//! The client for `gateway.upstream`. Nothing of the caller's goes to it but the screened body and
//! the request's id.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;
use vetmem::config::GatewayConfig;

use crate::rejection::Rejection;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The starts of the names of the reply's headers that are passed on.
const PASSED_ON: [&str; 5] =
    ["content-type", "retry-after", "x-should-retry", "x-ratelimit-", "openai-"];

pub(super) struct Upstream {
    client: Client,
    base: Url,
    pub(super) max_reply_bytes: usize,
}

/// One that is not a stream.
pub(super) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Upstream {
    pub(super) fn new(
        url: &str,
        settings: &GatewayConfig,
        max_reply_bytes: usize,
    ) -> io::Result<Self> {
        let invalid = |setting: &str| io::Error::other(format!("{setting} is not valid"));
        let base = Url::parse(url).map_err(|_| invalid("gateway.upstream"))?;
        let mut headers = HeaderMap::new();
        if let Some(key) = &settings.api_key {
            let bearer = HeaderValue::try_from(format!("Bearer {}", key.expose().trim()));
            let mut bearer = bearer.map_err(|_| invalid("gateway.api_key"))?;
            bearer.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, bearer);
        }
        let client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("vetmem/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(Duration::from_secs_f64(settings.timeout_s));
        let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost"
            || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let client = if is_loopback { client.no_proxy() } else { client };
        Ok(Self { client: client.build().map_err(io::Error::other)?, base, max_reply_bytes })
    }

    /// The base's query string is kept.
    fn url(&self, route: &str) -> Url {
        let mut url = self.base.clone();
        let path = self.base.path().trim_end_matches('/');
        url.set_path(&format!("{}/{route}", path.trim_end_matches("/chat/completions")));
        url
    }

    pub(super) async fn models(&self) -> Result<reqwest::Response, Rejection> {
        send(self.client.get(self.url("models"))).await
    }

    pub(super) async fn chat(
        &self,
        body: Vec<u8>,
        request_id: &str,
    ) -> Result<reqwest::Response, Rejection> {
        let request =
            self.client.post(self.url("chat/completions")).header("x-request-id", request_id);
        send(request.header(header::CONTENT_TYPE, "application/json").body(body)).await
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

async fn send(request: RequestBuilder) -> Result<reqwest::Response, Rejection> {
    request.send().await.map_err(failure)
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
    if let Some(id) = reply.headers().get("x-request-id") {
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
    let is_timeout = cause.is_timeout();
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
