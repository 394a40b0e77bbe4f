//! Cuts text into the terms that keyword search matches. A query is only ever a bag of these, so
//! it has no syntax to abuse. Stored sketches depend on this file: changing it needs a reindex.
//!
//! English words are stemmed. Other languages need no dictionary: a script without spaces gives its
//! overlapping pairs of letters, and any other word also gives its runs of a few letters, which its
//! inflections and compounds share.

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::crypto::Hasher;

/// A term's keyed hash, and how often a text has it.
pub(crate) type Term = (u32, u8);

const STOP_WORDS: [&str; 40] = [
    "a", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "did", "do", "does",
    "for", "from", "had", "has", "have", "how", "i", "in", "is", "it", "its", "of", "on", "or",
    "s", "that", "the", "their", "this", "to", "was", "were", "what", "which", "who", "with",
];

/// Common in English, and no word of another large language.
const ENGLISH: [&str; 22] = [
    "and", "been", "does", "from", "have", "how", "it", "its", "may", "that", "the", "their",
    "they", "this", "were", "what", "when", "where", "which", "who", "with", "you",
];

/// A longer one is a hash or a blob, and is matched only whole.
const MAX_WORD_BYTES: usize = 64;

/// Chinese, Japanese, Thai and their neighbours; and Korean, whose particles join their words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// A Chinese character or a Korean syllable, which may be a word on its own.
fn is_syllable(letter: char) -> bool {
    letter >= '\u{3400}' && !('\u{ff66}'..='\u{ff9f}').contains(&letter)
}

/// The stretches of `text` between the places where `is_apart` holds of two neighbours.
fn stretches(
    mut text: &str,
    is_apart: impl Fn(char, char, Option<char>) -> bool,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut letters = text.char_indices().peekable();
        let (_, mut previous) = letters.next()?;
        let mut end = text.len();
        while let Some((at, letter)) = letters.next() {
            if is_apart(previous, letter, letters.peek().map(|&(_, next)| next)) {
                end = at;
                break;
            }
            previous = letter;
        }
        let stretch;
        (stretch, text) = text.split_at(end);
        Some(stretch)
    })
}

/// Visits the words of `text` as written. An identifier such as CVE-2024-3094 or getUserName counts
/// both whole and in parts.
pub(crate) fn each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let is_letter = |sign: char| sign.is_alphanumeric() || is_combining_mark(sign);
    let is_hump = |previous: char, letter: char, next: Option<char>| {
        letter.is_uppercase()
            && (previous.is_lowercase()
                || (previous.is_uppercase()
                    && next.is_some_and(|next| next.is_lowercase() && next != 's')))
    };
    for compound in
        text.split(|sign: char| !is_letter(sign) && !matches!(sign, '.' | '-' | '+' | '#'))
    {
        // Pro+, C++ and C# are other things than Pro and C. Between two words, the signs only part them.
        let name = compound.trim_end_matches(['.', '-']);
        let stem = name.trim_end_matches(['+', '#']);
        if stem.len() < name.len()
            && !stem.is_empty()
            && stem.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            visit(name);
            continue;
        }
        let parts = compound.split(['+', '#']);
        for run in parts.flat_map(|part| {
            stretches(part, |previous, letter, _| is_unspaced(previous) != is_unspaced(letter))
        }) {
            if run.starts_with(is_unspaced) {
                each_pair(run, &mut visit);
                continue;
            }
            let run = run.trim_matches(['.', '-']);
            if run.contains(['.', '-']) && run.contains(char::is_numeric) {
                visit(run);
            }
            for word in run.split(['.', '-']).filter(|word| !word.is_empty()) {
                visit(word);
                let parts = stretches(word, is_hump).take_while(|_| word.len() <= MAX_WORD_BYTES);
                parts.filter(|part| part.len() < word.len()).for_each(&mut visit);
            }
        }
    }
}

