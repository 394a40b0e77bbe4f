//! What a request keeps while it waits for its answer.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use vetmem::gateway::{Delivery, Editor, Event, Keeping, Question, Relayed, ReplyStream};
use vetmem::ops::Caller;

use super::flights::Flight;
use super::upstream::Reply;
use crate::admission::Ticket;
use crate::rejection::{Dialect, Rejection};

pub(super) struct Exchange {
    pub(super) ticket: Ticket,
    pub(super) editor: Editor,
    pub(super) protocol: &'static dyn Relayed,
    pub(super) dialect: Dialect,
    pub(super) delivery: Delivery,
    /// Unless the answer is not to be cached.
    pub(super) to_store: Option<Question>,
    /// If others who ask the same are to wait for this answer.
    pub(super) flight: Option<Flight>,
    pub(super) started: Instant,
}

impl Exchange {
    pub(super) fn new(
        ticket: Ticket,
        editor: Editor,
        protocol: &'static dyn Relayed,
        dialect: Dialect,
        delivery: Delivery,
    ) -> Self {
        Self {
            ticket,
            editor,
            protocol,
            dialect,
            delivery,
            to_store: None,
            flight: None,
            started: Instant::now(),
        }
    }

    /// The entry's id and its completion. A cache that fails costs a call, and no more.
    pub(super) async fn look_up(&self, question: Question) -> Option<(String, Value)> {
        let lookup = self.ticket.work(move |_| question.look_up()).await.ok()?;
        let lookup = lookup
            .inspect_err(|cause| tracing::warn!(%cause, "the cache could not be read"))
            .ok()?;
        lookup.id.zip(lookup.response)
    }

    /// What follows the upstream's stream.
    pub(super) fn stream(&self) -> Box<dyn ReplyStream> {
        let is_wanted_whole = self.to_store.is_some() || self.flight.is_some();
        let keeping = if is_wanted_whole { Keeping::WholeReply } else { Keeping::Nothing };
        self.protocol.stream(keeping)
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
        let is_an_answer = !self.protocol.answers(&completion).is_empty();
        self.flight
            .take()
            .filter(|_| is_an_answer)
            .into_iter()
            .for_each(|flight| flight.land(&completion));
    }

    /// The upstream's whole reply, as the client gets it.
    pub(super) async fn pass_on(mut self, mut reply: Reply) -> Result<Response, Rejection> {
        if let Some(completion) = reply.json() {
            self.conclude(completion.clone()).await;
            if !self.editor.is_idle() {
                reply.body = self.edit(completion).await?.to_string().into();
            }
        }
        Ok((self.held(), reply).into_response())
    }

    /// A whole reply as the client may have it. Tracing and auditing block, so a worker does them.
    async fn edit(&mut self, mut reply: Value) -> Result<Value, Rejection> {
        if self.editor.is_idle() {
            return Ok(reply);
        }
        let (protocol, mut editor) = (self.protocol, std::mem::take(&mut self.editor));
        let edit = move |Caller { vetmem, actor, .. }: &Caller| {
            protocol.edit(&mut reply, &mut editor);
            editor.audit(vetmem, actor).map(|()| (reply, editor))
        };
        let edited;
        (edited, self.editor) = self.ticket.work(edit).await??;
        Ok(edited)
    }

    /// Audits what was held of a stream. The client has been told already, so a failure is logged.
    pub(super) async fn audit_stream(&mut self) {
        let editor = std::mem::take(&mut self.editor);
        if editor.has_findings()
            && let Ok(Err(cause)) =
                self.ticket.work(move |caller| editor.audit(&caller.vetmem, &caller.actor)).await
        {
            tracing::error!(%cause, "a held call could not be audited");
        }
    }

    /// Another request's answer, in the form that this one asked for.
    pub(super) async fn replay(
        &mut self,
        question: &Question,
        completion: &Value,
    ) -> Result<Response, Rejection> {
        let mut completion = completion.clone();
        question.adopt(&mut completion);
        let completion = self.edit(completion).await?;
        if self.delivery == Delivery::Whole {
            return Ok((self.held(), Json(completion)).into_response());
        }
        let events = self.protocol.replay(&completion, self.delivery);
        let body: String = events.iter().map(Event::encode).collect();
        Ok((self.held(), [(header::CONTENT_TYPE, "text/event-stream")], body).into_response())
    }

    /// The header that counts what was held.
    fn held(&self) -> [(&'static str, usize); 1] {
        [("x-vetmem-held", self.editor.held())]
    }
}
