//! Cuts a long note into passages, to embed some and to return the best.

use std::collections::BTreeMap;

use regex::RegexBuilder;

use crate::index::terms;
use crate::models::{Vectors, cosine};

/// About what fits in the default model's 256 tokens.
const PASSAGE_BYTES: usize = 1000;

/// A longer note has this many embedded, evenly spread. Keywords still reach all of it.
const MAX_EMBEDDED: usize = 32;

/// How far a cut moves to avoid splitting a word.
const CUT_SLACK: usize = 100;

/// Recall returns a note whole up to this size.
const MAX_WHOLE_BYTES: usize = 8 * 1024;

/// A returned passage takes this much of its neighbours, so that a match at its edge has context.
const MARGIN_BYTES: usize = 300;

const MAX_KEYWORDS: usize = 64;

fn count(text: &str) -> usize {
    text.len().div_ceil(PASSAGE_BYTES).max(1)
}

/// The start of the word at or just before `at`.
fn cut(text: &str, at: usize) -> usize {
    let Some(before) = text.as_bytes().get(..at).filter(|_| at < text.len()) else {
        return text.len();
    };
    let blank = before.iter().rev().take(CUT_SLACK).position(u8::is_ascii_whitespace);
    blank.map_or_else(|| text.floor_char_boundary(at), |back| at - back)
}

/// Passages are of equal length, so that the last is never a scrap.
fn length(text: &str) -> usize {
    text.len().div_ceil(count(text)).max(1)
}

fn nth(text: &str, index: usize, margin: usize) -> &str {
    let start = index * length(text);
    let span = cut(text, start.saturating_sub(margin))..cut(text, start + length(text) + margin);
    text.get(span).unwrap_or_default()
}

fn embedded_indexes(text: &str) -> impl Iterator<Item = usize> {
    let all = count(text);
    let embedded = all.min(MAX_EMBEDDED);
    (0..embedded).map(move |step| step * (all - 1) / (embedded - 1).max(1))
}

/// The passages that stand for `text` in vector search.
pub(crate) fn to_embed(text: &str) -> Vec<&str> {
    embedded_indexes(text).map(|index| nth(text, index, 0)).collect()
}

/// The part of a very long `text` that best answers `query`, or `None` if it should go whole.
pub(super) fn best<'a>(
    text: &'a str,
    vectors: &Vectors,
    query: &str,
    vector: &[f32],
) -> Option<&'a str> {
    if text.len() <= MAX_WHOLE_BYTES {
        return None;
    }
    let cosines: Vec<f32> = vectors.iter().map(|own| cosine(own, vector)).collect();
    let typical = cosines.iter().sum::<f32>() / cosines.len().max(1) as f32;
    let mut scores = vec![typical; count(text)];
    embedded_indexes(text).zip(cosines).for_each(|(index, cosine)| scores[index] = cosine);

    // A keyword counts for more the fewer passages have it.
    let keywords = passages_by_keyword(text, query);
    for passages in keywords.values() {
        let rarity = (count(text) as f32 / passages.len() as f32).ln() / (count(text) as f32).ln();
        passages.iter().for_each(|&index| scores[index] += rarity / (keywords.len() as f32).sqrt());
    }
    let best = (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
    Some(nth(text, best, MARGIN_BYTES))
}

/// The passages in which each word of `query` occurs, found without stemming the whole text.
fn passages_by_keyword(text: &str, query: &str) -> BTreeMap<String, Vec<usize>> {
    let root = |word: &str| {
        let (word, stem) = (word.to_lowercase(), terms::stem(word)?);
        let shared = word.chars().zip(stem.chars()).take_while(|(a, b)| a == b).count();
        let root: String = word.chars().take(if word.is_ascii() { shared } else { 32 }).collect();
        Some(regex::escape(&root)).filter(|root| !root.is_empty())
    };
    let mut roots = Vec::new();
    terms::each_word(query, |word| {
        roots.extend((roots.len() < MAX_KEYWORDS).then(|| root(word)).flatten())
    });
    roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
    let finder = RegexBuilder::new(&roots.join("|")).case_insensitive(true).build();

    let mut passages = BTreeMap::<_, Vec<usize>>::new();
    for found in
        finder.iter().filter(|_| !roots.is_empty()).flat_map(|finder| finder.find_iter(text))
    {
        let seen = passages.entry(found.as_str().to_lowercase()).or_default();
        let index = found.start() / length(text);
        if seen.last() != Some(&index) {
            seen.push(index);
        }
    }
    passages
}
