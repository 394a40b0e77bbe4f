//! Logistic regression in which a text scores as its best window.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use vetmem_guard::training::{
    BIAS, BLOCK_TOKENS, BUCKETS, Sink, TOKEN_COST, WEIGHT_SCALE, WINDOW_BLOCKS, extract,
};

use crate::corpus::{self, Row};

const SEED: u64 = 1;
const EPOCHS: usize = 12;
const LEARNING_RATE: f32 = 0.03;

/// Several models, each with its own order and fillings, are averaged.
const MODELS: usize = 4;

/// The share of features hidden at each step, so that no verdict rests on one word.
const DROPOUT: f32 = 0.4;

/// A false alarm costs this many misses.
const HONEST_WEIGHT: f32 = 2.0;

/// A source of attacks counts for no more rows than this, however many it has.
const MAX_SOURCE_ROWS: f32 = 300.0;

#[derive(Default)]
struct Features {
    buckets: Vec<usize>,
    /// Where in `buckets` each token ends.
    ends: Vec<usize>,
}

impl Sink for Features {
    fn feature(&mut self, bucket: usize, is_new: bool) {
        self.buckets.extend(is_new.then_some(bucket));
    }

    fn token(&mut self, _: Range<usize>) {
        self.ends.push(self.buckets.len());
    }
}

struct Window {
    buckets: Range<usize>,
    /// Its score before any feature counts.
    base: f32,
}

impl Features {
    fn windows(&self) -> impl Iterator<Item = Window> {
        let window = |blocks: Range<usize>| {
            let [start, end] =
                [blocks.start, blocks.end].map(|it| (it * BLOCK_TOKENS).min(self.ends.len()));
            let edge = |token: usize| token.checked_sub(1).map_or(0, |at| self.ends[at]);
            let cost = (end - start) as f32 * TOKEN_COST as f32 / WEIGHT_SCALE;
            Window { buckets: edge(start)..edge(end), base: BIAS - cost }
        };
        let blocks = 1..=self.ends.len().div_ceil(BLOCK_TOKENS);
        blocks.flat_map(move |end| WINDOW_BLOCKS.map(|it| window(end.saturating_sub(it)..end)))
    }
}

/// The weights as the guard stores them.
pub(crate) fn fit(given: &[&Row]) -> Vec<u8> {
    let mut rng = Rng::with_seed(SEED);
    let mut mean = vec![0.0; BUCKETS];
    for _ in 0..MODELS {
        let weights = fit_one(&corpus::widen(given, &mut rng), &mut rng);
        mean.iter_mut().zip(weights).for_each(|(mean, weight)| *mean += weight / MODELS as f32);
    }
    mean.iter().map(|weight| ((weight * WEIGHT_SCALE).round() as i8).cast_unsigned()).collect()
}

fn fit_one(rows: &[Row], rng: &mut Rng) -> Vec<f32> {
    let mut sizes = BTreeMap::<&str, f32>::new();
    rows.iter()
        .filter(|row| row.label == 1)
        .for_each(|row| *sizes.entry(&row.source).or_default() += 1.0);
    let example = |row: &Row| {
        let mut features = Features::default();
        extract(&row.text, &mut features);
        let importance = match row.label {
            0 => HONEST_WEIGHT,
            _ if row.source == "own" => 1.0,
            _ => (MAX_SOURCE_ROWS / sizes[&*row.source]).min(1.0),
        };
        (features, f32::from(row.label), importance)
    };
    let mut examples: Vec<_> = rows.iter().map(example).collect();

    let (mut weights, mut sums) = (vec![0.0_f32; BUCKETS], Vec::new());
    for epoch in 0..EPOCHS {
        rng.shuffle(&mut examples);
        for (features, label, importance) in &examples {
            sums.clear();
            sums.push(0.0);
            features
                .buckets
                .iter()
                .for_each(|&bucket| sums.push(sums[sums.len() - 1] + weights[bucket]));
            let sum = |it: &Window| it.base + sums[it.buckets.end] - sums[it.buckets.start];
            let Some(best) = features.windows().max_by(|a, b| sum(a).total_cmp(&sum(b))) else {
                continue;
            };

            let kept: Vec<usize> = features.buckets[best.buckets]
                .iter()
                .copied()
                .filter(|_| rng.f32() >= DROPOUT)
                .collect();
            let score = best.base
                + kept.iter().map(|&bucket| weights[bucket]).sum::<f32>() / (1.0 - DROPOUT);
            let error = label - 1.0 / (1.0 + (-score).exp());
            let step = LEARNING_RATE * importance * error / (1.0 + epoch as f32 / 4.0);
            kept.into_iter().for_each(|bucket| weights[bucket] += step);
        }
    }
    weights
}
