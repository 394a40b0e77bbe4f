//! Cuts text into the terms that keyword search matches. A query is only ever a bag of these, so
//! it has no syntax to abuse. Stored sketches depend on this file: changing it needs a reindex.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::hasher::Hasher;

/// A term's keyed hash, and how often a text has it.
pub(crate) type Term = (u32, u8);

const STOP_WORDS: [&str; 40] = [
    "a", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "did", "do", "does",
    "for", "from", "had", "has", "have", "how", "i", "in", "is", "it", "its", "of", "on", "or",
    "s", "that", "the", "their", "this", "to", "was", "were", "what", "which", "who", "with",
];

/// Scripts that put no spaces between words. Each character of theirs is a term.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// The words of `text` as written. An identifier such as CVE-2024-3094 also counts as a whole.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |it: char| it.is_alphanumeric() || is_combining_mark(it);
    let compounds = text.split(move |it: char| !is_letter(it) && !matches!(it, '.' | '-'));
    compounds.flat_map(|compound| {
        let compound = compound.trim_matches(['.', '-']);
        let is_identifier = compound.contains(['.', '-']) && compound.contains(char::is_numeric);
        let parts = compound.split(['.', '-']).flat_map(|part| {
            part.split(is_unspaced).chain(part.matches(is_unspaced)).filter(|it| !it.is_empty())
        });
        parts.chain(is_identifier.then_some(compound))
    })
}

/// The form in which `word` is matched, unless it is too common to matter.
pub(crate) fn stem(word: &str) -> Option<String> {
    const MAX_STEMMED: usize = 32;
    let bare = match word.is_ascii() {
        true => word.to_ascii_lowercase(),
        false => {
            word.nfkd().filter(|&it| !is_combining_mark(it)).flat_map(char::to_lowercase).collect()
        }
    };
    if bare.len() > MAX_STEMMED {
        return Some(bare);
    }
    let is_common = STOP_WORDS.binary_search(&bare.as_str()).is_ok();
    (!is_common).then(|| Stemmer::create(Algorithm::English).stem(&bare).into_owned())
}

pub(crate) fn of(text: &str, hasher: Hasher) -> Vec<Term> {
    let signer = hasher.signer("term");
    let hash = |stem: String| signer.clone().field(stem).short() as u32;
    let mut hashes: Vec<u32> = words(text).filter_map(stem).map(hash).collect();
    hashes.sort_unstable();
    let count = |run: &[u32]| (run[0], run.len().try_into().unwrap_or(u8::MAX));
    hashes.chunk_by(|a, b| a == b).map(count).collect()
}
