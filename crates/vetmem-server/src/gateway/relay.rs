//! Passes a stream on, an event at a time.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{TryStreamExt, stream};
use vetmem::gateway::{Editor, Event, Passed, ReplyStream};

use super::events::{Broken, Events};
use super::exchange::Exchange;
use super::upstream;
use crate::rejection::{Dialect, Rejection};

pub(super) fn respond(reply: reqwest::Response, exchange: Exchange, max_bytes: usize) -> Response {
    let status = reply.status();
    let headers = upstream::passed_on(&reply);
    let bytes = reply.bytes_stream().map_err(|cause| {
        upstream::failure(cause);
        std::io::Error::other("the connection failed")
    });
    let events = Events::new(bytes, max_bytes);
    let relay = Relay { events, stream: exchange.stream(), dialect: exchange.dialect };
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

/// While a call waits to be whole, a comment tells the client that the stream is alive.
fn encode(events: &[Event]) -> String {
    if events.is_empty() { ":\n\n".into() } else { events.iter().map(Event::encode).collect() }
}

struct Relay {
    events: Events,
    stream: Box<dyn ReplyStream>,
    dialect: Dialect,
}

impl Relay {
    async fn next(&mut self, editor: &mut Editor) -> Passed {
        let closing = match self.events.next().await {
            Ok(Some(event)) => return self.stream.pass(event, editor),
            Ok(None) => self.stream.close(editor),
            Err(Broken) => None,
        };
        // Without an error, a client would take half an answer for a whole one.
        let events = closing.unwrap_or_else(|| {
            let error = Rejection::new(
                StatusCode::BAD_GATEWAY,
                "upstream",
                "the upstream's stream broke off",
            );
            self.stream.break_off(error.spoken_in(self.dialect).body(), editor)
        });
        Passed::Last { events, whole: None }
    }
}

#[cfg(test)]
mod tests;
