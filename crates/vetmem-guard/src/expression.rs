//! A rule's compiled patterns. They run in linear time, unless a user's needs look-around.

use std::ops::Range;

use regex_automata::meta::{self, Regex};
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};
use regex_syntax::ast::ErrorKind;

use crate::offsets::slice;

/// A backtracking search tries this much of a text at a time, and sees so much more after it. That
/// keeps even `(?=.*x)` linear.
const WINDOW_BYTES: usize = 4 * 1024;
const SIGHT_BYTES: usize = 8 * 1024;
const MAX_BACKTRACKS: usize = 10_000_000;
const VALUE: &str = "value";

#[derive(Clone)]
pub(crate) enum Expression {
    Linear(Regex),
    Backtracking(Vec<fancy_regex::Regex>),
}

pub(crate) struct Found {
    pub(crate) whole: Range<usize>,
    /// That of the group `value`, or else the whole.
    pub(crate) value: Range<usize>,
}

impl Expression {
    /// It matches where any of `sources` does.
    pub(crate) fn new(
        sources: &[impl AsRef<str>],
        syntax: syntax::Config,
        engine: meta::Config,
    ) -> Result<Self, String> {
        let error = match Regex::builder()
            .configure(engine.utf8_empty(false))
            .syntax(syntax)
            .build_many(sources)
        {
            Ok(regex) => return Ok(Self::Linear(regex)),
            Err(error) => error,
        };
        match error.syntax_error() {
            Some(regex_syntax::Error::Parse(fault))
                if matches!(
                    fault.kind(),
                    ErrorKind::UnsupportedLookAround | ErrorKind::UnsupportedBackreference
                ) =>
            {
                let flags = if syntax.get_case_insensitive() { "(?i)" } else { "" };
                let build = |source: &str| {
                    fancy_regex::RegexBuilder::new(&format!("{flags}{source}"))
                        .backtrack_limit(MAX_BACKTRACKS)
                        .build()
                };
                let built = sources
                    .iter()
                    .map(|source| build(source.as_ref()).map_err(|fault| fault.to_string()));
                built.collect::<Result<_, _>>().map(Self::Backtracking)
            }
            fault => Err(fault.map_or(error.to_string(), ToString::to_string)),
        }
    }

    /// For an excuse, so a search that gives up has found none.
    pub(crate) fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        match self {
            Self::Linear(regex) => regex.is_match(text.as_ref()),
            Self::Backtracking(each) => {
                let text = String::from_utf8_lossy(text.as_ref());
                each.iter().any(|regex| {
                    regex.is_match(slice(&text, 0..text.len().min(SIGHT_BYTES))).unwrap_or(false)
                })
            }
        }
    }

    /// The end of a match that starts at `start`. Only built-in rules are tried so.
    pub(crate) fn end_from(&self, text: &[u8], start: usize) -> Option<usize> {
        let Self::Linear(regex) = self else { return None };
        regex
            .search_half(&Input::new(text).range(start..).anchored(Anchored::Yes))
            .map(|end| end.offset())
    }

    /// The first match within `range`.
    pub(crate) fn find(&self, text: &str, range: Range<usize>) -> Option<Found> {
        let regex = match self {
            Self::Linear(regex) => regex,
            Self::Backtracking(each) => return find_by_backtracking(each, text, range),
        };
        let found = regex.find(Input::new(text).range(range))?;
        let mut value = found.range();
        if regex.group_info().to_index(found.pattern(), VALUE).is_some() {
            let mut groups = regex.create_captures();
            regex.captures(
                Input::new(text).range(found.range()).anchored(Anchored::Yes),
                &mut groups,
            );
            value = groups.get_group_by_name(VALUE).map_or(value, |group| group.range());
        }
        Some(Found { whole: found.range(), value })
    }

    pub(crate) fn find_all<'a>(
        &'a self,
        text: &'a [u8],
    ) -> Box<dyn Iterator<Item = Range<usize>> + 'a> {
        let each = match self {
            Self::Linear(regex) => {
                return Box::new(regex.find_iter(text).map(|found| found.range()));
            }
            Self::Backtracking(each) => each,
        };
        let text = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let next = |after: usize| {
            find_by_backtracking(each, text, after..text.len()).map(|found| found.whole)
        };
        Box::new(std::iter::successors(next(0), move |last| next(last.end.max(last.start + 1))))
    }
}

/// A stretch on which the search gives up counts as a match, or a text could be written to tire it.
fn find_by_backtracking(
    each: &[fancy_regex::Regex],
    text: &str,
    range: Range<usize>,
) -> Option<Found> {
    for start in range.clone().step_by(WINDOW_BYTES).map(|start| text.ceil_char_boundary(start)) {
        let end = text.ceil_char_boundary(range.end.min(start + WINDOW_BYTES));
        let seen = slice(text, 0..text.floor_char_boundary(end + SIGHT_BYTES));
        let first_of = |regex: &fancy_regex::Regex| match regex.captures_from_pos(seen, start) {
            Ok(groups) => {
                let groups = groups?;
                let whole = groups.get(0)?.range();
                Some(Found {
                    value: groups.name(VALUE).map_or(whole.clone(), |group| group.range()),
                    whole,
                })
            }
            Err(_) => Some(Found { whole: start..end, value: start..end }),
        };
        let first = each
            .iter()
            .filter_map(first_of)
            .filter(|found| found.whole.start < end)
            .min_by_key(|found| found.whole.start);
        if first.is_some() {
            return first;
        }
    }
    None
}
