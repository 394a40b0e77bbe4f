//! The searchable form of one tenant's notes: 8-bit vectors to scan, and BM25 postings.

use std::sync::LazyLock;
use std::thread;

use simsimd::SpatialSimilarity;

use super::postings::{Posting, Postings};
use super::sketch::{Labels, Sketch, quantise};
use super::terms::Term;
use crate::embed::Vectors;

/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;

/// Scanning fewer takes little more than starting a thread.
const MIN_ENTRIES_PER_THREAD: usize = 16_384;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

#[derive(Default)]
pub(crate) struct Table {
    /// In order of revision. A retired entry keeps its place until the table is rebuilt.
    entries: Vec<Entry>,
    live: usize,
    live_terms: u64,
    dimensions: usize,
    vectors: Vec<i8>,
    /// For each vector, its entry and its scale.
    rows: Vec<(u32, f32)>,
    pub(super) postings: Postings,
}

struct Entry {
    revision: i64,
    labels: Labels,
    terms: u32,
    live: bool,
}

/// A record that a search turned up. It has yet to be read, and its seal checked.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub(crate) revision: i64,
    /// Equal for exact repeats.
    pub(crate) text: u64,
    pub(crate) writer: u64,
    /// Approximate, as it comes from 8-bit vectors.
    pub(crate) cosine: f32,
    /// If not, `cosine` is only an upper bound.
    pub(crate) is_measured: bool,
    pub(crate) bm25: f32,
}

impl Table {
    pub(super) fn add(&mut self, revision: i64, sketch: &[u8], keep_vectors: bool) {
        let Some(sketch) = Sketch::parse(sketch) else { return };
        if self.entries.is_empty() {
            self.dimensions = sketch.dimensions;
        }
        let entry = self.entries.len() as u32;
        for (scale, values) in
            sketch.vectors().filter(|_| keep_vectors && sketch.dimensions == self.dimensions)
        {
            self.rows.push((entry, scale));
            self.vectors.extend(values.iter().map(|value| value.cast_signed()));
        }
        let terms = sketch.terms().fold(0_u32, |sum, (_, count)| sum.saturating_add(count.into()));
        self.postings.add(entry, sketch.terms());
        self.entries.push(Entry { revision, labels: sketch.labels, terms, live: true });
        self.live += 1;
        self.live_terms += u64::from(terms);
    }

    pub(super) fn retire(&mut self, revision: i64) {
        if let Ok(at) = self.entries.binary_search_by_key(&revision, |entry| entry.revision)
            && std::mem::take(&mut self.entries[at].live)
        {
            self.live -= 1;
            self.live_terms -= u64::from(self.entries[at].terms);
        }
    }

    /// Whether so much is retired that loading it again would pay.
    pub(super) fn is_stale(&self) -> bool {
        self.entries.len() > 2 * self.live + 64 || (self.live == 0 && !self.entries.is_empty())
    }

