//! A sketch is what search needs of a record, stored beside it so that an index loads quickly.
//!
//! It is the [`Labels`] as little-endian `u64`s, three `u16`s (dates, vectors and dimensions), each
//! date in eight bytes, each vector as an `f32` scale and its `i8`s, and then each term as a `u32`
//! hash and a `u8` count.

use std::num::NonZeroU64;

use vetmem_guard::Trust;

use super::dates::{Period, periods_in};
use super::terms::{self, Term};
use crate::crypto::{Hasher, KeyedHash, Partition};
use crate::store::{Kind, Record, RecordId, Version};

const LABELS: usize = 12;

/// What a search can narrow by. Names are short keyed hashes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Labels {
    pub(super) scope: u64,
    pub(super) writer: u64,
    /// Equal for exact repeats within a subject.
    pub(super) text: u64,
    pub(super) shared: bool,
    /// In microseconds.
    pub(super) expires_at: i64,
    /// Of its id and version.
    pub(super) version: u64,
    /// The `version` of the note that it outdates.
    pub(super) supersedes: Option<u64>,
    /// The file that it was ingested from, unless that is untrusted.
    pub(super) file: Option<NonZeroU64>,
    /// Of its subject and its `source_ref`.
    pub(super) source: Option<NonZeroU64>,
    /// When it happened and when it was written, in microseconds.
    pub(super) at: i64,
    pub(super) written: i64,
    /// The term for the name before its colon, as a transcript's lines have it.
    pub(super) speaker: Option<u32>,
}

impl Labels {
    fn of(hasher: Hasher, record: &Record, text: &str) -> Self {
        let Record { header, facts, .. } = record;
        let version = |id: &RecordId, version: Version| {
            hasher.signer("version").field(id.as_str()).number(version.0.as_microsecond()).short()
        };
        let outdated = header.supersedes.as_ref().zip(facts.supersedes);
        Self {
            scope: hasher.label(header.scope.as_ref().map_or("", KeyedHash::as_str)),
            writer: hasher.label(record.author()),
            text: text_label(hasher, &header.partition, text),
            shared: header.shared,
            expires_at: header.expires_at.map_or(i64::MAX, |end| end.as_microsecond()),
            version: version(&header.id, facts.version),
            supersedes: outdated.map(|(id, older)| version(id, older)),
            file: file_label(record),
            source: header.source.as_ref().and_then(|source| {
                NonZeroU64::new(
                    hasher
                        .signer("thread")
                        .field(header.partition.name())
                        .field(source.as_str())
                        .short(),
                )
            }),
            at: record.at().as_microsecond(),
            written: facts.version.0.as_microsecond(),
            speaker: header.source.as_ref().and_then(|_| terms::of_speaker(text, hasher)),
        }
    }

    fn to_words(self) -> [u64; LABELS] {
        let or_zero = |label: Option<NonZeroU64>| label.map_or(0, NonZeroU64::get);
        [
            self.scope,
            self.writer,
            self.text,
            self.shared.into(),
            self.expires_at.cast_unsigned(),
            self.version,
            self.supersedes.unwrap_or(0),
            or_zero(self.file),
            or_zero(self.source),
            self.at.cast_unsigned(),
            self.written.cast_unsigned(),
            self.speaker.map_or(u64::MAX, u64::from),
        ]
    }

    fn from_words(words: [u64; LABELS]) -> Self {
        let [
            scope,
            writer,
            text,
            flags,
            expires_at,
            version,
            supersedes,
            file,
            source,
            at,
            written,
            speaker,
        ] = words;
        Self {
            scope,
            writer,
            text,
            shared: flags & 1 == 1,
            expires_at: expires_at.cast_signed(),
            version,
            supersedes: (supersedes != 0).then_some(supersedes),
            file: NonZeroU64::new(file),
            source: NonZeroU64::new(source),
            at: at.cast_signed(),
            written: written.cast_signed(),
            speaker: speaker.try_into().ok(),
        }
    }
}

/// Passages with the same one are no flood of each other.
pub(crate) fn file_label(Record { facts, .. }: &Record) -> Option<NonZeroU64> {
    facts
        .file
        .as_ref()
        .filter(|_| facts.trust != Trust::Untrusted)
        .and_then(|file| NonZeroU64::new(file.path))
}

pub(crate) fn text_label(hasher: Hasher, partition: &Partition, text: &str) -> u64 {
    hasher.signer("text").field(partition.name()).field(text).short()
}

/// The sketch of `record`, whose copies have the same `text`. Without vectors it has none.
pub(crate) fn encode(
    hasher: Hasher,
    record: &Record,
    text: &str,
    terms: &[Term],
) -> Option<Vec<u8>> {
    let vectors = Some(&record.vectors).filter(|vectors| !vectors.is_empty())?;
    let labels = Labels::of(hasher, record, text).to_words();
    let mut bytes: Vec<u8> = labels.into_iter().flat_map(u64::to_le_bytes).collect();
    let dates =
        if record.header.kind == Kind::Note { periods_in(text, record.at()) } else { Vec::new() };
    for size in [dates.len(), vectors.iter().len(), vectors.first().len()] {
        bytes.extend((size as u16).to_le_bytes());
    }
    bytes.extend(dates.into_iter().flat_map(Period::to_bytes));
    for (scale, values) in vectors.iter().map(quantise) {
        bytes.extend(scale.to_le_bytes());
        bytes.extend(values.into_iter().map(i8::cast_unsigned));
    }
    for (hash, count) in terms {
        bytes.extend(hash.to_le_bytes());
        bytes.push(*count);
    }
    Some(bytes)
}

/// Small integers, and the scale that turns them back into `vector`.
pub(super) fn quantise(vector: &[f32]) -> (f32, Vec<i8>) {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |max, value| max.max(value.abs())) / 127.0;
    (scale, vector.iter().map(|value| (value / scale).round() as i8).collect())
}

pub(super) struct Sketch<'a> {
    pub(super) labels: Labels,
    pub(super) dates: &'a [[u8; 8]],
    pub(super) dimensions: usize,
    pub(super) vectors: &'a [u8],
    pub(super) terms: &'a [[u8; 5]],
}

impl<'a> Sketch<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (words, rest) = bytes.split_first_chunk::<{ LABELS * 8 }>()?;
        let words = std::array::from_fn(|at| u64::from_le_bytes(words.as_chunks().0[at]));
        let (&dates, rest) = rest.split_first_chunk()?;
        let (&count, rest) = rest.split_first_chunk()?;
        let (&dimensions, rest) = rest.split_first_chunk()?;
        let [dates, count, dimensions] =
            [dates, count, dimensions].map(u16::from_le_bytes).map(usize::from);
        let (dates, rest) = rest.split_at_checked(8 * dates)?;
        let (vectors, terms) = rest.split_at_checked(count * (4 + dimensions))?;
        let labels = Labels::from_words(words);
        Some(Self {
            labels,
            dates: dates.as_chunks().0,
            dimensions,
            vectors,
            terms: terms.as_chunks().0,
        })
    }

    pub(super) fn dates(&self) -> impl Iterator<Item = Period> {
        self.dates.iter().copied().filter_map(Period::from_bytes)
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
