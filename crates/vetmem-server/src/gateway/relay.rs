//! Passes a stream on, an event at a time.

use std::collections::BTreeMap;
use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};
use vetmem::gateway::{Assembler, Originals, StreamRestorer};

use super::exchange::{DONE, Exchange};
use super::upstream;
use crate::rejection::Rejection;

/// Of a stream, whose chunks are mostly envelope. A longer one is passed on, and not kept.
const MAX_KEPT_BYTES: usize = 16 << 20;

pub(super) fn respond(reply: reqwest::Response, exchange: Exchange, max_bytes: usize) -> Response {
    let status = reply.status();
    let headers = upstream::passed_on(&reply);
    let bytes =
        reply.bytes_stream().map(|piece| piece.map_err(|cause| drop(upstream::failure(cause))));
    let relay =
        Relay::new(bytes, exchange.originals.clone(), exchange.needs_completion(), max_bytes);
    let body = stream::unfold(Some((relay, exchange)), async |state| {
        let (mut relay, mut exchange) = state?;
        Some(match relay.next().await {
            Piece::More(bytes) => (Ok::<_, Infallible>(bytes), Some((relay, exchange))),
            Piece::Last { bytes, completion } => {
                if let Some(completion) = completion {
                    exchange.conclude(completion).await;
                }
                (Ok(bytes), None)
            }
        })
    });
    // Or nginx would hold the events back.
    (status, headers, [("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
}

enum Piece {
    More(Bytes),
    /// With the whole answer, if it is wanted and the stream ended well.
    Last {
        bytes: Bytes,
        completion: Option<Value>,
    },
}

struct Relay {
    events: stream::BoxStream<'static, Result<Sse, sse_stream::Error>>,
    restorer: Option<StreamRestorer>,
    assembler: Option<Assembler>,
    kept_bytes: usize,
    /// For each choice that has begun, whether it has said why it ended.
    finished: BTreeMap<u64, bool>,
    /// Whether the upstream has sent an error of its own.
    has_failed: bool,
    /// The last chunk's id, model and so on, for one that is made here.
    envelope: Value,
}

impl Relay {
    /// `max_bytes` is the most that one line may have.
    fn new(
        bytes: impl Stream<Item = Result<Bytes, ()>> + Send + 'static,
        originals: Originals,
        keeps: bool,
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
        Self {
            events: SseStream::from_bytes_stream(bounded).boxed(),
            restorer: (!originals.is_empty()).then(|| StreamRestorer::new(originals)),
            assembler: keeps.then(Assembler::default),
            kept_bytes: 0,
            finished: BTreeMap::new(),
            has_failed: false,
            envelope: Value::Null,
        }
    }

    async fn next(&mut self) -> Piece {
        match self.events.next().await {
            Some(Ok(event)) if event.data.as_deref().is_some_and(|data| data.starts_with(DONE)) => {
                self.end(event, true)
            }
            Some(Ok(event)) => Piece::More(self.pass(event)),
            // Some servers never say that they are done. Their answers may be whole, but are not kept.
            None if self.has_failed
                || (!self.finished.is_empty() && self.finished.values().all(|done| *done)) =>
            {
                self.end(Sse::default().data(DONE), false)
            }
            // Without this, a client would take half an answer for a whole one.
            _ => {
                let broken = Rejection::new(
                    StatusCode::BAD_GATEWAY,
                    "upstream",
                    "the upstream's stream broke off",
                );
                self.end(Sse::default().data(broken.for_openai().body().to_string()), false)
            }
        }
    }

    fn pass(&mut self, mut event: Sse) -> Bytes {
        let Some(data) = event.data.as_mut().filter(|data| !data.is_empty()) else {
            return encode(&event);
        };
        let Ok(mut chunk) = serde_json::from_str::<Value>(data) else {
            self.assembler = None;
            return encode(&event);
        };
        for choice in chunk["choices"].as_array().into_iter().flatten() {
            *self.finished.entry(choice["index"].as_u64().unwrap_or_default()).or_default() |=
                choice["finish_reason"].is_string();
        }
        self.has_failed |= !chunk["error"].is_null();
        self.kept_bytes += data.len();
        self.assembler.take_if(|_| self.kept_bytes > MAX_KEPT_BYTES);
        self.assembler.iter_mut().for_each(|assembler| assembler.add(&chunk));
        if let Some(restorer) = &mut self.restorer {
            restorer.restore(&mut chunk);
            *data = chunk.to_string();
            self.envelope = json!({ "id": chunk["id"], "object": chunk["object"], "created": chunk["created"], "model": chunk["model"] });
        }
        encode(&event)
    }

    fn end(&mut self, last: Sse, is_clean: bool) -> Piece {
        let mut bytes = Vec::new();
        if let Some(choices) = self.restorer.as_mut().and_then(StreamRestorer::finish) {
            self.envelope["choices"] = choices;
            bytes.extend(encode(&Sse::default().data(self.envelope.to_string())));
        }
        bytes.extend(encode(&last));
        let assembler =
            self.assembler.take().filter(|assembler| is_clean && assembler.is_finished());
        Piece::Last { bytes: bytes.into(), completion: assembler.map(Assembler::into_completion) }
    }
}

fn encode(event: &Sse) -> Bytes {
    let name = event.event.iter().map(|name| format!("event: {name}\n"));
    let id = event.id.iter().map(|id| format!("id: {id}\n"));
    let data =
        event.data.iter().flat_map(|data| data.split('\n')).map(|line| format!("data: {line}\n"));
    (name.chain(id).chain(data).collect::<String>() + "\n").into()
}

#[cfg(test)]
mod tests;
