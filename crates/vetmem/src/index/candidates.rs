//! What a search turns up, and its keyword scores.

use crate::store::Revision;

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
    pub(crate) file: Option<u64>,
    /// Approximate, as it comes from 8-bit vectors.
    pub(crate) cosine: f32,
    /// If not, `cosine` is only an upper bound.
    pub(crate) is_measured: bool,
    pub(crate) bm25: f32,
}

/// The candidates of several tables. Word statistics are of those tables together, so that
/// their scores compare, and of no others.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) candidates: Vec<Candidate>,
    /// Records that could not be searched, as the seal of their sketch is broken.
    pub(crate) broken: Vec<Revision>,
    /// The share of the query's terms that any record has.
    pub(crate) coverage: f32,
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

    pub(super) fn score_keywords(&mut self) {
        let known = self.keywords.iter().filter(|keyword| keyword.records > 0).count();
        self.coverage = known as f32 / self.keywords.len().max(1) as f32;
        let mean_length = self.terms as f32 / self.records as f32;
        for keyword in std::mem::take(&mut self.keywords) {
            let with_it = keyword.records as f32;
            let rarity = ((self.records as f32 - with_it + 0.5) / (with_it + 0.5)).ln_1p();
            for Occurrence { candidate, count, length } in keyword.occurrences {
                let length = length as f32 / mean_length;
                let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
                let count = f32::from(count);
                self.candidates[candidate as usize].bm25 +=
                    rarity * count * (SATURATION + 1.0) / (count + damping);
            }
        }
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
