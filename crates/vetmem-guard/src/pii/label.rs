//! The words that say what a value is: "phone", `ssn`, "National Insurance", 手机.

use foldhash::HashSet;

/// Endings that add nothing: "cardno" and "phones" say what "card" and "phone" do.
const IDLE_ENDINGS: [&str; 6] = ["numbers", "number", "num", "no", "nr", "s"];

/// The labels of some rules, each of one or two words, in lower case. The nearest one decides, so
/// that in "call about order 12345678" the number is no phone's.
#[derive(Default)]
pub(super) struct Vocabulary {
    labels: HashSet<String>,
    /// Those in scripts without spaces, which are looked for inside words.
    unspaced: Vec<String>,
}

fn is_unspaced(character: char) -> bool {
    character >= '\u{2e80}'
}

/// The words of `text`, with those in camelCase taken apart.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for character in text.chars() {
        let starts_word = !previous.is_alphabetic()
            || (previous.is_lowercase() && character.is_uppercase())
            || is_unspaced(previous) != is_unspaced(character);
        match words.last_mut() {
            _ if !character.is_alphabetic() => {}
            Some(word) if !starts_word => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        previous = character;
    }
    words
}

/// The form in which a vocabulary has `label`, unless it has no word or more than two.
pub(super) fn spelt(label: &str) -> Option<String> {
    let words = words(label);
    (1..=2).contains(&words.len()).then(|| words.join(" "))
}

impl Vocabulary {
    pub(super) fn add(&mut self, label: &str) {
        if self.labels.insert(label.into()) && label.contains(is_unspaced) {
            self.unspaced.push(label.into());
        }
    }

    /// The label that is nearest to the end of `text`.
    pub(super) fn last_in(&self, text: &str) -> Option<&str> {
        let words = words(text);
        (0..words.len()).rev().find_map(|index| {
            let (word, previous) = (&words[index], index.checked_sub(1).map(|at| &words[at]));
            let pair = previous.and_then(|previous| self.get(&format!("{previous} {word}")));
            pair.or_else(|| self.get(word)).or_else(|| self.last_inside(word))
        })
    }

    /// The first word of `text`, if it is a label.
    pub(super) fn opening(&self, text: &str) -> Option<&str> {
        self.get(words(text).first()?)
    }

    fn get(&self, words: &str) -> Option<&str> {
        let stems = IDLE_ENDINGS.iter().filter_map(|ending| words.strip_suffix(ending));
        [words].into_iter().chain(stems).find_map(|stem| self.labels.get(stem)).map(String::as_str)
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
