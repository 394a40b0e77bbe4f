//! The days, months and years that an English text names. A pattern finds each phrase and says how
//! long a time it means, and `parse_datetime` reads it.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::{Captures, Regex};

/// A text with more is a table or a log, and is about none of them.
const MAX_PERIODS: usize = 8;
/// Stands for the year of a date that names none. It has a 29 February.
const ANY_YEAR: i16 = 4;
/// A note that says "last week" may be of any day in it. One that names a year is not about a day.
const DAYS_IN_A_WEEK: i32 = 7;

const MONTH: &str =
    "january|february|march|april|may|june|july|august|september|october|november|december";

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let month = format!("(?:{MONTH}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)");
    let (day, year) = ("[0-3]?[0-9]", "(?:19|20)[0-9]{2}");
    let th = "(?:st|nd|rd|th)?";
    let count = "[0-9]{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten";
    let phrases = [
        format!("(?<iso>{year}-[01][0-9]-[0-3][0-9])(?:T[0-9]+)?"),
        format!("(?<day>{day}){th} (?:of )?(?<month>{month})(?:\\.?,? (?<year>{year}))?"),
        format!("(?:(?:in|of|during|last|this|since) )?(?<us_month>{month})\\.? (?<us_day>{day}){th}(?:,? ?(?<us_year>{year}))?"),
        format!("(?:(?:in|of|during|last|this|since) )?(?<whole_month>{month}),? (?:of )?(?<its_year>{year})"),
        format!("(?:in|of|during|last|this|since|early|late) (?<any_month>{MONTH})"),
        format!("(?:in|during) (?<whole_year>{year})(?<more>-[01][0-9]-[0-3][0-9])?"),
        "(?<near>yesterday|today|tomorrow|(?:last|next) (?:mon|tues|wednes|thurs|fri|satur|sun)day)".into(),
        "(?<step>last|this|next) (?<unit>week|month|year)".into(),
        format!("(?<count>{count}) (?<past_unit>day|week|month|year)s? ago"),
    ];
    Regex::new(&format!(r"(?i-u)\b(?:{})\b", phrases.join("|"))).expect("a fixed pattern is valid")
});

/// A run of days.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period {
    first: Date,
    last: Date,
}

impl Period {
    pub(super) fn day_of(time: Timestamp) -> Self {
        let day = TimeZone::UTC.to_datetime(time).date();
        Self { first: day, last: day }
    }

    /// The `unit` of the calendar that `day` is in.
    fn around(day: Date, unit: &str) -> Option<Self> {
        let (first, last) = match unit {
            "week" => {
                let monday = day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok()?;
                (monday, monday.checked_add(6.days()).ok()?)
            }
            "month" => (day.first_of_month(), day.last_of_month()),
            "year" => (day.first_of_year(), day.last_of_year()),
            _ => (day, day),
        };
        Some(Self { first, last })
    }

    /// Whether a note of the time `other` is of this time.
    pub(super) fn takes_in(self, other: Self) -> bool {
        let has_years = self.first.year() != ANY_YEAR && other.first.year() != ANY_YEAR;
        let key = |day: Date| (if has_years { day.year() } else { 0 }, day.month(), day.day());
        key(other.first) <= key(self.last)
            && key(self.first) <= key(other.last)
            && other.days() <= self.days().max(DAYS_IN_A_WEEK)
            && (has_years || self.days() <= 31)
    }

    fn days(self) -> i32 {
        (self.last - self.first).get_days() + 1
    }

    pub(super) fn to_bytes(self) -> [u8; 8] {
        let [[a, b, c, d], [e, f, g, h]] = [self.first, self.last].map(|day| {
            let [low, high] = day.year().to_le_bytes();
            [low, high, day.month().cast_unsigned(), day.day().cast_unsigned()]
        });
        [a, b, c, d, e, f, g, h]
    }

