//! The searchable form of some records: 8-bit vectors to scan, and BM25 postings.

use std::sync::LazyLock;
use std::thread;

use foldhash::HashMap;
use simsimd::SpatialSimilarity;

use super::candidates::{Candidate, Found, Occurrence};
use super::postings::Postings;
use super::sketch::{Labels, Sketch, quantise};
use super::terms::Term;
use crate::embed::Vectors;
use crate::store::Revision;

/// Scanning fewer takes little more than starting a thread.
const MIN_ENTRIES_PER_THREAD: usize = 16_384;

const NEVER: Revision = Revision(i64::MAX);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

#[derive(Default)]
pub(super) struct Table {
    /// In order of revision. A retired entry keeps its place until the table is rebuilt.
    entries: Vec<Entry>,
    live: usize,
    /// The entries that outdate another.
    superseders: Vec<u32>,
    dimensions: usize,
    vectors: Vec<i8>,
    rows: Vec<VectorRow>,
    pub(super) postings: Postings,
}

struct Entry {
    revision: Revision,
    /// The event that removed or replaced it.
    retired_by: Revision,
    /// `None` if its sketch is broken.
    labels: Option<Labels>,
    terms: u32,
}

/// See [`Table::outdated`].
pub(super) type Outdated = HashMap<u64, Revision>;

/// The same for a writer's exact repeats.
#[derive(PartialEq, Eq, Hash)]
struct Statement {
    text: u64,
    writer: u64,
}

impl Statement {
    fn of(labels: &Labels) -> Self {
        Self { text: labels.text, writer: labels.writer }
    }
}

struct VectorRow {
    entry: u32,
    scale: f32,
}

/// One search, as a table sees it.
pub(super) struct Probe<'a> {
    pub(super) vectors: &'a Vectors,
    pub(super) terms: &'a [Term],
    /// The last event that the searcher can see.
    pub(super) as_of: Revision,
    /// What has expired by then, in microseconds, is left out.
    pub(super) now: i64,
    pub(super) scope: Option<u64>,
    pub(super) only_shared: bool,
}

impl Entry {
    fn exists(&self, as_of: Revision) -> bool {
        self.revision <= as_of && as_of < self.retired_by
    }

    fn current(&self, probe: &Probe) -> Option<&Labels> {
        let labels = self.labels.as_ref()?;
        (self.exists(probe.as_of) && labels.expires_at > probe.now).then_some(labels)
    }
}

impl Table {
    pub(super) fn add(&mut self, revision: Revision, sketch: Option<Sketch>, keep_vectors: bool) {
        let number = self.entries.len() as u32;
        let mut entry = Entry { revision, retired_by: NEVER, labels: None, terms: 0 };
        if let Some(sketch) = sketch {
            if self.rows.is_empty() {
                self.dimensions = sketch.dimensions;
            }
            if keep_vectors && sketch.dimensions == self.dimensions {
                for (scale, values) in sketch.vectors() {
                    self.rows.push(VectorRow { entry: number, scale });
                    self.vectors.extend(values.iter().map(|value| value.cast_signed()));
                }
            }
            self.postings.add(number, sketch.terms());
            self.superseders.extend(sketch.labels.supersedes.map(|_| number));
            entry.terms =
                sketch.terms().fold(0, |sum, (_, count)| sum.saturating_add(count.into()));
            entry.labels = Some(sketch.labels);
        }
        self.entries.push(entry);
        self.live += 1;
    }

    fn position(&self, revision: Revision) -> Option<usize> {
        self.entries.binary_search_by_key(&revision, |entry| entry.revision).ok()
    }

    pub(super) fn has(&self, revision: Revision) -> bool {
        self.position(revision).is_some()
    }

    pub(super) fn retire(&mut self, revision: Revision, by: Revision) {
        if let Some(at) = self.position(revision)
            && self.entries[at].retired_by == NEVER
        {
            self.entries[at].retired_by = by;
            self.live -= 1;
        }
    }

    pub(super) fn live(&self) -> usize {
        self.live
    }

    /// Whether so much is retired that loading it again would pay.
    pub(super) fn is_stale(&self) -> bool {
        self.entries.len() > 2 * self.live + 64 || (self.live == 0 && !self.entries.is_empty())
    }

