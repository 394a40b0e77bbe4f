//! Times as the store keeps them, and as people write them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};

use crate::{Error, Result};

/// A century: for ever, and yet a time that can be added to today's.
const MAX_TTL_S: f64 = 100.0 * 365.25 * 86_400.0;

const DATE_BYTES: usize = "2026-03-01".len();

pub(crate) const EXPECTED: &str =
    "expected a date such as 2026-03-01, or a time with its offset such as 2026-03-01T09:00:00Z";

/// To the microsecond, which is what a column holds.
pub(crate) fn now() -> Timestamp {
    Timestamp::from_microsecond(Timestamp::now().as_microsecond()).unwrap_or_default()
}

/// Reads an RFC 3339 time, or a date, which stands for its start in UTC.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    parse(text).ok_or_else(|| Error::Invalid(EXPECTED.into()))
}

pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    // A date can be read from the start of a longer text, which would drop its time unnoticed.
    if text.len() != DATE_BYTES {
        return text.parse().ok();
    }
    TimeZone::UTC.to_timestamp(text.parse::<Date>().ok()?.into()).ok()
}

/// Reads an optional field with [`parse`].
pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    Option::<String>::deserialize(deserializer)?.as_deref().map(parse_field).transpose()
}

/// The last moment that `text` takes in: for a date, the end of that day in UTC.
pub(crate) fn parse_end(text: &str) -> Option<Timestamp> {
    let start = parse(text)?;
    let is_date = text.trim().len() == DATE_BYTES;
    Some(if is_date {
        after(start, Duration::from_hours(24) - Duration::from_micros(1))
    } else {
        start
    })
}

/// Reads an optional field with [`parse_end`].
pub(crate) fn deserialize_end<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(|text| parse_field(&text).map(|start| parse_end(&text).unwrap_or(start))).transpose()
}

/// Reads a required field with [`parse`].
pub(crate) fn deserialize_required<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Timestamp, D::Error> {
    parse_field(&String::deserialize(deserializer)?)
}

fn parse_field<E: de::Error>(text: &str) -> Result<Timestamp, E> {
    parse(text).ok_or_else(|| E::custom(format_args!("not a time, {EXPECTED}")))
}

/// A request's `ttl_s`, in which zero counts as none.
pub(crate) fn ttl(seconds: Option<f64>) -> Result<Option<Duration>> {
    match seconds {
        None | Some(0.0) => Ok(None),
        Some(seconds) if seconds > 0.0 => Ok(Some(Duration::from_secs_f64(seconds.min(MAX_TTL_S)))),
        Some(_) => Err(Error::Invalid("ttl_s must be 0 or more".into())),
    }
}

/// When something that is written at `start` expires.
pub(crate) fn after(start: Timestamp, ttl: Duration) -> Timestamp {
    let end = start.checked_add(ttl).unwrap_or(Timestamp::MAX);
    Timestamp::from_microsecond(end.as_microsecond()).unwrap_or(end)
}
