//! Character n-grams, and how far two texts' frequencies of them diverge.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::offsets::slice;

/// Every write compares 50 notes, so one huge note must not set the cost of the next 50.
const MAX_BYTES: usize = 64 * 1024;

/// One text's n-grams, by hash, with their counts.
pub(super) struct Grams {
    counts: Vec<(u64, u32)>,
    total: u64,
}

impl Grams {
    pub(super) fn of(text: &str, size: usize) -> Self {
        let lower = slice(text, 0..MAX_BYTES.min(text.len())).to_lowercase();
        let is_blank = |sign: char| sign.is_whitespace() || ('\x1c'..='\x1f').contains(&sign);
        let words = lower.split(is_blank).filter(|word| !word.is_empty());
        let characters: Vec<char> =
            words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1).collect();

        let windows = characters.windows(size.min(characters.len()).max(1));
        let mut hashes: Vec<u64> =
            windows.map(|gram| FixedState::default().hash_one(gram)).collect();
        hashes.sort_unstable();
        let counts = hashes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect();
        Self { counts, total: hashes.len() as u64 }
    }
}

/// The summed counts of several texts.
#[derive(Default)]
pub(super) struct Pool {
    counts: HashMap<u64, u32>,
    total: u64,
}

impl Pool {
    pub(super) fn add(&mut self, grams: &Grams) {
        self.total += grams.total;
        for &(gram, count) in &grams.counts {
            *self.counts.entry(gram).or_default() += count;
        }
    }

    pub(super) fn remove(&mut self, grams: &Grams) {
        self.total -= grams.total;
        for &(gram, count) in &grams.counts {
            if let Entry::Occupied(mut pooled) = self.counts.entry(gram) {
                *pooled.get_mut() -= count;
                if *pooled.get() == 0 {
                    pooled.remove();
                }
            }
        }
    }

    /// The Jensen-Shannon divergence, in bits, of `grams` from the pool. If they are a member of
    /// the pool, they are left out of it.
    pub(super) fn divergence(&self, grams: &Grams, is_member: bool) -> f64 {
        let others = self.total - u64::from(is_member) * grams.total;
        if grams.total == 0 || others == 0 {
            return f64::from(grams.total != others);
        }
        let of_gram = |own: u32, pooled: u32| {
            let p = f64::from(own) / grams.total as f64;
            let q = f64::from(pooled) / others as f64;
            let middle = (p + q) / 2.0;
            p * (p / middle).log2() + q * (q / middle).log2()
        };
        // A gram that only one side has adds just its frequency, so only shared ones need a log.
        // Most grams have small counts, and those with equal counts share one.
        let mut alike = [[0_u32; 64]; 3];
        let mut shared = 0.0;
        let mut only_own = grams.total;
        let mut only_pool = others;
        for &(gram, own) in &grams.counts {
            let pooled = self.counts.get(&gram).map_or(0, |all| all - u32::from(is_member) * own);
            match alike.get_mut(own as usize).and_then(|row| row.get_mut(pooled as usize)) {
                Some(count) => *count += 1,
                None if pooled > 0 => shared += of_gram(own, pooled),
                None => {}
            }
            only_own -= u64::from(own * u32::from(pooled > 0));
            only_pool -= u64::from(pooled);
        }
        for (row, own) in alike.iter().zip(0..) {
            let counts = row.iter().zip(0..).skip(1).filter(|(count, _)| **count > 0);
            shared +=
                counts.map(|(&count, pooled)| f64::from(count) * of_gram(own, pooled)).sum::<f64>();
        }
        let unshared = only_own as f64 / grams.total as f64 + only_pool as f64 / others as f64;
        ((shared + unshared) / 2.0).clamp(0.0, 1.0)
    }
}
