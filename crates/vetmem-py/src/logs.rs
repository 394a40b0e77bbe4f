//! Carries log events to Python's `logging`. They wait in a queue for the calling thread, so no
//! thread takes the GIL while it holds the store's lock.

use std::fmt::{Debug, Write};
use std::sync::Once;

use parking_lot::Mutex;
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

static QUEUE: Mutex<Vec<(u8, String)>> = Mutex::new(Vec::new());

struct Enqueue;

impl<S: Subscriber> Layer<S> for Enqueue {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        let level = match *event.metadata().level() {
            Level::ERROR => 40,
            Level::WARN => 30,
            Level::INFO => 20,
            _ => 10,
        };
        QUEUE.lock().push((level, line));
    }
}

/// Not done on import, as the command line brings a logger of its own.
pub(crate) fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let ours = Targets::new().with_target("vetmem", Level::DEBUG);
        let _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(ours).with(Enqueue),
        );
    });
}

pub(crate) fn flush(py: Python) -> PyResult<()> {
    let events = std::mem::take(&mut *QUEUE.lock());
    for (level, line) in events {
        let logger = py.import("logging")?.call_method1("getLogger", ("vetmem",))?;
        logger.call_method1("log", (level, "%s", line))?;
    }
    Ok(())
}
