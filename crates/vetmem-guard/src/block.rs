//! Tests 64 bytes at once, and gives a bit for each. The lowest bit is the first byte's.
//!
//! A loop over bytes mispredicts a branch at every word. These masks let the scanners go straight
//! to the few places that need a closer look.

use std::ops::RangeInclusive;

use wide::u8x16;

pub(crate) struct Block([u8x16; 4]);

impl Block {
    pub(crate) const LEN: usize = 64;

    /// The start of `bytes`, with zeros after them if they are too few.
    #[inline]
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let whole = bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; Self::LEN];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        });
        Self(std::array::from_fn(|lane| u8x16::from_array(whole.as_chunks().0[lane])))
    }

    #[inline]
    pub(crate) fn within(&self, range: RangeInclusive<u8>) -> u64 {
        let low = u8x16::splat(*range.start());
        let span = u8x16::splat(range.end() - range.start());
        self.mask(|lane| (lane - low).min(span).simd_eq(lane - low))
    }

    #[inline]
    pub(crate) fn any_of<const N: usize>(&self, bytes: &[u8; N]) -> u64 {
        let equal = |lane: u8x16| bytes.map(|byte| lane.simd_eq(u8x16::splat(byte)));
        self.mask(|lane| equal(lane).into_iter().fold(u8x16::splat(0), |any, one| any | one))
    }

    #[inline]
    fn mask(&self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        self.0.iter().rev().fold(0, |mask, &lane| mask << 16 | u64::from(test(lane).to_bitmask()))
    }
}

/// The bits of `mask` that begin a run of `LENGTH` or more.
pub(crate) fn runs<const LENGTH: u32>(mut mask: u64) -> u64 {
    let mut covered = 1;
    while covered < LENGTH {
        let step = covered.min(LENGTH - covered);
        (mask, covered) = (mask & mask >> step, covered + step);
    }
    mask
}

/// The places of the bits that are set, in order.
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}

/// The first `length` of `bytes`, or eight at most, as a number.
#[inline]
pub(crate) fn head(bytes: &[u8], length: usize) -> u64 {
    let short = || bytes.iter().rev().fold(0, |key, &byte| key << 8 | u64::from(byte));
    let first = bytes.first_chunk().copied().map_or_else(short, u64::from_le_bytes);
    first & u64::MAX >> (64 - 8 * length.clamp(1, 8))
}
