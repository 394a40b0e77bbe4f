//! A client for an OpenAI-compatible embeddings endpoint.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::Deserialize;
use serde_json::json;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

use crate::{Error, http};

const REQUEST_LIMIT: Duration = Duration::from_secs(120);

/// The least of the usual servers' limits. One that takes fewer is asked for fewer from then on.
const TEXTS_PER_REQUEST: usize = 32;

const MAX_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);

/// Told to wait longer than this, a request fails.
const MAX_WAIT: Duration = Duration::from_secs(60);

const MAX_REDIRECTS: usize = 5;

/// Enough for a batch of the widest vectors.
const MAX_REPLY_BYTES: u64 = 64 << 20;

/// An embedder that runs elsewhere.
pub struct RemoteEmbedder {
    agent: Agent,
    url: String,
    model: String,
    /// The name and value of the header that has the key.
    credentials: Option<(&'static str, String)>,
    batch_size: AtomicUsize,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl RemoteEmbedder {
    /// `base_url` is such as `http://localhost:11434/v1`, with or without `/embeddings` and a query
    /// string.
    pub fn new(base_url: &str, model: &str, api_key: Option<&str>) -> Self {
        let (base, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let url = format!(
            "{}/embeddings{query}",
            base.trim_end_matches('/').trim_end_matches("/embeddings")
        );
        let is_on_azure = url
            .parse::<Uri>()
            .is_ok_and(|uri| uri.host().is_some_and(|host| host.ends_with(".azure.com")));
        let credentials = |key: &str| {
            // Azure's other kind of credential, a signed token, is a bearer's.
            let is_azure_key =
                (is_on_azure || query.contains("api-version=")) && !key.starts_with("eyJ");
            if is_azure_key {
                ("api-key", key.into())
            } else {
                ("Authorization", format!("Bearer {key}"))
            }
        };
        Self {
            agent: http::settings(&url, REQUEST_LIMIT).max_redirects(0).build().into(),
            model: model.into(),
            credentials: api_key.map(credentials),
            batch_size: TEXTS_PER_REQUEST.into(),
            url,
        }
    }

    /// The model's name at the endpoint.
    pub fn id(&self) -> &str {
        &self.model
    }

    /// One vector for each text.
    pub fn embed(&self, mut texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let mut vectors = Vec::new();
        let mut size = self.batch_size.load(Ordering::Relaxed);
        while !texts.is_empty() {
            let (batch, rest) = texts.split_at(size.min(texts.len()));
            match self.request(batch) {
                Err(Error::Status(400 | 413 | 422)) if batch.len() > 1 => size = batch.len() / 2,
                reply => {
                    vectors.extend(reply?);
                    texts = rest;
                }
            }
        }
        // Every text went through, so it was their number that was refused.
        self.batch_size.fetch_min(size, Ordering::Relaxed);
        Ok(vectors)
    }

    /// Errors leave out the reply, as servers tend to repeat the input in it.
    fn request(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let mut response = self.send(texts)?;
        for retry in 0..MAX_RETRIES {
            let is_passing = matches!(response.status().as_u16(), 408 | 429 | 500 | 502..);
            let wait = asked_wait(&response).unwrap_or(FIRST_WAIT * 2_u32.pow(retry));
            if !is_passing || wait > MAX_WAIT {
                break;
            }
            std::thread::sleep(wait);
            response = self.send(texts)?;
        }
        if !response.status().is_success() {
            return Err(Error::Status(response.status().as_u16()));
        }
        let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_json().ok();
        let Some(Reply { mut data }) =
            reply.filter(|reply: &Reply| reply.data.len() == texts.len())
        else {
            return Err(Error::Endpoint(
                "its reply does not have one `data[].embedding` for each text".into(),
            ));
        };
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    fn send(&self, texts: &[&str]) -> Result<Response<Body>, Error> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.agent.post(&url);
            if let Some((name, value)) = &self.credentials {
                request = request.header(*name, value);
            }
            let sent = request.send_json(json!({ "model": self.model, "input": texts }));
            let response = sent.map_err(|cause| Error::Endpoint(cause.to_string()))?;
            let is_moved = matches!(response.status().as_u16(), 307 | 308);
            let Some(location) = header(&response, "location").filter(|_| is_moved) else {
                return Ok(response);
            };
            let elsewhere =
                "it redirects to another origin, which is sent neither the text nor the key";
            url =
                on_same_origin(&url, location).ok_or_else(|| Error::Endpoint(elsewhere.into()))?;
        }
        Err(Error::Endpoint("it redirects in a circle".into()))
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `Retry-After` is seconds or a date. OpenAI and Azure also give milliseconds.
fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |date: &str| {
        let time = DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    let precise = header(response, "retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    precise.or_else(|| {
        header(response, "retry-after").and_then(|text| seconds(text).or_else(|| until(text)))
    })
}

fn on_same_origin(url: &str, location: &str) -> Option<String> {
    let from = url.parse::<Uri>().ok()?;
    let to = location.parse::<Uri>().ok()?;
    let is_relative = location.starts_with('/') && !location.starts_with("//");
    let is_same =
        to.scheme() == from.scheme() && to.host() == from.host() && to.port() == from.port();
    let scheme = from.scheme()?;
    let authority = from.authority()?;
    let path = to.path_and_query()?;
    (is_relative || is_same).then(|| format!("{scheme}://{authority}{path}"))
}
