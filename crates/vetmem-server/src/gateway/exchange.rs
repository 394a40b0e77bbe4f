//! What a request keeps while it waits for its answer.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use vetmem::gateway::{
    Delivery, Ending, Event, Keeping, Originals, Question, Relayed, ReplyStream,
};

use super::flights::Flight;
use crate::admission::Ticket;

pub(super) struct Exchange {
    pub(super) ticket: Ticket,
    pub(super) originals: Originals,
    pub(super) protocol: &'static dyn Relayed,
    pub(super) delivery: Delivery,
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

    /// The editor of the upstream's stream.
    pub(super) fn stream(&self) -> Box<dyn ReplyStream> {
        let is_wanted_whole = self.to_store.is_some() || self.flight.is_some();
        let keeping = if is_wanted_whole { Keeping::WholeReply } else { Keeping::Nothing };
        self.protocol.stream(self.originals.clone(), keeping)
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
        let is_an_answer = self.protocol.ending(&completion) != Ending::Failed;
        self.flight
            .take()
            .filter(|_| is_an_answer)
            .into_iter()
            .for_each(|flight| flight.land(&completion));
    }

    /// Another request's answer, in the form that this one asked for.
    pub(super) fn replay(&self, completion: &Value) -> Response {
        let mut completion = completion.clone();
        self.protocol.restore(&mut completion, &self.originals);
        self.protocol.renew(&mut completion);
        if self.delivery == Delivery::Whole {
            return Json(completion).into_response();
        }
        let events = self.protocol.replay(&completion, self.delivery);
        let body: String = events.iter().map(Event::encode).collect();
        ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
    }
}
