//! What search needs of a record, in a form that holds none of its words.
//!
//! A sketch is four little-endian `u64`s (the keyed hashes of scope, writer and text, then flags),
//! two `u16`s (vectors and dimensions), each vector as an `f32` scale and its `i8`s, and then each
//! term as a `u32` hash and a `u8` count.

use super::terms::{self, Term};
use crate::keyring::Keyring;
use crate::store::Record;

/// What a search can filter on.
#[derive(Clone, Copy)]
pub(crate) struct Labels {
    pub(crate) scope: u64,
    pub(crate) writer: u64,
    /// Equal for exact repeats.
    pub(crate) text: u64,
    pub(crate) shared: bool,
}

/// Hashes one tenant's names and words.
#[derive(Clone, Copy)]
pub(crate) struct Hasher<'a> {
    pub(crate) keys: &'a Keyring,
    pub(crate) tenant: &'a str,
}

impl Hasher<'_> {
    pub(crate) fn label(self, value: &str) -> u64 {
        self.keys.lookup(self.tenant, "label").field(value).short()
    }

    /// What finds a record by an unredacted `value`. With no value it is empty, and finds nothing.
    pub(crate) fn exact(self, purpose: &str, value: Option<&str>) -> String {
        let hash = |value| self.keys.lookup(self.tenant, purpose).field(value).hex();
        value.filter(|value| !value.is_empty()).map(hash).unwrap_or_default()
    }

    pub(crate) fn terms(self, text: &str) -> Vec<Term> {
        terms::of(text, &self.keys.lookup(self.tenant, "term"))
    }

    /// The sketch of `record`, whose vectors are those of `text`.
    pub(crate) fn sketch(self, record: &Record, text: &str, terms: &[Term]) -> Vec<u8> {
        let labels = [&record.scope, &record.writer, text].map(|value| self.label(value));
        let mut bytes = Vec::new();
        bytes.extend(labels.into_iter().chain([record.shared.into()]).flat_map(u64::to_le_bytes));
        let shape = [record.vectors.iter().len(), record.vectors.first().len()];
        bytes.extend(shape.into_iter().flat_map(|size| (size as u16).to_le_bytes()));
        for (scale, values) in record.vectors.iter().map(quantise) {
            bytes.extend(scale.to_le_bytes());
            bytes.extend(values.into_iter().map(i8::cast_unsigned));
        }
        for (hash, count) in terms {
            bytes.extend(hash.to_le_bytes().into_iter().chain([*count]));
        }
        bytes
    }
}

/// Small integers, and the scale that turns them back into `vector`.
pub(super) fn quantise(vector: &[f32]) -> (f32, Vec<i8>) {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |max, it| max.max(it.abs())) / 127.0;
    (scale, vector.iter().map(|value| (value / scale).round() as i8).collect())
}

pub(super) struct Sketch<'a> {
    pub(super) labels: Labels,
    pub(super) dimensions: usize,
    vectors: &'a [u8],
    terms: &'a [[u8; 5]],
}

impl<'a> Sketch<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (labels, rest) = bytes.split_first_chunk::<32>()?;
        let [scope, writer, text, flags] =
            [0, 1, 2, 3].map(|at| u64::from_le_bytes(labels.as_chunks().0[at]));
        let (&[a, b, c, d], rest) = rest.split_first_chunk()?;
        let [count, dimensions] =
            [[a, b], [c, d]].map(|size| usize::from(u16::from_le_bytes(size)));
        let (vectors, terms) = rest.split_at_checked(count * (4 + dimensions))?;
        let labels = Labels { scope, writer, text, shared: flags & 1 == 1 };
        Some(Self { labels, dimensions, vectors, terms: terms.as_chunks().0 })
    }

    pub(super) fn vectors(&self) -> impl Iterator<Item = (f32, &'a [u8])> {
        let rows =
            self.vectors.chunks_exact(4 + self.dimensions).filter_map(<[u8]>::split_first_chunk);
        rows.map(|(&scale, values)| (f32::from_le_bytes(scale), values))
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = Term> {
        self.terms.iter().map(|&[a, b, c, d, count]| (u32::from_le_bytes([a, b, c, d]), count))
    }
}
