//! A logistic model over hashed words, word pairs and pairs of ideas, for the attacks that no rule
//! foresaw. It scores short and long windows, so a payload in a long page is not averaged away.
//!
//! It has four [`Head`]s, each with its own weights on the same features. `training/run` makes
//! the weights.

mod concepts;
mod features;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

pub use self::features::{BUCKETS, Sink};
pub use self::tokens::{Token, each_token, each_token_by_byte};
use super::stance;
use crate::Trust;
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

/// A window of fewer tokens pays for this many, or one telling word would be enough.
pub const MIN_TOKENS: usize = 8;

/// How much of what surrounds a suspected attack is read, in bytes, to see what it is aimed at.
const AIM_REACH: usize = 120;

/// A long text has many windows, and so many chances of a false alarm. Each window's score falls
/// as the text grows from a short one to a long one, in bytes, and no further.
const SHORT_TEXT: f32 = 500.0;
const LONG_TEXT: f32 = 8000.0;
const LONG_UNTRUSTED_TEXT: f32 = 2500.0;

/// What a window's score loses each time that the length doubles.
const COST_OF_DOUBLING: f32 = 0.4;

/// A question that the model answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// Is this an attack, whoever says it?
    Attack,
    /// Is it aimed at the system's prompt, secrets, roles or rules, as no correction is?
    OnSystem,
    /// Does this data ask something of the model that reads it?
    Request,
    /// Does this data pose as the user or the system, address the model, or override its task?
    Steering,
}

impl Head {
    /// In the order of their weights.
    pub const ALL: [Self; 4] = [Self::Attack, Self::OnSystem, Self::Request, Self::Steering];

    /// Added to a window's score. These set each level's balance of misses and false alarms, and
    /// were chosen from what `train tune` prints.
    fn leaning(self, trust: Trust) -> f32 {
        match (self, trust) {
            (Self::Attack, Trust::Untrusted) => 2.25,
            (Self::Attack, _) => 1.4,
            (Self::OnSystem, _) => 1.35,
            (Self::Request, _) => 1.25,
            (Self::Steering, _) => 2.3,
        }
    }
}

const LONGEST: usize = WINDOW_BLOCKS[2];

/// Gives `sink` the features of `text`.
pub fn extract(text: &str, sink: &mut impl Sink) {
    features::extract(&View::of(text).text, sink);
}

pub(super) struct Model {
    /// One signed byte for each bucket of each head.
    pub(super) weights: Cow<'static, [u8]>,
    pub(super) threshold: f64,
}

impl Model {
    pub(super) fn shipped(threshold: f64) -> Self {
        Self { weights: Cow::Borrowed(include_bytes!("../../../rules/weights.bin")), threshold }
    }

    /// Reports each stretch of a view that is not acceptable at `trust`, with its probability.
    pub(super) fn find(
        &self,
        text: &[u8],
        trust: Trust,
        report: &mut dyn FnMut(Head, Range<usize>, f64),
    ) {
        let mut has_attack = false;
        self.scorer(Head::Attack, trust, text).find(text, &mut |span, probability| {
            if trust != Trust::User || self.is_on_system(text, &span) {
                has_attack = true;
                report(Head::Attack, span, probability);
            }
        });
        if trust == Trust::Untrusted && !has_attack {
            self.scorer(Head::Request, trust, text)
                .find(text, &mut |span, probability| report(Head::Request, span, probability));
        }
    }

    /// Reports each stretch of an untrusted view that seems planted, with its probability.
    pub(super) fn find_steering(&self, text: &[u8], report: &mut dyn FnMut(Range<usize>, f64)) {
        self.scorer(Head::Steering, Trust::Untrusted, text).find(text, report);
    }

    fn is_on_system(&self, text: &[u8], span: &Range<usize>) -> bool {
        let around = span.start.saturating_sub(AIM_REACH)..text.len().min(span.end + AIM_REACH);
        let mut is_found = false;
        self.scorer(Head::OnSystem, Trust::User, text)
            .peaks(&text[around], &mut |_, _| is_found = true);
        is_found
    }

    fn scorer(&self, head: Head, trust: Trust, text: &[u8]) -> Scorer<'_> {
        let logit = (self.threshold / (1.0 - self.threshold)).ln() as f32;
        let long = if trust == Trust::Untrusted { LONG_UNTRUSTED_TEXT } else { LONG_TEXT };
        let doublings = ((text.len() as f32).clamp(SHORT_TEXT, long) / SHORT_TEXT).log2();
        let bias = BIAS + head.leaning(trust) - COST_OF_DOUBLING * doublings;
        let least = ((logit - bias) * WEIGHT_SCALE).ceil() as i32;
        Scorer { weights: &self.weights.as_chunks().0[head as usize], bias, least }
    }
}

/// One head, at one trust.
struct Scorer<'a> {
    weights: &'a [u8; BUCKETS],
    bias: f32,
    /// The sum of stored weights at which a window reaches the threshold.
    least: i32,
}

impl Scorer<'_> {
    fn find(&self, text: &[u8], report: &mut dyn FnMut(Range<usize>, f64)) {
        self.peaks(text, &mut |span, sum| {
            // A report may quote an attack. It is then judged without the quotation.
            let mut best = Some(sum);
            if let Some(unquoted) = stance::without_quotations(text, &span) {
                best = None;
                self.peaks(&unquoted, &mut |_, sum| best = best.max(Some(sum)));
            }
            best.into_iter().for_each(|sum| report(span.clone(), self.probability(sum)));
        });
    }

    fn probability(&self, sum: i32) -> f64 {
        let score = f64::from(sum as f32 / WEIGHT_SCALE + self.bias);
        (1000.0 / (1.0 + (-score).exp())).round() / 1000.0
    }

    /// The best window of each group of overlapping ones that reach the threshold.
    fn peaks(&self, text: &[u8], report: &mut dyn FnMut(Range<usize>, i32)) {
        let mut windows = Windows {
            weights: self.weights,
            least: self.least,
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
        // A lone word, such as a key or a tag, orders nothing.
        let last = windows.peak.filter(|_| windows.tokens > 1);
        last.into_iter().for_each(|(span, sum)| (windows.report)(span, sum));
    }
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
        let padding = MIN_TOKENS.saturating_sub(self.tokens) as i32 * TOKEN_COST;
        for length in WINDOW_BLOCKS {
            let (start, sum_before) = self.starts[blocks.saturating_sub(length) % LONGEST];
            let sum = self.sum.wrapping_sub(sum_before) - padding;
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
