//! What is known of some 170,000 words: `training/lexicon.py` says what, and from where.

/// A word's hash and its entry. They are in the order of the hashes.
pub type Row = [u8; 8];

/// Each value is zero if nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Entry(u32);

impl Entry {
    /// The bits of each column of `lexicon.py`.
    const WIDTHS: [u32; 6] = [10, 10, 2, 2, 2, 2];

    /// The row for a word, from the columns that follow it.
    pub fn row(word: &str, columns: [u32; 6]) -> Row {
        let entry = columns
            .iter()
            .zip(Self::WIDTHS)
            .rev()
            .fold(0, |bits, (value, width)| bits << width | value);
        (u64::from(hash(word)) << 32 | u64::from(entry)).to_be_bytes()
    }

    pub(super) fn of(lexicon: &[Row], word_hash: u32) -> Self {
        let bits = |row: &Row| u64::from_be_bytes(*row);
        let found = lexicon.binary_search_by_key(&word_hash, |row| (bits(row) >> 32) as u32);
        found.map_or(Self(0), |index| Self(bits(&lexicon[index]) as u32))
    }

    /// Among words that are used alike. Without its last four bits it is a coarser one.
    pub(super) fn capitalised_cluster(self) -> u32 {
        self.0 & 0x3ff
    }

    pub(super) fn small_cluster(self) -> u32 {
        self.0 >> 10 & 0x3ff
    }

    /// How it ranks as a given name, a surname and a place, and how a dictionary spells it.
    pub(super) fn lists(self) -> u32 {
        self.0 >> 20
    }

    /// Whether it is known as a person's name or a place's.
    pub(super) fn is_listed_name(self) -> bool {
        self.lists() & 0x3f != 0
    }

    /// Whether it is known as a given name or a surname.
    pub(super) fn is_listed_person(self) -> bool {
        self.lists() & 0xf != 0
    }

    /// Whether it is an everyday word.
    pub(super) fn is_common(self) -> bool {
        self.lists() >> 6 & 1 != 0
    }
}

/// FNV-1a over its letters in lower case. The weights depend on it.
pub(super) fn hash(word: &str) -> u32 {
    hash_letters(word.chars().flat_map(char::to_lowercase))
}

pub(super) fn hash_letters(letters: impl Iterator<Item = char>) -> u32 {
    letters.fold(0x811c_9dc5, |hash, letter| (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193))
}
