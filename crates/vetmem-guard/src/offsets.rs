//! Leads from a rewritten text back to its source.

use std::ops::Range;

/// The places where a rewritten text and its source fall out of step. Plain text needs none.
#[derive(Debug, Default)]
pub(crate) struct OffsetMap {
    anchors: Vec<Anchor>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Anchor {
    output: u32,
    source: u32,
}

impl OffsetMap {
    /// Notes that the output from `output` on comes from the source from `source` on.
    pub(crate) fn align(&mut self, output: usize, source: usize) {
        let anchor = Anchor { output: output as u32, source: source as u32 };
        let last = self.anchors.last().copied().unwrap_or_default();
        if anchor.output.wrapping_sub(last.output) == anchor.source.wrapping_sub(last.source) {
            return;
        }
        match self.anchors.last_mut() {
            Some(last) if last.output == anchor.output => *last = anchor,
            _ => self.anchors.push(anchor),
        }
    }

    /// The source offset of the output byte at `output`.
    pub(crate) fn source(&self, output: usize) -> usize {
        let next = self.anchors.partition_point(|anchor| anchor.output as usize <= output);
        let anchor = next.checked_sub(1).map(|at| self.anchors[at]).unwrap_or_default();
        let offset = anchor.source as usize + (output - anchor.output as usize);
        // A replacement may be longer than what it replaced.
        let limit = self.anchors.get(next).map(|next| (next.source as usize).saturating_sub(1));
        limit.map_or(offset, |limit| offset.min(limit))
    }

    /// The source bytes behind `span`, which must not be empty.
    pub(crate) fn source_span(&self, span: Range<usize>) -> Range<usize> {
        self.source(span.start)..self.source(span.end.saturating_sub(1).max(span.start)) + 1
    }
}

/// Widens `span` to whole characters of `text`.
pub(crate) fn whole_chars(text: &str, span: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end)
}

/// The part of `text` that `span` touches.
pub(crate) fn slice(text: &str, span: Range<usize>) -> &str {
    text.get(whole_chars(text, span)).unwrap_or_default()
}
