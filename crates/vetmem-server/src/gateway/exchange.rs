//! What a request keeps while it waits for its answer.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use vetmem::gateway::{self, Originals, Question};

use super::flights::Flight;
use crate::admission::Ticket;

pub(super) const DONE: &str = "[DONE]";

pub(super) struct Exchange {
    pub(super) ticket: Ticket,
    pub(super) originals: Originals,
    pub(super) is_streamed: bool,
    pub(super) wants_usage: bool,
    /// Unless the answer is not to be cached.
    pub(super) to_store: Option<Question>,
    /// If others who ask the same are to wait for this answer.
    pub(super) flight: Option<Flight>,
    pub(super) started: Instant,
}

impl Exchange {
    /// The entry's id and its completion. A cache that fails costs a call, and no more.
    pub(super) async fn look_up(&self, question: Question) -> Option<(String, Value)> {
        let lookup = self.ticket.work(move |_| question.look_up()).await.ok()?;
        let lookup = lookup
            .inspect_err(|cause| tracing::warn!(%cause, "the cache could not be read"))
            .ok()?;
        lookup.id.zip(lookup.response)
    }

    pub(super) fn needs_completion(&self) -> bool {
        self.to_store.is_some() || self.flight.is_some()
    }

    /// Caches the upstream's answer, and gives it to those who wait. The client is answered after
    /// this, so that its next request finds it.
    pub(super) async fn conclude(&mut self, completion: Value) {
        let completion = Arc::new(completion);
        let took = self.started.elapsed();
        if let Some(question) = self.to_store.take() {
            let completion = Arc::clone(&completion);
            if let Ok(Err(cause)) =
                self.ticket.work(move |_| question.store(&completion, took)).await
            {
                tracing::warn!(%cause, "an answer could not be cached");
            }
        }
        let is_an_answer = completion["choices"].is_array() && completion["error"].is_null();
        self.flight
            .take()
            .filter(|_| is_an_answer)
            .into_iter()
            .for_each(|flight| flight.land(&completion));
    }

    /// Another request's answer, in the form that this one asked for.
    pub(super) fn replay(&self, completion: &Value) -> Response {
        let mut completion = completion.clone();
        self.originals.restore(&mut completion);
        // With its old id, a repeated answer would replace the first in a graph's history.
        if let Some(id) = completion.get_mut("id") {
            *id = format!("chatcmpl-{:032x}", fastrand::u128(..)).into();
        }
        if !self.is_streamed {
            return Json(completion).into_response();
        }
        let chunks = gateway::replay(&completion, self.wants_usage);
        let events = chunks.iter().map(Value::to_string).chain([DONE.into()]);
        let body: String = events.map(|data| format!("data: {data}\n\n")).collect();
        ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
    }
}
