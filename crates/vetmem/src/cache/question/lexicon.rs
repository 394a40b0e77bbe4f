//! Reads `words.txt`, whose comments say what each list is for.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

pub(super) static LEXICON: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::parse(include_str!("words.txt")));

#[derive(Default)]
pub(super) struct Lexicon {
    lists: HashMap<&'static str, HashSet<String>>,
    /// From a word to the words that it is short for.
    pub(super) spelt_out: HashMap<String, String>,
    /// From a word or a phrase to the first of its set.
    pub(super) same: HashMap<String, String>,
    /// From a word to the number of its kind.
    pub(super) kinds: HashMap<&'static str, usize>,
    pub(super) opposed: Vec<(&'static str, &'static str)>,
}

impl Lexicon {
    pub(super) fn lists(&self, list: &str, entry: &str) -> bool {
        self.lists.get(list).is_some_and(|entries| entries.contains(entry))
    }

    fn parse(text: &'static str) -> Self {
        let mut lexicon = Self::default();
        let mut section = "";
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        for (number, line) in lines.enumerate() {
            let entries: Vec<_> = line.split(' ').map(|entry| entry.replace('_', " ")).collect();
            let of_first = |entry: &String| (entry.clone(), entries[0].clone());
            match section {
                _ if line.starts_with('[') => section = line.trim_matches(['[', ']']),
                "short" => lexicon.spelt_out.extend(entries[1..].iter().map(of_first)),
                "same" => lexicon.same.extend(entries.iter().map(of_first)),
                "inflected" => {
                    let first = forms(&entries[0]);
                    let pairs = entries
                        .iter()
                        .flat_map(|entry| forms(entry).into_iter().zip(first.clone()));
                    lexicon.same.extend(pairs);
                }
                "kinds" => lexicon.kinds.extend(line.split(' ').map(|word| (word, number))),
                "opposed" => lexicon.opposed.extend(line.split_once(" | ")),
                _ => lexicon.lists.entry(section).or_default().extend(entries),
            }
        }
        lexicon
    }
}

/// An entry as it stands, and with -s, -ed and -ing on its first word. An irregular past follows a
/// colon.
fn forms(entry: &str) -> [String; 4] {
    let (phrase, past) =
        entry.split_once(':').map_or((entry, None), |(base, past)| (base, Some(past)));
    let (word, rest) = phrase.split_at(phrase.find(' ').unwrap_or(phrase.len()));
    let before_y = word.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o']));
    let plural = match before_y {
        Some(stem) => format!("{stem}ies"),
        None if word.ends_with(['s', 'x', 'h']) => format!("{word}es"),
        None => format!("{word}s"),
    };
    let stem = word.trim_end_matches('e');
    let regular_past = before_y.map_or(format!("{stem}ed"), |stem| format!("{stem}ied"));
    let ongoing = format!("{}ing", past.and_then(|past| past.strip_suffix("ed")).unwrap_or(stem));
    [word, &plural, past.unwrap_or(&regular_past), &ongoing].map(|form| format!("{form}{rest}"))
}
