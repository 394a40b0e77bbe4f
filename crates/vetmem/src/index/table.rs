//! The searchable form of some records: their labels, `passages` and `postings`.

use foldhash::{HashMap, HashSet};

use super::candidates::{Candidate, Found, Occurrence, keyword_weight};
use super::context::{Link, Threads};
use super::dates::Period;
use super::favour::{Favours, favoured};
use super::passages::Passages;
use super::postings::{List, Postings};
use super::shortlist;
use super::sketch::{Labels, Sketch};
use super::terms::Term;
use crate::models::Vectors;
use crate::store::Revision;

const NEVER: Revision = Revision(i64::MAX);

/// A shortlist is not used if a search's conditions leave under this share of it.
const MIN_SHARE_LEFT: f32 = 0.25;

#[derive(Default)]
pub(super) struct Table {
    /// In order of revision. A retired entry keeps its place until the table is rebuilt.
    entries: Vec<Entry>,
    live: usize,
    /// The entries that outdate another.
    superseders: Vec<u32>,
    /// The entries whose sketch is broken.
    broken: Vec<u32>,
    /// For each entry, copies of what every first pass reads: its count of terms until it is retired,
    /// and its version label. Reading the entries themselves would take longer than that pass.
    lengths: Vec<u32>,
    versions: Vec<u64>,
    favours: Favours,
    threads: Threads,
    passages: Passages,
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

/// One search, as a table sees it.
pub(super) struct Probe<'a> {
    pub(super) vectors: &'a Vectors,
    pub(super) terms: &'a [Term],
    /// The last event that the searcher can see.
    pub(super) as_of: Revision,
    /// What has expired by then, in microseconds, is left out.
    pub(super) now: i64,
    /// What happened after this time, in microseconds, is left out.
    pub(super) until: i64,
    /// The times that the query names.
    pub(super) periods: &'a [Period],
    pub(super) scope: Option<u64>,
    pub(super) only_shared: bool,
    pub(super) is_english: bool,
    /// A shortlist must have this many different texts.
    pub(super) depth: usize,
    /// A table with more records than this may offer only a shortlist.
    pub(super) exact_up_to: usize,
}

impl Entry {
    fn exists(&self, as_of: Revision) -> bool {
        self.revision <= as_of && as_of < self.retired_by
    }

    fn current(&self, probe: &Probe) -> Option<&Labels> {
        let labels = self.labels.as_ref()?;
        (self.exists(probe.as_of) && labels.expires_at > probe.now && labels.at <= probe.until)
            .then_some(labels)
    }
}

impl Table {
    pub(super) fn add(&mut self, revision: Revision, sketch: Option<Sketch>, keep_vectors: bool) {
        let number = self.entries.len() as u32;
        let mut entry = Entry { revision, retired_by: NEVER, labels: None, terms: 0 };
        self.passages.add(sketch.as_ref().filter(|_| keep_vectors));
        if let Some(sketch) = sketch {
            self.postings.add(number, sketch.terms());
            self.superseders.extend(sketch.labels.supersedes.map(|_| number));
            entry.terms =
                sketch.terms().fold(0, |sum, (_, count)| sum.saturating_add(count.into()));
            self.favours.add(number, &sketch);
            if let Labels { source: Some(source), at, written, .. } = sketch.labels {
                self.threads.add(source.get(), Link { at, written, entry: number });
            }
            entry.labels = Some(sketch.labels);
        } else {
            self.broken.push(number);
        }
        self.lengths.push(entry.terms);
        self.versions.push(entry.labels.map_or(0, |labels| labels.version));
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
            self.lengths[at] = 0;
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
        let entries = self.entries.capacity() * (size_of::<Entry>() + 12);
        let context = self.favours.bytes() + self.threads.bytes(self.entries.len());
        512 + entries + context + self.passages.bytes() + self.postings.bytes()
    }

    /// The current notes before and after one, among those of its source.
    pub(super) fn around(
        &self,
        revision: Revision,
        probe: &Probe,
    ) -> Option<[Option<Revision>; 2]> {
        let number = self.position(revision)?;
        let Labels { source, at, written, .. } = self.entries[number].labels?;
        let is_there = |entry: u32| self.entries[entry as usize].current(probe).is_some();
        let around = self.threads.around(
            source?.get(),
            Link { at, written, entry: number as u32 },
            is_there,
        );
        Some(around.map(|entry| Some(self.entries[entry? as usize].revision)))
    }

