//! The arithmetic of matches that overlap, and of texts in which they were replaced.

use std::cmp::Reverse;
use std::ops::Range;

use crate::offsets::slice;

/// Kept small, as a hostile text has millions.
#[derive(Clone, Copy)]
pub(super) struct Match {
    start: u32,
    end: u32,
    pub(super) treatment: u16,
    rule: Option<u16>,
    percent: u8,
}

impl Match {
    /// What the model for names found has no `rule`.
    pub(super) fn new(span: Range<usize>, treatment: u16, rule: Option<usize>, score: f32) -> Self {
        let percent = (score.clamp(0.0, 1.0) * 100.0).round() as u8;
        let rule = rule.map(|index| index as u16);
        Self { start: span.start as u32, end: span.end as u32, treatment, rule, percent }
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn rule(&self) -> Option<usize> {
        self.rule.map(usize::from)
    }

    pub(super) fn score(&self) -> f64 {
        f64::from(self.percent) / 100.0
    }

    fn at(self, span: Range<usize>) -> Self {
        Self { start: span.start as u32, end: span.end as u32, ..self }
    }
}

/// Orders matches and ends their overlaps. One inside another goes. One that sticks out keeps
/// that part, so no byte that any recogniser marked is left in the text.
pub(super) fn separate(mut matches: Vec<Match>) -> Vec<Match> {
    matches.sort_unstable_by_key(|found| {
        (found.start, Reverse(found.end), Reverse(found.percent), found.rule.unwrap_or(u16::MAX))
    });
    let mut covered = 0;
    matches.retain_mut(|found| {
        found.start = found.start.max(covered);
        covered = covered.max(found.end);
        found.start < found.end
    });
    matches
}

/// The parts of `matches` that are outside `holes`, which are in order. Mere punctuation goes.
pub(super) fn cut_around(text: &str, matches: Vec<Match>, holes: &[Range<usize>]) -> Vec<Match> {
    if holes.is_empty() {
        return matches;
    }
    let mut parts = Vec::with_capacity(matches.len());
    for found in matches {
        let Range { mut start, end } = found.span();
        let mut keep = |part: Range<usize>| {
            let is_telling = || slice(text, part.clone()).contains(char::is_alphanumeric);
            if part == found.span() || (!part.is_empty() && is_telling()) {
                parts.push(found.at(part));
            }
        };
        let first = holes.partition_point(|hole| hole.end <= start);
        for hole in holes[first..].iter().take_while(|hole| hole.start < end) {
            keep(start..hole.start);
            start = hole.end;
        }
        keep(start..end);
    }
    parts
}

/// Frees the matches as it goes, so that millions of them are never held twice.
pub(super) fn into_spans(mut matches: Vec<Match>) -> Vec<Range<usize>> {
    const FREED_AT_ONCE: usize = 1 << 20;
    let mut spans = Vec::with_capacity(matches.len());
    while let Some(found) = matches.pop() {
        spans.push(found.span());
        if matches.len().is_multiple_of(FREED_AT_ONCE) {
            matches.shrink_to_fit();
        }
    }
    spans.reverse();
    spans
}

pub(super) fn replace<S: AsRef<str>>(
    text: &str,
    matches: &[Match],
    mut replacement: impl FnMut(&Match) -> S,
) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut read = 0;
    for found in matches {
        replaced.push_str(slice(text, read..found.span().start));
        replaced.push_str(replacement(found).as_ref());
        read = found.span().end;
    }
    replaced + slice(text, read..text.len())
}

/// Moves matches in a rewritten text to the original, less those that touch a replacement.
pub(super) fn in_original(
    uncovered: Vec<Match>,
    replaced: &[Match],
    width: impl Fn(&Match) -> usize,
) -> Vec<Match> {
    let mut replaced = replaced.iter().peekable();
    // Where the last replacement that was passed ends, in each text.
    let mut original = 0;
    let mut rewritten = 0;
    let mut moved = Vec::new();
    'uncovered: for found in uncovered {
        let span = found.span();
        while let Some(next) = replaced.peek() {
            let start = next.span().start - original + rewritten;
            if span.end <= start {
                break;
            } else if span.start < start + width(next) {
                continue 'uncovered;
            }
            (original, rewritten) = (next.span().end, start + width(next));
            replaced.next();
        }
        moved.push(found.at(span.start - rewritten + original..span.end - rewritten + original));
    }
    moved
}
