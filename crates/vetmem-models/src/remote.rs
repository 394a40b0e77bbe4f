use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use ureq::Agent;

use crate::{Error, http};

const REQUEST_LIMIT: Duration = Duration::from_secs(120);
const TEXTS_PER_REQUEST: usize = 32;

/// A client for an OpenAI-compatible embeddings endpoint.
pub struct RemoteEmbedder {
    agent: Agent,
    url: String,
    model: String,
    api_key: Option<String>,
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
    /// `base_url` is such as `http://localhost:11434/v1`, with or without `/embeddings`.
    pub fn new(base_url: &str, model: &str, api_key: Option<&str>) -> Self {
        let base = base_url.trim_end_matches('/').trim_end_matches("/embeddings");
        Self {
            agent: http::agent(REQUEST_LIMIT),
            url: format!("{base}/embeddings"),
            model: model.into(),
            api_key: api_key.map(Into::into),
        }
    }

    /// The model's name at the endpoint.
    pub fn id(&self) -> &str {
        &self.model
    }

    /// One vector for each text.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(TEXTS_PER_REQUEST) {
            let mut items = self.request(batch)?.data;
            items.sort_by_key(|item| item.index);
            vectors.extend(items.into_iter().map(|item| item.embedding));
        }
        Ok(vectors)
    }

    /// Errors leave out the reply, as servers tend to repeat the input in it.
    fn request(&self, texts: &[&str]) -> Result<Reply, Error> {
        let mut request = self.agent.post(&self.url);
        if let Some(key) = &self.api_key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let sent = request.send_json(json!({ "model": self.model, "input": texts }));
        let mut response = sent.map_err(|cause| Error::Endpoint(cause.to_string()))?;
        let reply = response.body_mut().read_json().ok();
        reply.filter(|reply: &Reply| reply.data.len() == texts.len()).ok_or_else(|| {
            Error::Endpoint("its reply does not have one `data[].embedding` for each text".into())
        })
    }
}