    pub(super) fn with_text(&self, text: u64, as_of: Revision) -> impl Iterator<Item = Revision> {
        let has_it = move |entry: &&Entry| {
            entry.labels.is_some_and(|labels| labels.text == text) && entry.exists(as_of)
        };
        self.entries.iter().filter(has_it).map(|entry| entry.revision)
    }

    /// The version label of each note that this table's current notes outdate, with the revision
    /// of the note that does. A note in the middle of a chain that is not current does not break it.
    pub(super) fn outdated(&self, probe: &Probe) -> impl Iterator<Item = (u64, Revision)> {
        let entries = self.superseders.iter().map(|&number| &self.entries[number as usize]);
        let mut outdated = Vec::new();
        let mut passed_over = HashMap::default();
        for entry in entries.filter(|entry| entry.exists(probe.as_of)) {
            let Some(Labels { version, supersedes: Some(older), .. }) = entry.labels else {
                continue;
            };
            if entry.current(probe).is_some() {
                outdated.push((older, entry.revision));
            } else {
                passed_over.insert(version, older);
            }
        }
        for (older, _) in &mut outdated {
            while let Some(next) = passed_over.remove(older) {
                *older = next;
            }
        }
        outdated.into_iter()
    }

    /// What each outdated note said and who wrote it, with the revision that outdates it.
    fn outdated_statements(
        &self,
        probe: &Probe,
        outdated: &Outdated,
    ) -> HashMap<Statement, Revision> {
        let mut statements = HashMap::default();
        let versions = if outdated.is_empty() { &[] } else { &self.versions[..] };
        for (version, entry) in versions.iter().zip(&self.entries) {
            if let Some(&by) = outdated.get(version)
                && let Some(labels) = entry.current(probe)
            {
                let latest = statements.entry(Statement::of(labels)).or_insert(by);
                *latest = by.max(*latest);
            }
        }
        statements
    }

    /// Adds the entries that `probe` asks for to `found`, with their cosines and keywords.
    pub(super) fn search(&self, probe: &Probe, outdated: &Outdated, found: &mut Found) {
        // Recall shows one of several copies, so a caller can name only that one as outdated.
        let statements = self.outdated_statements(probe, outdated);
        let is_wanted = |&number: &u32| {
            let entry = &self.entries[number as usize];
            entry.current(probe).is_some_and(|labels| {
                probe.scope.is_none_or(|scope| scope == labels.scope)
                    && (labels.shared || !probe.only_shared)
                    && !outdated.contains_key(&labels.version)
                    && statements.get(&Statement::of(labels)).is_none_or(|&by| entry.revision >= by)
            })
        };
        let lists = self.postings.lists(probe.terms);
        let chosen = match self.shortlist(probe, &lists, is_wanted) {
            Some(chosen) => {
                found.is_shortlist = true;
                self.count_as_now(&lists, found);
                chosen
            }
            None => {
                self.count_as_of(probe.as_of, &lists, found);
                (0..self.entries.len() as u32).filter(is_wanted).collect()
            }
        };
        self.add_occurrences(&chosen, &lists, found);
        self.add_candidates(&chosen, probe, found);

        let broken = self.broken.iter().map(|&number| &self.entries[number as usize]);
        let existing = broken.filter(|entry| entry.exists(probe.as_of));
        found.broken.extend(existing.map(|entry| entry.revision));
    }

    /// The likeliest of the wanted entries, unless all of them are to be measured.
    fn shortlist(
        &self,
        probe: &Probe,
        lists: &[List],
        is_wanted: impl Fn(&u32) -> bool,
    ) -> Option<Vec<u32>> {
        if self.live <= probe.exact_up_to || self.passages.is_empty() {
            return None;
        }
        let size = shortlist::size(self.entries.len(), probe.depth);
        let mut scores = self.rough_scores(probe, lists);
        let mut picked = shortlist::pick(size, &scores);
        if self.favours.may_apply(probe.terms, probe.periods) {
            // The best without favour stay, as they set the scale of keywords and lend to others.
            self.add_favour(&mut scores, probe);
            picked.extend(shortlist::pick(size, &scores));
            picked.sort_unstable();
            picked.dedup();
        }
        picked.retain(is_wanted);
        let is_mostly_unwanted = (picked.len() as f32) < MIN_SHARE_LEFT * size as f32;
        (!is_mostly_unwanted && self.has_different_texts(&picked, probe.depth)).then_some(picked)
    }

