//! Cuts the paragraphs that hold an injection out of a text.

use std::ops::Range;

use crate::Screened;
use crate::offsets::{OffsetMap, slice, whole_chars};

/// It must not mention attacks, or it would excuse a quotation beside it.
#[doc(hidden)]
pub const MARKER: &str = "[text removed by vetmem]";

/// A longer paragraph is taken a line at a time, and a longer line a sentence at a time.
const MAX_PART_BYTES: usize = 2000;

/// The learned layer speaks only once no rule does, and a cut can join two halves. What is left
/// after this many rounds is refused.
const MAX_ROUNDS: usize = 4;

pub(crate) struct Excision<'a> {
    original: &'a str,
    /// The text with a marker for each cut.
    pub(crate) rest: String,
    cuts: Vec<Range<usize>>,
    map: OffsetMap,
}

impl<'a> Excision<'a> {
    /// `attacks` gives the spans of what must go.
    pub(crate) fn of(text: &'a str, attacks: impl Fn(&str) -> Vec<Range<usize>>) -> Self {
        let parts = parts(text);
        let mut is_cut = vec![false; parts.len()];
        let mut excision = Self::without(text, &parts, &is_cut);
        for _ in 0..MAX_ROUNDS {
            let spans = attacks(&excision.rest);
            if spans.is_empty() {
                break;
            }
            let mut is_guilty = vec![None; parts.len()];
            for span in spans.into_iter().map(|span| excision.original_span(span)) {
                let first = parts.partition_point(|part| part.end <= span.start);
                let touched = first..parts.partition_point(|part| part.start < span.end);
                // A window of the learned layer takes in innocent neighbours.
                let mut offends_alone = |index: &usize| {
                    let check = || !attacks(slice(text, parts[*index].clone())).is_empty();
                    touched.len() == 1 || *is_guilty[*index].get_or_insert_with(check)
                };
                let guilty: Vec<usize> = touched.clone().filter(&mut offends_alone).collect();
                let chosen = if guilty.is_empty() { touched.collect() } else { guilty };
                chosen.into_iter().for_each(|index| is_cut[index] = true);
            }
            excision = Self::without(text, &parts, &is_cut);
        }
        excision
    }

    fn without(original: &'a str, parts: &[Range<usize>], is_cut: &[bool]) -> Self {
        let mut rest = String::new();
        let mut map = OffsetMap::default();
        let mut cuts = Vec::new();
        let mut read = 0;
        for (part, _) in parts.iter().zip(is_cut).filter(|(_, is_cut)| **is_cut) {
            rest.push_str(slice(original, read..part.start));
            rest.push_str(MARKER);
            map.align(rest.len(), part.end);
            cuts.push(part.clone());
            read = part.end;
        }
        rest.push_str(slice(original, read..original.len()));
        Self { original, rest, cuts, map }
    }

    pub(crate) fn original_span(&self, span: Range<usize>) -> Range<usize> {
        whole_chars(self.original, self.map.source_span(span))
    }

    /// `rest` as it came out of screening, with all that it lacks of the original.
    pub(crate) fn screened(&self, rest: Screened) -> Screened {
        let redacted = rest.removed().iter().map(|span| self.original_span(span.clone()));
        let mut removed: Vec<_> = redacted.chain(self.cuts.iter().cloned()).collect();
        removed.sort_by_key(|span| span.start);
        let pseudonyms = rest.pseudonyms().clone();
        Screened::new(rest.into_inner(), removed).with(pseudonyms)
    }
}

/// The text's paragraphs, without the blanks around them. With no blank line, each line is one.
fn parts(text: &str) -> Vec<Range<usize>> {
    let lines = split(text, 0..text.len(), |before| before.ends_with(['\n', '\r']));
    let mut paragraphs: Vec<&[Range<usize>]> = lines
        .chunk_by(|above, below| {
            matches!(slice(text, above.end..below.start).trim_matches([' ', '\t']), "\n" | "\r\n")
        })
        .collect();
    if paragraphs.len() == 1 {
        paragraphs = lines.chunks(1).collect();
    }
    let mut parts = Vec::new();
    for lines in paragraphs {
        let whole = lines[0].start..lines[lines.len() - 1].end;
        if whole.len() <= MAX_PART_BYTES {
            parts.push(whole);
            continue;
        }
        for line in lines {
            let is_long = line.len() > MAX_PART_BYTES;
            parts.extend(split(text, line.clone(), |before| is_long && ends_sentence(before)));
        }
    }
    parts
}

fn ends_sentence(before: &str) -> bool {
    [". ", "! ", "? ", "。"].iter().any(|end| before.ends_with(end))
}

/// The pieces of `span` that are not blank, trimmed. One ends wherever `ends` says so.
fn split(text: &str, span: Range<usize>, ends: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = span.start;
    for (offset, character) in slice(text, span.clone()).char_indices() {
        let end = span.start + offset + character.len_utf8();
        let piece = slice(text, start..end);
        if end == span.end || ends(piece) {
            let trimmed_start = end - piece.trim_start().len();
            pieces.push(trimmed_start..trimmed_start + piece.trim().len());
            start = end;
        }
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces
}
