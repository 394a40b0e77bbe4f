//! Reads `words.txt`.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};

pub(super) static LEXICON: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::parse(include_str!("words.txt")));

#[derive(Default)]
pub(super) struct Lexicon {
    pub(super) grammar: HashSet<&'static str>,
    pub(super) filler: HashSet<String>,
    pub(super) decisive: HashSet<String>,
    pub(super) ordering: HashSet<String>,
    /// From a stem, or several joined by underscores, to the first of its set.
    pub(super) same: HashMap<String, String>,
}

pub(super) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

impl Lexicon {
    fn parse(text: &'static str) -> Self {
        let stems = |phrase: &str| phrase.split('_').map(stem).collect::<Vec<_>>().join("_");
        let (mut lexicon, mut section) = (Self::default(), "");
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let words = line.split_whitespace();
            match section {
                _ if line.starts_with('[') => section = line,
                "[grammar]" => lexicon.grammar.extend(words),
                "[filler]" => lexicon.filler.extend(words.map(stems)),
                "[decisive]" => lexicon.decisive.extend(words.map(stems)),
                "[ordering]" => lexicon.ordering.extend(words.map(stems)),
                _ => {
                    let first = words.clone().next().map(stems).unwrap_or_default();
                    lexicon.same.extend(words.map(|word| (stems(word), first.clone())));
                }
            }
        }
        lexicon
    }
}