    /// For each entry, about what it would score by its own meaning and words.
    fn rough_scores(&self, probe: &Probe, lists: &[List]) -> Vec<f32> {
        let mut scores = self.passages.estimates(probe.vectors);
        if !lists.is_empty() {
            let known = lists.iter().filter(|list| list.len() > 0).count();
            let weight = keyword_weight(probe.is_english, known, lists.len());
            shortlist::mix_in_keywords(&mut scores, lists, &self.lengths, weight);
        }
        scores
    }

    fn add_favour(&self, scores: &mut [f32], probe: &Probe) {
        for (number, (score, entry)) in (0..).zip(scores.iter_mut().zip(&self.entries)) {
            if let Some(labels) = entry.current(probe) {
                let favour = self.favours.of(number, labels, probe.terms, probe.periods);
                *score = favoured(*score, favour);
            }
        }
    }

    /// Copies of one note must not crowd out all its neighbours, or they would hide a flood.
    fn has_different_texts(&self, chosen: &[u32], count: usize) -> bool {
        let mut texts = HashSet::default();
        chosen.iter().any(|&number| {
            texts.extend(self.entries[number as usize].labels.map(|labels| labels.text));
            texts.len() >= count
        })
    }

    /// Adds the table's word statistics, as they stood at an event.
    fn count_as_of(&self, as_of: Revision, lists: &[List], found: &mut Found) {
        for entry in self.entries.iter().filter(|entry| entry.exists(as_of)) {
            found.records += 1;
            found.terms += u64::from(entry.terms);
        }
        for (keyword, list) in found.keywords.iter_mut().zip(lists) {
            let existing =
                list.iter().filter(|&(entry, _)| self.entries[entry as usize].exists(as_of));
            keyword.records += existing.count();
        }
    }

    /// The same without reading the entries. In a large table, a few later events change little.
    fn count_as_now(&self, lists: &[List], found: &mut Found) {
        found.records += self.live;
        if lists.is_empty() {
            return;
        }
        found.terms += self.lengths.iter().map(|&length| u64::from(length)).sum::<u64>();
        for (keyword, list) in found.keywords.iter_mut().zip(lists) {
            keyword.records +=
                list.iter().filter(|&(entry, _)| self.lengths[entry as usize] > 0).count();
        }
    }

    /// Notes where each term occurs in `chosen`, which are in order and will be the next candidates.
    fn add_occurrences(&self, chosen: &[u32], lists: &[List], found: &mut Found) {
        let first_candidate = found.candidates.len();
        for (keyword, list) in found.keywords.iter_mut().zip(lists) {
            let mut place = 0;
            list.iter().for_each(|(entry, count)| {
                while chosen.get(place).is_some_and(|&earlier| earlier < entry) {
                    place += 1;
                }
                if chosen.get(place) == Some(&entry) {
                    let candidate = (first_candidate + place) as u32;
                    let length = self.entries[entry as usize].terms;
                    keyword.occurrences.push(Occurrence { candidate, count, length });
                }
            });
        }
    }

    fn add_candidates(&self, chosen: &[u32], probe: &Probe, found: &mut Found) {
        let cosines = self.passages.cosines(probe.vectors, chosen);
        let unknown = Labels::default();
        found.candidates.extend(chosen.iter().zip(cosines).map(|(&number, cosine)| {
            let Entry { revision, labels, .. } = &self.entries[number as usize];
            let labels @ &Labels { text, writer, file, source, .. } =
                labels.as_ref().unwrap_or(&unknown);
            let favour = self.favours.of(number, labels, probe.terms, probe.periods);
            Candidate {
                revision: *revision,
                text,
                writer,
                file,
                source,
                cosine,
                is_measured: true,
                bm25: 0.0,
                borrowed: 0.0,
                favour,
            }
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::passages::MIN_ENTRIES_PER_THREAD;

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
            let sketch =
                Sketch { labels, dates: &[], dimensions: 1, vectors: &vectors, terms: &[] };
            table.add(Revision(entry as i64), Some(sketch), true);
        }
        let vectors = &Vectors::from_bytes(&[1_u32.to_le_bytes(), 1.0_f32.to_le_bytes()].concat());
        let as_of = Revision(count as i64);
        let probe = Probe {
            vectors,
            terms: &[],
            as_of,
            now: 0,
            until: i64::MAX,
            periods: &[],
            scope: None,
            only_shared: false,
            is_english: true,
            depth: count,
            exact_up_to: usize::MAX,
        };
        let mut found = Found::default();
        table.search(&probe, &Outdated::default(), &mut found);
        let cosines = found.candidates.iter().map(|candidate| candidate.cosine.round() as u8);
        assert!(cosines.eq((0..count).map(best)));
    }
}