    /// Roughly the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        let entries = self.entries.capacity() * size_of::<Entry>();
        let rows = self.rows.capacity() * size_of::<VectorRow>();
        512 + entries + self.vectors.capacity() + rows + self.postings.bytes()
    }

    /// The version label of each note that this table's current notes outdate, with the revision
    /// of the note that does.
    pub(super) fn outdated(&self, probe: &Probe) -> impl Iterator<Item = (u64, Revision)> {
        let entries = self.superseders.iter().map(|&number| &self.entries[number as usize]);
        entries.filter_map(|entry| Some((entry.current(probe)?.supersedes?, entry.revision)))
    }

    /// What each outdated note said and who wrote it, with the revision that outdates it.
    fn outdated_statements(
        &self,
        probe: &Probe,
        outdated: &Outdated,
    ) -> HashMap<Statement, Revision> {
        let mut statements = HashMap::default();
        let entries = if outdated.is_empty() { &[] } else { &self.entries[..] };
        for labels in entries.iter().filter_map(|entry| entry.current(probe)) {
            if let Some(&by) = outdated.get(&labels.version) {
                let latest = statements.entry(Statement::of(labels)).or_insert(by);
                *latest = by.max(*latest);
            }
        }
        statements
    }

    /// Adds every entry that `probe` asks for to `found`, with its cosine and its keywords.
    pub(super) fn search(&self, probe: &Probe, outdated: &Outdated, found: &mut Found) {
        // Recall shows one of several copies, so a caller can name only that one as outdated.
        let statements = self.outdated_statements(probe, outdated);
        let is_wanted = |labels: &Labels, revision: Revision| {
            probe.scope.is_none_or(|scope| scope == labels.scope)
                && (labels.shared || !probe.only_shared)
                && !outdated.contains_key(&labels.version)
                && statements.get(&Statement::of(labels)).is_none_or(|&by| revision >= by)
        };
        // For each entry, its place among the candidates.
        let mut places = vec![None; self.entries.len()];
        found.candidates.reserve(self.live);
        let existing = self.entries.iter().zip(&mut places);
        for (entry, place) in existing.filter(|(entry, _)| entry.exists(probe.as_of)) {
            found.records += 1;
            found.terms += u64::from(entry.terms);
            if entry.labels.is_none() {
                found.broken.push(entry.revision);
            } else if let Some(labels) =
                entry.current(probe).filter(|labels| is_wanted(labels, entry.revision))
            {
                *place = Some(found.candidates.len() as u32);
                found.candidates.push(Candidate {
                    revision: entry.revision,
                    text: labels.text,
                    writer: labels.writer,
                    file: labels.file,
                    cosine: -1.0,
                    is_measured: true,
                    bm25: 0.0,
                });
            }
        }
        for (place, cosine) in places.iter().zip(self.cosines(probe.vectors, &places)) {
            if let Some(place) = place {
                found.candidates[*place as usize].cosine = cosine;
            }
        }
        self.match_keywords(probe, &places, found);
    }

    /// For each entry that has a place, the cosine of its nearest passage with any of `vectors`.
    fn cosines(&self, vectors: &Vectors, places: &[Option<u32>]) -> Vec<f32> {
        let queries: Vec<_> = vectors.iter().map(quantise).collect();
        let scan = |first_entry: usize, cosines: &mut [f32]| {
            let [start, end] = [first_entry, first_entry + cosines.len()]
                .map(|edge| self.rows.partition_point(|row| (row.entry as usize) < edge));
            let values = self.vectors[start * self.dimensions..].chunks(self.dimensions.max(1));
            let rows = self.rows[start..end].iter().zip(values);
            for (row, values) in rows.filter(|(row, _)| places[row.entry as usize].is_some()) {
                let best = &mut cosines[row.entry as usize - first_entry];
                for (query_scale, query) in &queries {
                    let dot = i8::dot(query, values).unwrap_or_default() as f32;
                    *best = best.max(dot * row.scale * query_scale);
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

    fn match_keywords(&self, probe: &Probe, places: &[Option<u32>], found: &mut Found) {
        if probe.terms.is_empty() {
            return;
        }
        let mut keywords = found.keywords.iter_mut();
        self.postings.each(probe.terms, |[filed, waiting]| {
            let Some(keyword) = keywords.next() else { return };
            for &(number, count) in filed.iter().chain(waiting) {
                let entry = &self.entries[number as usize];
                keyword.records += usize::from(entry.exists(probe.as_of));
                if let Some(candidate) = places[number as usize] {
                    keyword.occurrences.push(Occurrence { candidate, count, length: entry.terms });
                }
            }
        });
    }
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
            let row = |value| 1.0_f32.to_le_bytes().into_iter().chain([value]);
            let vectors: Vec<u8> = passages.flat_map(row).collect();
            let labels = Labels { expires_at: i64::MAX, ..Labels::default() };
            let sketch = Sketch { labels, dimensions: 1, vectors: &vectors, terms: &[] };
            table.add(Revision(entry as i64), Some(sketch), true);
        }
        let vectors = &Vectors::from_bytes(&[1_u32.to_le_bytes(), 1.0_f32.to_le_bytes()].concat());
        let as_of = Revision(count as i64);
        let probe = Probe { vectors, terms: &[], as_of, now: 0, scope: None, only_shared: false };
        let mut found = Found::default();
        table.search(&probe, &Outdated::default(), &mut found);
        let cosines = found.candidates.iter().map(|candidate| candidate.cosine.round() as u8);
        assert!(cosines.eq((0..count).map(best)));
    }
}
