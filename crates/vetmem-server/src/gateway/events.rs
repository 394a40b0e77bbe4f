//! Reads server-sent events. The crates for that drop comments, which a client needs to stay alive.

use std::io;

use axum::body::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;
use vetmem::gateway::Event;

pub(super) struct Events {
    lines: BoxStream<'static, Result<String, LinesCodecError>>,
    /// The one whose lines are being read.
    unfinished: Event,
    max_bytes: usize,
}

/// The connection failed, or an event is too long or no text.
pub(super) struct Broken;

impl Events {
    /// `max_bytes` is the most that one event may have.
    pub(super) fn new(
        bytes: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
        max_bytes: usize,
    ) -> Self {
        let lines =
            FramedRead::new(StreamReader::new(bytes), LinesCodec::new_with_max_length(max_bytes));
        Self { lines: lines.boxed(), unfinished: Event::default(), max_bytes }
    }

    /// `None` at the stream's end. An event that has not ended by then does not count.
    pub(super) async fn next(&mut self) -> Result<Option<Event>, Broken> {
        while let Some(line) = self.lines.next().await.transpose().map_err(|_| Broken)? {
            let line = line.trim_start_matches('\u{feff}');
            let (field, rest) = line.split_once(':').unwrap_or((line, ""));
            let value = rest.strip_prefix(' ').unwrap_or(rest);
            let event = &mut self.unfinished;
            match (field, &mut event.data) {
                _ if line.contains('\r') => return Err(Broken),
                ("", None) if line.is_empty() => *event = Event::default(),
                ("", _) if line.is_empty() => return Ok(Some(std::mem::take(event))),
                ("", _) => {
                    return Ok(Some(Event { comment: Some(rest.into()), ..Event::default() }));
                }
                ("event", _) => event.name = Some(value.into()),
                ("id", _) => event.id = Some(value.into()),
                ("data", Some(data)) if data.len() > self.max_bytes => return Err(Broken),
                ("data", Some(data)) => data.extend(["\n", value]),
                ("data", None) => event.data = Some(value.into()),
                _ => {}
            }
        }
        Ok(None)
    }
}
