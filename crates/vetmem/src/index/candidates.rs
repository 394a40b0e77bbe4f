//! What a search turns up, and its keyword scores.

use std::num::NonZeroU64;

use super::favour::favoured;
use crate::store::Revision;

/// The share of a score that comes from keywords. The rest is the cosine.
const KEYWORD_WEIGHT: f32 = 0.3;

/// The same for a query in another language than English, which models know less well.
const FOREIGN_KEYWORD_WEIGHT: f32 = 0.5;

/// Such a query's keywords count for less if the notes have under this share of its terms. It is
/// then in another language than they are, and what it shares with one of them is a stray "für".
const FULL_COVERAGE: f32 = 0.5;

/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.75;

/// A record that a search turned up. It has yet to be read, and its seal checked.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub(crate) revision: Revision,
    /// Equal for exact repeats within a subject.
    pub(crate) text: u64,
    pub(crate) writer: u64,
    pub(crate) file: Option<NonZeroU64>,
    pub(super) source: Option<NonZeroU64>,
    /// Approximate, as it comes from 8-bit vectors.
    pub(crate) cosine: f32,
    /// If not, `cosine` is only an upper bound.
    pub(crate) is_measured: bool,
    pub(super) bm25: f32,
    /// What its context adds to its score.
    pub(super) borrowed: f32,
    /// The share of the way to a full score that it gains, for a time or a speaker in the query.
    pub(super) favour: f32,
}

/// How the candidates of one search are scored.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scoring {
    /// The keywords' share of a score.
    keyword_weight: f32,
    best_bm25: f32,
}

impl Scoring {
    /// By its own meaning and words.
    pub(super) fn alone(self, candidate: &Candidate) -> f32 {
        (1.0 - self.keyword_weight) * candidate.cosine
            + self.keyword_weight * candidate.bm25 / self.best_bm25
    }

    pub(crate) fn score(self, candidate: &Candidate) -> f32 {
        favoured(self.alone(candidate) + candidate.borrowed, candidate.favour)
    }
}

/// The candidates of several tables. Word statistics are of those tables together, so that
/// their scores compare, and of no others.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) candidates: Vec<Candidate>,
    /// Records that could not be searched, as the seal of their sketch is broken.
    pub(crate) broken: Vec<Revision>,
    /// Whether a table offered only its likeliest records.
    pub(crate) is_shortlist: bool,
    pub(crate) scoring: Scoring,
    pub(super) records: usize,
    pub(super) terms: u64,
    /// One for each term of the query.
    pub(super) keywords: Vec<Keyword>,
}

#[derive(Clone, Default)]
pub(super) struct Keyword {
    /// How many records have it, candidates or not.
    pub(super) records: usize,
    pub(super) occurrences: Vec<Occurrence>,
}

#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub(super) candidate: u32,
    pub(super) count: u8,
    /// How many terms the candidate has in all.
    pub(super) length: u32,
}

impl Found {
    pub(super) fn for_terms(count: usize) -> Self {
        Self { keywords: vec![Keyword::default(); count], ..Self::default() }
    }

    pub(super) fn score_keywords(&mut self, is_english: bool) {
        let known = self.keywords.iter().filter(|keyword| keyword.records > 0).count();
        self.scoring.keyword_weight = keyword_weight(is_english, known, self.keywords.len());
        let mean_length = self.terms as f32 / self.records as f32;
        for keyword in std::mem::take(&mut self.keywords) {
            let rarity = rarity(keyword.records, self.records);
            for Occurrence { candidate, count, length } in keyword.occurrences {
                self.candidates[candidate as usize].bm25 +=
                    saturated(rarity, count, length as f32 / mean_length);
            }
        }
        self.scoring.best_bm25 =
            self.candidates.iter().map(|found| found.bm25).fold(f32::MIN_POSITIVE, f32::max);
    }
}

/// The keywords' share of a score, for a query of `all` terms, of which some record has `known`.
pub(super) fn keyword_weight(is_english: bool, known: usize, all: usize) -> f32 {
    if is_english {
        return KEYWORD_WEIGHT;
    }
    let coverage = known as f32 / all.max(1) as f32;
    FOREIGN_KEYWORD_WEIGHT * (coverage / FULL_COVERAGE).min(1.0)
}

/// BM25's weight for a term that `having` of `all` records have.
pub(super) fn rarity(having: usize, all: usize) -> f32 {
    let having = having as f32;
    ((all as f32 - having + 0.5) / (having + 0.5)).ln_1p()
}

/// What a term adds to the score of a record that has it `count` times, and is `length` times as
/// long as most.
pub(super) fn saturated(rarity: f32, count: u8, length: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
    let count = f32::from(count);
    rarity * count * (SATURATION + 1.0) / (count + damping)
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