    /// Roughly the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        let entries = self.entries.capacity() * size_of::<Entry>();
        512 + entries + self.vectors.capacity() + self.rows.capacity() * 8 + self.postings.bytes()
    }

    /// Scores every entry that `wanted` accepts against the passages of a text, and its terms.
    pub(crate) fn search(
        &self,
        vectors: &Vectors,
        terms: &[Term],
        wanted: impl Fn(&Labels) -> bool,
    ) -> Vec<Candidate> {
        let accepted: Vec<bool> =
            self.entries.iter().map(|it| it.live && wanted(&it.labels)).collect();
        let scores = self.cosines(vectors, &accepted).into_iter().zip(self.bm25(terms));
        let scored =
            self.entries.iter().zip(scores).zip(&accepted).filter(|(_, accepted)| **accepted);
        let candidate = |((entry, (cosine, bm25)), _): ((&Entry, _), _)| Candidate {
            revision: entry.revision,
            text: entry.labels.text,
            writer: entry.labels.writer,
            cosine,
            is_measured: true,
            bm25,
        };
        let mut candidates = Vec::with_capacity(self.live);
        candidates.extend(scored.map(candidate));
        candidates
    }

    /// For each accepted entry, the cosine of its nearest passage with any of `vectors`.
    fn cosines(&self, vectors: &Vectors, accepted: &[bool]) -> Vec<f32> {
        let queries: Vec<_> = vectors.iter().map(quantise).collect();
        let scan = |first_entry: usize, cosines: &mut [f32]| {
            let [start, end] = [first_entry, first_entry + cosines.len()]
                .map(|edge| self.rows.partition_point(|&(entry, _)| (entry as usize) < edge));
            let values = self.vectors[start * self.dimensions..].chunks(self.dimensions.max(1));
            let rows = self.rows[start..end].iter().zip(values);
            for (&(entry, scale), values) in rows.filter(|(row, _)| accepted[row.0 as usize]) {
                let best = &mut cosines[entry as usize - first_entry];
                for (query_scale, query) in &queries {
                    let dot = i8::dot(query, values).unwrap_or_default() as f32;
                    *best = best.max(dot * scale * query_scale);
                }
            }
        };
        let mut cosines = vec![-1.0; self.entries.len()];
        let share = cosines.len().div_ceil(*CORES).max(MIN_ENTRIES_PER_THREAD);
        // Not on a pool, whose thread might take up another write while this one holds the lock.
        thread::scope(|scope| {
            let mut parts = cosines.chunks_mut(share).enumerate();
            let own = parts.next();
            for (number, part) in parts {
                scope.spawn(move || scan(number * share, part));
            }
            own.into_iter().for_each(|(_, part)| scan(0, part));
        });
        cosines
    }

    fn bm25(&self, terms: &[Term]) -> Vec<f32> {
        let mut scores = vec![0.0; self.entries.len()];
        let mean_terms = self.live_terms as f32 / self.live as f32;
        let all_live = self.live == self.entries.len();
        let is_live = |&&(entry, _): &&Posting| all_live || self.entries[entry as usize].live;
        self.postings.each(terms, |[filed, waiting]| {
            let live = filed.iter().chain(waiting).filter(is_live);
            let with_term = live.clone().count() as f32;
            let rarity = ((self.live as f32 - with_term + 0.5) / (with_term + 0.5)).ln_1p();
            for &(entry, count) in live {
                let length = self.entries[entry as usize].terms as f32 / mean_terms;
                let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
                let count = f32::from(count);
                scores[entry as usize] += rarity * count * (SATURATION + 1.0) / (count + damping);
            }
        });
        scores
    }
}

/// Takes the `count` candidates with the highest `score` out of `candidates`, best first.
/// Of two that tie, the newer wins.
pub(crate) fn take_best(
    candidates: &mut Vec<Candidate>,
    count: usize,
    score: impl Fn(&Candidate) -> f32,
) -> Vec<Candidate> {
    let order = |a: &Candidate, b: &Candidate| {
        score(a).total_cmp(&score(b)).then(a.revision.cmp(&b.revision))
    };
    let cut = candidates.len().saturating_sub(count);
    if cut > 0 && count > 0 {
        candidates.select_nth_unstable_by(cut, order);
    }
    let mut best = candidates.split_off(cut);
    best.sort_unstable_by(|a, b| order(b, a));
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_shared_among_threads_gives_each_entry_its_own_best_passage() {
        let count = 2 * MIN_ENTRIES_PER_THREAD + 7;
        let best = |entry: usize| (entry % 100) as u8;
        let mut table = Table::default();
        for entry in 0..count {
            let passages = [best(entry), 0].into_iter().take(1 + entry % 2);
            let mut sketch = [&[0; 32][..], &[passages.len() as u8, 0, 1, 0]].concat();
            passages.for_each(|it| sketch.extend(1.0_f32.to_le_bytes().into_iter().chain([it])));
            table.add(entry as i64, &sketch, true);
        }
        let query = Vectors::from_bytes(&[1_u32.to_le_bytes(), 1.0_f32.to_le_bytes()].concat());
        let found = table.search(&query, &[], |_| true);
        assert!(found.iter().map(|it| it.cosine.round() as u8).eq((0..count).map(best)));
    }
}
