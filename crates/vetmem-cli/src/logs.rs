//! What goes to standard error: lines for people, or JSON for a collector.

use std::sync::OnceLock;

use clap::ValueEnum;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// `default` is the filter, unless `VETMEM_LOG` gives one.
pub(crate) fn start(format: LogFormat, default: &str) {
    let filter = EnvFilter::try_from_env("VETMEM_LOG").unwrap_or_else(|_| EnvFilter::new(default));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    let logger = logger.with_ansi(false).with_writer(std::io::stderr);
    // It fails only if the host program has a logger already.
    let _ = match FORMAT.get_or_init(|| format) {
        LogFormat::Text => logger.try_init(),
        LogFormat::Json => logger.json().flatten_event(true).with_span_list(false).try_init(),
    };
}

pub(crate) fn are_json() -> bool {
    FORMAT.get() == Some(&LogFormat::Json)
}
