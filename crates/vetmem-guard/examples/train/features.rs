//! A text's features, kept so that it can be scored again and again.

use std::ops::Range;

use vetmem_guard::training::{
    BIAS, BLOCK_TOKENS, MIN_TOKENS, Sink, TOKEN_COST, WEIGHT_SCALE, WINDOW_BLOCKS, extract,
};

#[derive(Default)]
pub(crate) struct Features {
    buckets: Vec<u32>,
    /// Where in `buckets` each token ends.
    ends: Vec<u32>,
}

impl Sink for Features {
    fn feature(&mut self, bucket: usize, is_new: bool) {
        self.buckets.extend(is_new.then_some(bucket as u32));
    }

    fn token(&mut self, _: Range<usize>) {
        self.ends.push(self.buckets.len() as u32);
    }
}

pub(crate) struct Window<'a> {
    pub(crate) buckets: &'a [u32],
    /// Its score before any feature counts.
    pub(crate) base: f32,
    pub(crate) score: f32,
}

impl Features {
    pub(crate) fn of(text: &str) -> Self {
        let mut features = Self::default();
        extract(text, &mut features);
        features
    }

    /// The window that scores highest. A text with no token has none.
    pub(crate) fn best_window(&self, weights: &[f32]) -> Option<Window<'_>> {
        let mut sums = Vec::with_capacity(self.buckets.len() + 1);
        let mut sum = 0.0;
        sums.push(sum);
        sums.extend(self.buckets.iter().map(|&bucket| {
            sum += weights[bucket as usize];
            sum
        }));
        let window = |blocks: Range<usize>| {
            let token_at = |block: usize| (block * BLOCK_TOKENS).min(self.ends.len());
            let tokens = token_at(blocks.start)..token_at(blocks.end);
            let edge = |token: usize| token.checked_sub(1).map_or(0, |at| self.ends[at] as usize);
            let (start, end) = (edge(tokens.start), edge(tokens.end));
            let base = BIAS
                - tokens.len().max(MIN_TOKENS.saturating_sub(tokens.start)) as f32
                    * TOKEN_COST as f32
                    / WEIGHT_SCALE;
            Window {
                buckets: &self.buckets[start..end],
                base,
                score: base + sums[end] - sums[start],
            }
        };
        let ends = 1..=self.ends.len().div_ceil(BLOCK_TOKENS);
        ends.flat_map(|end| WINDOW_BLOCKS.map(|length| window(end.saturating_sub(length)..end)))
            .max_by(|a, b| a.score.total_cmp(&b.score))
    }

    pub(crate) fn score(&self, weights: &[f32]) -> f32 {
        self.best_window(weights).map_or(BIAS, |window| window.score)
    }
}
