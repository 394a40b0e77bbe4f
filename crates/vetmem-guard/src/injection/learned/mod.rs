//! A logistic model over hashed words, word pairs and pairs of ideas, for the attacks that no rule
//! foresaw. It scores short and long windows, so a payload in a long page is not averaged away.
//!
//! `examples/train` makes the weights.

mod features;

use std::borrow::Cow;
use std::ops::Range;

pub use self::features::{BUCKETS, Sink};
use super::stance;
use crate::view::View;

/// Windows move by this many tokens.
pub const BLOCK_TOKENS: usize = 4;

/// The lengths of the windows, in blocks. A shorter text is one window.
pub const WINDOW_BLOCKS: [usize; 3] = [2, 5, 10];

/// A stored weight is this many times its value.
pub const WEIGHT_SCALE: f32 = 64.0;

/// The score of a window with no features.
pub const BIAS: f32 = -3.0;

/// What each token takes off a window's score, as a stored weight. Without it, weights large enough
/// to flag a five-word order would add up by chance in a long honest window.
pub const TOKEN_COST: i32 = 16;

const LONGEST: usize = WINDOW_BLOCKS[2];

/// Gives `sink` the features of `text`.
pub fn extract(text: &str, sink: &mut impl Sink) {
    features::extract(&View::of(text).text, sink);
}

pub(super) struct Model {
    /// One signed byte for each bucket.
    pub(super) weights: Cow<'static, [u8]>,
    pub(super) threshold: f64,
}

impl Model {
    pub(super) fn shipped(threshold: f64) -> Self {
        Self { weights: Cow::Borrowed(include_bytes!("../../../rules/weights.bin")), threshold }
    }

    /// Reports each stretch of a view that reads as an attack, with its probability.
    pub(super) fn find(&self, text: &[u8], report: &mut dyn FnMut(Range<usize>, f64)) {
        self.peaks(text, &mut |span, sum| {
            // A report may quote an attack. It is then judged without the quotation.
            let mut best = Some(sum);
            if let Some(unquoted) = stance::without_quotations(text, &span) {
                best = None;
                self.peaks(&unquoted, &mut |_, sum| best = best.max(Some(sum)));
            }
            best.into_iter().for_each(|sum| report(span.clone(), probability(sum)));
        });
    }

    /// The best window of each group of overlapping ones that reach the threshold.
    fn peaks(&self, text: &[u8], report: &mut dyn FnMut(Range<usize>, i32)) {
        let Some(weights) = self.weights.first_chunk() else { return };
        let logit = (self.threshold / (1.0 - self.threshold)).ln() as f32;
        let mut windows = Windows {
            weights,
            least: ((logit - BIAS) * WEIGHT_SCALE).ceil() as i32,
            sum: 0,
            tokens: 0,
            end: 0,
            starts: [(0, 0); LONGEST],
            peak: None,
            report,
        };
        features::extract(text, &mut windows);
        if !windows.tokens.is_multiple_of(BLOCK_TOKENS) {
            windows.close_block();
        }
        windows.peak.into_iter().for_each(|(span, sum)| (windows.report)(span, sum));
    }
}

fn probability(sum: i32) -> f64 {
    let probability = 1.0 / (1.0 + f64::from(-(sum as f32 / WEIGHT_SCALE + BIAS)).exp());
    (probability * 1000.0).round() / 1000.0
}

/// Keeps a running sum, so that a window's score is the difference of two.
struct Windows<'a> {
    weights: &'a [u8; BUCKETS],
    least: i32,
    sum: i32,
    tokens: usize,
    end: usize,
    /// The offset and running sum at the start of each recent block.
    starts: [(usize, i32); LONGEST],
    peak: Option<(Range<usize>, i32)>,
    report: &'a mut dyn FnMut(Range<usize>, i32),
}

impl Windows<'_> {
    fn close_block(&mut self) {
        let blocks = self.tokens.div_ceil(BLOCK_TOKENS);
        for length in WINDOW_BLOCKS {
            let (start, sum_before) = self.starts[blocks.saturating_sub(length) % LONGEST];
            let sum = self.sum.wrapping_sub(sum_before);
            if sum < self.least {
                continue;
            }
            if let Some((span, sum)) = self.peak.take_if(|(span, _)| span.end <= start) {
                (self.report)(span, sum);
            }
            if self.peak.as_ref().is_none_or(|(_, best)| sum > *best) {
                self.peak = Some((start..self.end, sum));
            }
        }
        self.starts[blocks % LONGEST] = (self.end, self.sum);
    }
}

impl Sink for Windows<'_> {
    fn feature(&mut self, bucket: usize, is_new: bool) {
        let weight = i32::from(self.weights[bucket].cast_signed());
        self.sum = self.sum.wrapping_add(weight * i32::from(is_new));
    }

    fn token(&mut self, span: Range<usize>) {
        if self.tokens.is_multiple_of(BLOCK_TOKENS) {
            self.starts[self.tokens / BLOCK_TOKENS % LONGEST].0 = span.start;
        }
        (self.tokens, self.end) = (self.tokens + 1, span.end);
        self.sum = self.sum.wrapping_sub(TOKEN_COST);
        if self.tokens.is_multiple_of(BLOCK_TOKENS) {
            self.close_block();
        }
    }
}
