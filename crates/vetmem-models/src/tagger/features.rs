//! What the tagger looks at in a word and around it. A change here needs `training/run fit`.

use super::lexicon::hash_letters;
use super::token::{Shape, Token};

/// Features are hashed into so many rows of weights.
pub const BUCKETS: usize = 1 << BUCKET_BITS;
const BUCKET_BITS: u32 = 18;
/// How far to look for the ends of a name, and for how the writer uses capitals.
const REACH: isize = 6;
const MAX_LETTERS: usize = 20;

/// The features of one word. Each call of `add` makes another kind.
struct Features<'a> {
    buckets: &'a mut Vec<u32>,
    kind: u64,
}

impl Features<'_> {
    fn add(&mut self, values: &[u32]) {
        self.kind += 1;
        self.add_again(values);
    }

    fn add_again(&mut self, values: &[u32]) {
        let mix = |hash: u64, value: u64| {
            (hash.rotate_left(29) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = values.iter().fold(mix(0, self.kind), |hash, &value| mix(hash, value.into()));
        self.buckets.push((hash >> (u64::BITS - BUCKET_BITS)) as u32);
    }
}

fn cluster(token: &Token) -> u32 {
    let (capitalised, small) = (token.entry.capitalised_cluster(), token.entry.small_cluster());
    match token.shape {
        Shape::Sign => token.hash,
        _ if small == 0 || (token.has_capital() && capitalised != 0) => capitalised,
        _ => small,
    }
}

/// Puts the features of the token at `index` into `buckets`.
pub fn features(tokens: &[Token], index: usize, buckets: &mut Vec<u32>) {
    let edge = Token::default();
    let at = |offset: isize| {
        index.checked_add_signed(offset).and_then(|index| tokens.get(index)).unwrap_or(&edge)
    };
    let word = at(0);
    let shape = word.shape as u32;
    let lists = word.entry.lists();
    let opens =
        u32::from(at(-1).ends_sentence() || matches!(at(-1).text, ":" | "\"" | "-" | "*" | "“"));

    let around = || {
        (-REACH..=REACH)
            .filter(|&offset| offset != 0)
            .map(at)
            .filter(|token| token.is_word() && token.text != "I")
    };
    let capitals = around().filter(|token| token.has_capital()).count();
    let writing =
        u32::from(capitals > 0) + u32::from(capitals > 1 && 3 * capitals > 2 * around().count());
    // Enough of the word to say whether its surroundings matter.
    let kind = u32::from(word.has_capital())
        | u32::from(word.entry.is_common()) << 1
        | u32::from(lists & 3 != 0) << 2;

    buckets.clear();
    let mut features = Features { buckets, kind: 0 };
    features.add(&[shape, opens, writing, word.is_in_code.into()]);
    features.add(&[kind, word.is_in_code.into()]);
    features.add(&[word.hash]);
    features.add(&[word.hash, shape]);
    features.add(&[lists, shape]);
    features.add(&[lists, word.has_capital().into(), opens, writing]);
    for list in 0..4 {
        features.add(&[lists >> (2 * list) & 3, kind]);
    }
    let (capitalised, small) = (word.entry.capitalised_cluster(), word.entry.small_cluster());
    features.add(&[capitalised, (small != 0).into()]);
    features.add(&[capitalised, word.has_capital().into()]);
    features.add(&[small, word.has_capital().into()]);
    features.add(&[capitalised >> 4, (small != 0).into(), kind, opens]);
    features.add(&[small >> 4, (capitalised != 0).into(), shape, opens]);

    for offset in [-1, 1] {
        let near = at(offset);
        features.add(&[near.hash]);
        features.add(&[near.hash, kind]);
        features.add(&[near.hash, at(2 * offset).hash]);
        features.add(&[near.hash, word.hash]);
        features.add(&[cluster(near), word.has_capital().into()]);
        features.add(&[cluster(near) >> 4, near.shape as u32, kind]);
        features.add(&[near.entry.lists(), near.shape as u32, kind]);
        features.add(&[
            near.entry.lists() & 15,
            near.entry.is_common().into(),
            lists & 15,
            word.entry.is_common().into(),
        ]);
        features.add(&[near.shape as u32, at(2 * offset).shape as u32, shape, writing]);
        features.add(&[at(2 * offset).hash, word.has_capital().into()]);
        features.add(&[cluster(at(2 * offset)) >> 4, cluster(near), word.has_capital().into()]);

        // The far end of its run of capitalised words, and what is beyond that.
        let is_in_run = |steps: &isize| word.has_capital() && at(steps * offset).has_capital();
        let length = (1..REACH).take_while(is_in_run).count() as isize;
        let (end, beyond) = (at(length * offset), at((length + 1) * offset));
        features.add(&[length as u32, shape]);
        features.add(&[if length > 0 { cluster(end) + 1 } else { 0 }]);
        features.add(&[if length > 0 { end.hash } else { 0 }]);
        features.add(&[beyond.hash, word.has_capital().into()]);
    }
    features.add(&[at(-1).hash, at(1).hash]);
    add_spelling(word, &mut features);
}

fn add_spelling(word: &Token, features: &mut Features) {
    let mut letters = ['$'; MAX_LETTERS + 2];
    let mut length = 0;
    for letter in word.text.chars().flat_map(char::to_lowercase).take(MAX_LETTERS) {
        length += 1;
        letters[length] = letter;
    }
    let letters = &letters[..length + 2];
    let hash = |letters: &[char]| hash_letters(letters.iter().copied());
    for ending in 3..=5 {
        features.add(&[
            hash(&letters[letters.len().saturating_sub(ending)..]),
            word.has_capital().into(),
        ]);
    }
    features.add(&[length as u32, word.shape as u32]);
    if !word.entry.is_common() {
        features.kind += 1;
        letters.windows(3).for_each(|three| features.add_again(&[hash(three)]));
    }
}
