//! The vectors of a table's entries, in two precisions: eight bits for each dimension, and one.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

use simsimd::{BinarySimilarity, SpatialSimilarity};
use wide::u8x16;

use super::sketch::{Sketch, quantise};
use crate::models::Vectors;

/// Scanning fewer takes little more than starting a thread.
pub(super) const MIN_ENTRIES_PER_THREAD: usize = 16_384;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// A row for each passage. An entry may have several, or none.
#[derive(Default)]
pub(super) struct Passages {
    dimensions: usize,
    /// For each entry, the number of the row after its last.
    ends: Vec<u32>,
    scales: Vec<f32>,
    values: Vec<i8>,
    signs: Vec<u8>,
}

impl Passages {
    /// Adds the next entry.
    pub(super) fn add(&mut self, sketch: Option<&Sketch>) {
        if let Some(sketch) = sketch.filter(|sketch| sketch.dimensions > 0) {
            if self.is_empty() {
                self.dimensions = sketch.dimensions;
            }
            for (scale, values) in sketch.vectors().filter(|_| sketch.dimensions == self.dimensions)
            {
                self.scales.push(scale);
                self.values.extend(values.iter().map(|value| value.cast_signed()));
                self.signs.extend(signs_of(values));
            }
        }
        self.ends.push(self.scales.len() as u32);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.scales.is_empty()
    }

    /// Roughly the memory that they take.
    pub(super) fn bytes(&self) -> usize {
        let numbers = self.ends.capacity() + self.scales.capacity();
        4 * numbers + self.values.capacity() + self.signs.capacity()
    }

    /// For each of `entries`, the cosine of its nearest passage with any of `vectors`.
    pub(super) fn cosines(&self, vectors: &Vectors, entries: &[u32]) -> Vec<f32> {
        let queries: Vec<_> = vectors.iter().map(quantise).collect();
        on_every_core(entries.len(), |place| {
            let mut best = -1.0_f32;
            for row in self.rows(entries[place] as usize) {
                let values = &self.values[row * self.dimensions..][..self.dimensions];
                for (query_scale, query) in &queries {
                    let dot = i8::dot(query, values).unwrap_or_default() as f32;
                    best = best.max(dot * self.scales[row] * query_scale);
                }
            }
            best
        })
    }

    /// The same for every entry, roughly and from an eighth of the memory: the share of their signs
    /// in which two vectors differ is about their angle, over pi.
    pub(super) fn estimates(&self, vectors: &Vectors) -> Vec<f32> {
        let signs = |vector: &[f32]| {
            let bytes: Vec<u8> = quantise(vector).1.into_iter().map(i8::cast_unsigned).collect();
            signs_of(&bytes).collect()
        };
        let queries: Vec<Vec<u8>> = vectors.iter().map(signs).collect();
        let width = self.signs.len() / self.scales.len().max(1);
        let cosine = |differing: usize| (PI * differing as f32 / self.dimensions as f32).cos();
        let cosines: Vec<f32> = (0..=self.dimensions).map(cosine).collect();
        on_every_core(self.ends.len(), |entry| {
            let mut fewest = self.dimensions;
            for row in self.rows(entry) {
                for query in &queries {
                    let differing = u8::hamming(query, &self.signs[row * width..][..width]);
                    fewest = differing.map_or(fewest, |differing| fewest.min(differing as usize));
                }
            }
            cosines[fewest]
        })
    }

    fn rows(&self, entry: usize) -> Range<usize> {
        let start = entry.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        start as usize..self.ends[entry] as usize
    }
}

/// A bit for each of some signed bytes, which is set if it is negative.
fn signs_of(values: &[u8]) -> impl Iterator<Item = u8> {
    let (blocks, rest) = values.as_chunks();
    let padded = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0));
    let blocks = blocks.iter().copied().chain((!rest.is_empty()).then_some(padded));
    blocks.flat_map(|block| (u8x16::from_array(block).to_bitmask() as u16).to_le_bytes())
}

/// The `score` of each number below `count`.
fn on_every_core(count: usize, score: impl Fn(usize) -> f32 + Sync) -> Vec<f32> {
    let mut scores = vec![0.0; count];
    let share = count.div_ceil(*CORES).max(MIN_ENTRIES_PER_THREAD);
    let fill = |first: usize, part: &mut [f32]| {
        part.iter_mut().zip(first..).for_each(|(slot, number)| *slot = score(number));
    };
    // Not on a pool, whose thread might take up another write while this one holds the lock.
    thread::scope(|scope| {
        let (own, others) = scores.split_at_mut(share.min(count));
        for (part, number) in others.chunks_mut(share).zip(1..) {
            scope.spawn(move || fill(number * share, part));
        }
        fill(0, own);
    });
    scores
}
