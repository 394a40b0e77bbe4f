//! The words that say what a value is: "phone", `ssn`, "National Insurance", 手机.

use foldhash::HashSet;

/// Endings that add nothing: "cardno" and "phones" say what "card" and "phone" do.
const IDLE_ENDINGS: [&str; 6] = ["numbers", "number", "num", "no", "nr", "s"];

/// What may stand between a label and its value, without making it about something else.
const IDLE_WORDS: &str = "a al am are at au auf back code de direct directly e em en er es est her him \
    home il is ist it la le me mi my no nr num number numbers nummer numero numéro número of on or our \
    please s sie the their them to under unter us via was work you your é";

/// A label, as it was found in front of something.
#[derive(Clone, Copy)]
pub(super) struct Nearest<'a> {
    pub(super) label: &'a str,
    /// As in "call me on", and not "the call ended at".
    pub(super) is_direct: bool,
}

/// The labels of some rules, each of one or two words, in lower case. The nearest one decides, so
/// that in "call about order 12345678" the number is no phone's.
#[derive(Default)]
pub(super) struct Vocabulary {
    labels: HashSet<String>,
    /// The second words of those that have two.
    pair_endings: HashSet<String>,
    /// Those in scripts without spaces, which are looked for inside words.
    unspaced: Vec<String>,
}

fn is_unspaced(character: char) -> bool {
    character >= '\u{2e80}'
}

/// The words of `text` from the last to the first, with those in camelCase taken apart.
fn words_backwards(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_end_matches(|sign: char| !sign.is_alphabetic());
        let (mut start, mut next) = text.char_indices().next_back()?;
        for (at, letter) in text.char_indices().rev().skip(1) {
            let is_hump = letter.is_lowercase() && next.is_uppercase();
            if !letter.is_alphabetic() || is_hump || is_unspaced(letter) != is_unspaced(next) {
                break;
            }
            (start, next) = (at, letter);
        }
        let word;
        (text, word) = text.split_at(start);
        Some(word)
    })
}

/// The form in which a vocabulary has `label`, unless it has no word or more than two.
pub(super) fn spelt(label: &str) -> Option<String> {
    let mut words: Vec<_> = words_backwards(label).map(str::to_lowercase).collect();
    words.reverse();
    (1..=2).contains(&words.len()).then(|| words.join(" "))
}

/// What a text with `label` in it must have, in any ASCII case.
pub(super) fn opening_of(label: &str) -> &str {
    let ends = |sign: char| sign == ' ' || (!sign.is_ascii() && !is_unspaced(sign));
    label.split(ends).next().unwrap_or_default()
}

impl Vocabulary {
    pub(super) fn add(&mut self, label: &str) {
        if let Some((_, last)) = label.split_once(' ') {
            self.pair_endings.insert(last.into());
        }
        if self.labels.insert(label.into()) && label.contains(is_unspaced) {
            self.unspaced.push(label.into());
        }
    }

    /// The label that is nearest to the end of `text`.
    pub(super) fn last_in(&self, text: &str) -> Option<Nearest<'_>> {
        let mut words = words_backwards(text).peekable();
        let mut is_direct = true;
        while let Some(word) = words.next().map(str::to_lowercase) {
            let previous = words.peek().filter(|_| stem_in(&self.pair_endings, &word).is_some());
            let pair = previous.and_then(|previous| {
                stem_in(&self.labels, &format!("{} {word}", previous.to_lowercase()))
            });
            let label =
                pair.or_else(|| stem_in(&self.labels, &word)).or_else(|| self.last_inside(&word));
            if let Some(label) = label {
                return Some(Nearest { label, is_direct });
            }
            is_direct = is_direct && IDLE_WORDS.split_ascii_whitespace().any(|idle| idle == word);
        }
        None
    }

    /// The first word of `text`, if it is a label.
    pub(super) fn opening(&self, text: &str) -> Option<&str> {
        stem_in(&self.labels, &words_backwards(text).last()?.to_lowercase())
    }

    fn last_inside(&self, word: &str) -> Option<&str> {
        if !word.starts_with(is_unspaced) {
            return None;
        }
        let found = self.unspaced.iter().filter_map(|label| {
            Some((word.rfind(label.as_str())? + label.len(), label.len(), label.as_str()))
        });
        found.max().map(|(.., label)| label)
    }
}

fn stem_in<'a>(set: &'a HashSet<String>, words: &str) -> Option<&'a str> {
    let stems = IDLE_ENDINGS.iter().filter_map(|ending| words.strip_suffix(ending));
    [words].into_iter().chain(stems).find_map(|stem| set.get(stem)).map(String::as_str)
}