/// A letter's marks go with it.
fn each_pair<'a>(run: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut start = 0;
    let mut previous_start = None;
    for letter in stretches(run, |_, letter, _| {
        !is_combining_mark(letter) && !matches!(letter, '\u{ff9e}' | '\u{ff9f}')
    }) {
        if letter.len() == run.len() || letter.starts_with(is_syllable) {
            visit(letter);
        }
        previous_start
            .and_then(|previous| run.get(previous..start + letter.len()))
            .into_iter()
            .for_each(&mut *visit);
        previous_start = Some(start);
        start += letter.len();
    }
}

/// In lower case, and without the marks that writers leave out: accents, and the vowels of Arabic
/// and Hebrew. Those of other scripts are part of the spelling.
fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut bare = String::with_capacity(word.len());
    for letter in word.nfkd().flat_map(char::to_lowercase) {
        match letter {
            'ß' => bare += "ss",
            'æ' => bare += "ae",
            'œ' => bare += "oe",
            'ø' => bare.push('o'),
            'ł' => bare.push('l'),
            'đ' => bare.push('d'),
            'ı' => bare.push('i'),
            'ς' => bare.push('σ'),
            'ة' => bare.push('ه'),
            'ى' | 'ی' => bare.push('ي'),
            'ک' => bare.push('ك'),
            'ـ' => {}
            _ if letter < '\u{900}' && is_combining_mark(letter) => {}
            _ => bare.push(letter),
        }
    }
    bare
}

/// The form in which `word` is matched, unless it is too common to matter.
pub(crate) fn stem(word: &str) -> Option<String> {
    let bare = folded(word);
    if bare.len() > MAX_WORD_BYTES / 2 || !bare.is_ascii() {
        return Some(bare);
    }
    let is_common = STOP_WORDS.binary_search(&bare.as_str()).is_ok();
    (!is_common).then(|| Stemmer::create(Algorithm::English).stem(&bare).into_owned())
}

/// Its runs of a few letters, with a blank for each of its ends.
fn fragments(word: &str) -> Vec<String> {
    if word.len() > 2 * MAX_WORD_BYTES
        || word.contains(char::is_numeric)
        || word.starts_with(is_unspaced)
    {
        return Vec::new();
    }
    let letters: Vec<char> = format!(" {} ", folded(word)).chars().collect();
    // Arabic and Hebrew write few vowels.
    let length =
        if word.starts_with(|letter| ('\u{590}'..'\u{900}').contains(&letter)) { 3 } else { 4 };
    letters.windows(length).map(|run| ['#'].iter().chain(run).collect()).collect()
}

/// Whether one word in fifty is plainly English.
pub(crate) fn is_english(text: &str) -> bool {
    let mut words = 0;
    let mut english = 0;
    each_word(text, |word| {
        words += 1;
        english += usize::from(ENGLISH.iter().any(|known| word.eq_ignore_ascii_case(known)));
    });
    english * 50 >= words
}

pub(crate) fn of(text: &str, hasher: Hasher) -> Vec<Term> {
    let mut words = HashMap::<&str, u8>::default();
    each_word(text, |word| add(words.entry(word).or_default(), 1));
    let is_english = is_english(text);
    let signer = hasher.signer("term");
    let mut counts = HashMap::<u32, u8>::default();
    for (word, count) in words {
        let fragments = if is_english && word.is_ascii() { Vec::new() } else { fragments(word) };
        for term in stem(word).into_iter().chain(fragments) {
            add(counts.entry(signer.clone().field(term).short() as u32).or_default(), count);
        }
    }
    let mut terms: Vec<Term> = counts.into_iter().collect();
    terms.sort_unstable();
    terms
}

/// The term for the first word of "Ann: …" or "Ann Lee: …".
pub(super) fn of_speaker(text: &str, hasher: Hasher) -> Option<u32> {
    let start = text.get(..text.floor_char_boundary(MAX_WORD_BYTES))?;
    let names: Vec<&str> = start.split_once(": ")?.0.split(' ').collect();
    let is_name =
        |word: &&str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic);
    let name = names.first().filter(|_| names.len() <= 2 && names.iter().all(is_name))?;
    Some(hasher.signer("term").field(stem(name)?).short() as u32)
}

fn add(count: &mut u8, more: u8) {
    *count = count.saturating_add(more);
}
