//! A moment, as a flag gives it.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// A span is that long ago.
pub(crate) fn parse(text: &str) -> Result<Timestamp, &'static str> {
    time_or_span(text, |span| span.abs().negate())
}

/// A span is that long from now.
pub(crate) fn parse_future(text: &str) -> Result<Timestamp, &'static str> {
    time_or_span(text, Span::abs)
}

/// A time with no zone is local.
fn time_or_span(text: &str, directed: fn(Span) -> Span) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    let from_now = || {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
        now.checked_add(directed(text.parse()?)).map(|then| then.timestamp())
    };
    let time = text.parse().or_else(|_| local()).or_else(|_| from_now());
    time.map_err(|_| "expected a date such as 2026-03-01, a time such as 2026-03-01T09:00Z, or a span such as 36h")
}
