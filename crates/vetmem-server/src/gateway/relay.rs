//! Passes a stream on, an event at a time.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use sse_stream::{Sse, SseStream};
use vetmem::gateway::{Editor, Event, Passed, ReplyStream};

use super::exchange::Exchange;
use super::upstream;
use crate::rejection::Rejection;

pub(super) fn respond(reply: reqwest::Response, exchange: Exchange, max_bytes: usize) -> Response {
    let status = reply.status();
    let headers = upstream::passed_on(&reply);
    let bytes =
        reply.bytes_stream().map(|piece| piece.map_err(|cause| drop(upstream::failure(cause))));
    let relay = Relay::new(bytes, exchange.stream(), max_bytes);
    let body = stream::unfold(Some((relay, exchange)), async |state| {
        let (mut relay, mut exchange) = state?;
        Some(match relay.next(&mut exchange.editor).await {
            Passed::More(events) => (Ok::<_, Infallible>(encode(&events)), Some((relay, exchange))),
            Passed::Last { events, whole } => {
                exchange.audit_stream().await;
                if let Some(whole) = whole {
                    exchange.conclude(whole).await;
                }
                (Ok(encode(&events)), None)
            }
        })
    });
    // Or nginx would hold the events back.
    (status, headers, [("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
}

fn encode(events: &[Event]) -> String {
    events.iter().map(Event::encode).collect()
}

struct Relay {
    events: stream::BoxStream<'static, Result<Sse, sse_stream::Error>>,
    stream: Box<dyn ReplyStream>,
}

impl Relay {
    /// `max_bytes` is the most that one line may have.
    fn new(
        bytes: impl Stream<Item = Result<Bytes, ()>> + Send + 'static,
        stream: Box<dyn ReplyStream>,
        max_bytes: usize,
    ) -> Self {
        let mut unended = 0;
        let bounded = bytes.map(move |piece| {
            let piece = piece.map_err(|()| std::io::Error::other("the connection failed"))?;
            unended = if piece.contains(&b'\n') { 0 } else { unended + piece.len() };
            if unended > max_bytes {
                Err(std::io::Error::other("a line is too long"))
            } else {
                Ok(piece)
            }
        });
        Self { events: SseStream::from_bytes_stream(bounded).boxed(), stream }
    }

    async fn next(&mut self, editor: &mut Editor) -> Passed {
        let closing = match self.events.next().await {
            Some(Ok(Sse { event: name, id, data, .. })) => {
                return self.stream.pass(Event { name, id, data }, editor);
            }
            Some(Err(_)) => None,
            None => self.stream.close(editor),
        };
        // Without an error, a client would take half an answer for a whole one.
        let events = closing.unwrap_or_else(|| {
            let why = "the upstream's stream broke off";
            self.stream.break_off(
                Rejection::new(StatusCode::BAD_GATEWAY, "upstream", why).for_openai().body(),
                editor,
            )
        });
        Passed::Last { events, whole: None }
    }
}

#[cfg(test)]
mod tests;