    pub(super) fn from_bytes([a, b, c, d, e, f, g, h]: [u8; 8]) -> Option<Self> {
        let date = |year, month: u8, day: u8| {
            Date::new(i16::from_le_bytes(year), month.cast_signed(), day.cast_signed()).ok()
        };
        Some(Self { first: date([a, b], c, d)?, last: date([e, f], g, h)? })
    }
}

/// The times that `text` names, if it is said at `now`. Days are those of UTC.
pub(crate) fn periods_in(text: &str, now: Timestamp) -> Vec<Period> {
    let periods: Vec<Period> = PHRASE
        .captures_iter(text)
        .take(MAX_PERIODS + 1)
        .filter_map(|found| read(&found, now))
        .collect();
    if periods.len() > MAX_PERIODS { Vec::new() } else { periods }
}

fn read(found: &Captures, now: Timestamp) -> Option<Period> {
    let part = |names: &[&str]| {
        names.iter().find_map(|name| Some(found.name(name)?.as_str().to_lowercase()))
    };
    let parse = |phrase: &str| {
        let parsed =
            parse_datetime::parse_datetime_at_date(now.to_zoned_datetime(TimeZone::UTC), phrase)
                .ok()?;
        Some(parsed.as_zoned()?.date())
    };
    if let Some(month) = part(&["month", "us_month", "whole_month", "any_month"]) {
        let day = part(&["day", "us_day"]);
        let year = part(&["year", "us_year", "its_year"]).unwrap_or(format!("{ANY_YEAR:04}"));
        let date = parse(&format!("{} {month} {year}", day.as_deref().unwrap_or("1")))?;
        return Period::around(date, if day.is_some() { "day" } else { "month" });
    }
    if let Some(year) = part(&["whole_year"]) {
        let more = part(&["more"]);
        let date = parse(&format!("{year}{}", more.as_deref().unwrap_or("-01-01")))?;
        return Period::around(date, if more.is_some() { "day" } else { "year" });
    }
    let Some(unit) = part(&["unit", "past_unit"]) else {
        return Period::around(parse(&part(&["iso", "near"])?)?, "day");
    };
    let phrase = match part(&["count"]) {
        Some(count) => format!("{} {unit} ago", as_number(&count)),
        None => found[0].into(),
    };
    // A month back from the 31st would run over into this one.
    let is_by_month = matches!(unit.as_str(), "month" | "year");
    let start = if is_by_month {
        Period::day_of(now).first.first_of_month().to_string()
    } else {
        String::new()
    };
    Period::around(parse(&format!("{start} {phrase}"))?, &unit)
}

fn as_number(count: &str) -> String {
    const WORDS: [&str; 9] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let spelt = WORDS.iter().position(|word| *word == count).map(|index| index + 2);
    count.parse().ok().or(spelt).unwrap_or(1).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_are_read_with_their_length() {
        let now = "2025-03-31T12:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("on 19 July 2025", "2025-07-19 2025-07-19"),
            ("the 3rd of Sept, 2024", "2024-09-03 2024-09-03"),
            ("since October 13, 2023?", "2023-10-13 2023-10-13"),
            ("at 2025-06-14T09:00", "2025-06-14 2025-06-14"),
            ("June 14th", "0004-06-14 0004-06-14"),
            ("in July 2023", "2023-07-01 2023-07-31"),
            ("Yes, last May.", "0004-05-01 0004-05-31"),
            ("in 2023", "2023-01-01 2023-12-31"),
            ("yesterday", "2025-03-30 2025-03-30"),
            ("last Friday", "2025-03-28 2025-03-28"),
            ("last week", "2025-03-24 2025-03-30"),
            ("last month", "2025-02-01 2025-02-28"),
            ("this year", "2025-01-01 2025-12-31"),
            ("two weeks ago", "2025-03-17 2025-03-23"),
            ("You may march on port 2020, with CVE-2021-44228, on 31 June.", ""),
        ] {
            let periods = periods_in(text, now)
                .into_iter()
                .map(|period| format!("{} {}", period.first, period.last));
            assert_eq!(periods.collect::<String>(), expected, "{text}");
        }
    }
}
