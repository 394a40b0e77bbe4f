//! A moment in the past, as a flag gives it.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// A time with no zone is local.
pub(crate) fn parse(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    let ago = || {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
        now.checked_sub(text.parse::<Span>()?.abs()).map(|then| then.timestamp())
    };
    let time = text.parse().or_else(|_| local()).or_else(|_| ago());
    time.map_err(|_| "expected a date such as 2026-03-01, a time such as 2026-03-01T09:00Z, or a span such as 36h")
}
