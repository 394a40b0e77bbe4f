//! The first pass over a large table, which picks the entries that are worth measuring.

use super::candidates::{rarity, saturated};
use super::postings::List;

/// One entry in this many is picked.
const ONE_IN: usize = 50;

/// But at least this many for each that the search must measure.
const MARGIN: usize = 10;

/// The cut-off is read from the scores of one entry in this many. It is prime, so that notes which
/// were written in a regular rhythm are sampled evenly.
const SAMPLING: usize = 13;

/// How many of so many entries are picked, give or take.
pub(super) fn size(entries: usize, depth: usize) -> usize {
    (entries / ONE_IN).max(MARGIN * depth)
}

/// Turns `cosines` into scores. `lengths` has how many terms each entry has, which is zero once it
/// is retired.
pub(super) fn mix_in_keywords(cosines: &mut [f32], lists: &[List], lengths: &[u32], weight: f32) {
    let keywords = keyword_scores(lists, lengths);
    let best = keywords.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for (cosine, keywords) in cosines.iter_mut().zip(keywords) {
        *cosine = (1.0 - weight) * *cosine + weight * keywords / best;
    }
}

/// The `size` entries with the best `scores`, in order. Those that tie are all in or all out.
pub(super) fn pick(size: usize, scores: &[f32]) -> Vec<u32> {
    let mut sample: Vec<f32> = scores.iter().copied().step_by(SAMPLING).collect();
    let rank = size / SAMPLING;
    let cut_off = match rank < sample.len() {
        true => *sample.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1,
        false => f32::MIN,
    };
    let picked = (0..).zip(scores).filter(|(_, score)| **score >= cut_off);
    picked.map(|(entry, _)| entry).collect()
}

/// BM25 for every entry, by this table's statistics alone.
fn keyword_scores(lists: &[List], lengths: &[u32]) -> Vec<f32> {
    let total: u64 = lengths.iter().map(|&length| u64::from(length)).sum();
    let mean_length = total as f32 / lengths.len() as f32;
    let mut scores = vec![0.0; lengths.len()];
    for list in lists {
        let rarity = rarity(list.len(), lengths.len());
        list.iter().for_each(|(entry, count)| {
            let length = lengths[entry as usize];
            if length > 0 {
                scores[entry as usize] += saturated(rarity, count, length as f32 / mean_length);
            }
        });
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::postings::Postings;

    #[test]
    fn the_nearest_are_picked_and_a_rare_keyword_lifts_an_entry() {
        let count = 20_000;
        let mut scores: Vec<f32> = (0..count).map(|entry| entry as f32 / count as f32).collect();
        let mut postings = Postings::default();
        postings.add(count as u32 / 2, [(7, 1)].into_iter());
        mix_in_keywords(&mut scores, &postings.lists(&[(7, 1)]), &vec![1; count], 0.3);
        let picked = pick(2000, &scores);
        assert!(picked.len().abs_diff(2000) <= 2 * SAMPLING);
        assert_eq!(picked[0], count as u32 / 2);
        assert!(picked[1..].iter().rev().zip((0..count as u32).rev()).all(|(a, b)| *a == b));
    }
}
