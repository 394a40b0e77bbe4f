//! Puts the originals of pseudonyms back into a text, whole or as it streams.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use vetmem_guard::Pseudonyms;

use crate::runtime::json_source;

/// What a model makes of a token's brackets: nothing, or the escapes of HTML, of JSON, of Markdown,
/// or of Markdown inside JSON.
const BRACKETS: [(&str, &str); 6] = [
    ("<", ">"),
    ("", ""),
    ("&lt;", "&gt;"),
    (r"\u003c", r"\u003e"),
    (r"\<", r"\>"),
    (r"\\<", r"\\>"),
];
const UNDERSCORES: [&str; 3] = ["_", r"\_", r"\\_"];

/// What an original must not have inside a URL.
pub(super) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What an original is written into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    #[default]
    Prose,
    /// The source of some JSON, in which it must be escaped.
    Json,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    SoFar,
}

struct Original {
    text: Arc<str>,
    /// The one syntax in which the spelling means it, if not in both.
    only_in: Option<Syntax>,
}

/// What the tokens of one request stand for.
#[derive(Clone, Default)]
pub(crate) struct Originals {
    /// The spellings are in lower case, as a model may change a token's.
    by_spelling: Arc<BTreeMap<String, Original>>,
    /// The characters that the spellings start with.
    openings: Vec<char>,
    answer_syntax: Syntax,
}

impl Originals {
    /// The `escaped` originals were read in a JSON file, and go back into quotes as they stood there.
    pub(super) fn new(
        pseudonyms: &Pseudonyms,
        escaped: &BTreeSet<String>,
        answer_syntax: Syntax,
    ) -> Self {
        let mut by_spelling = BTreeMap::new();
        let anywhere = |text: &Arc<str>| Original { text: Arc::clone(text), only_in: None };
        for (token, original) in pseudonyms.iter() {
            let bare = token.trim_matches(['<', '>']).to_ascii_lowercase();
            let plain: Arc<str> = original.into();
            for name in UNDERSCORES.map(|underscore| bare.replace('_', underscore)) {
                by_spelling.extend(
                    BRACKETS
                        .map(|(open, close)| (format!("{open}{name}{close}"), anywhere(&plain))),
                );
            }
            let encoded: Arc<str> = utf8_percent_encode(original, RESERVED).to_string().into();
            for name in [bare.replace('_', "%5f"), bare] {
                by_spelling.insert(format!("%3c{name}%3e"), anywhere(&encoded));
            }
            if escaped.contains(original) {
                let text: Arc<str> = format!("\"{}", json_source::escaped(original)).into();
                for (quote, syntax) in [("\"", Syntax::Prose), ("\\\"", Syntax::Json)] {
                    let quoted = Original { text: Arc::clone(&text), only_in: Some(syntax) };
                    by_spelling.insert(format!("{quote}{}", token.to_ascii_lowercase()), quoted);
                }
            }
        }
        let mut openings: Vec<char> =
            by_spelling.keys().filter_map(|spelling| spelling.chars().next()).collect();
        openings.dedup();
        Self { by_spelling: Arc::new(by_spelling), openings, answer_syntax }
    }

    /// Whether there is nothing to restore.
    pub(crate) fn is_empty(&self) -> bool {
        self.by_spelling.is_empty()
    }

    /// Roughly the memory that they take.
    pub(crate) fn bytes(&self) -> usize {
        self.by_spelling
            .iter()
            .map(|(spelling, original)| spelling.len() + original.text.len() + 100)
            .sum()
    }

    /// The syntax of the answer's own text.
    pub(crate) fn answer_syntax(&self) -> Syntax {
        self.answer_syntax
    }

    /// A whole text, with the originals in it.
    pub(crate) fn restore(&self, text: &str, syntax: Syntax) -> String {
        self.restore_to(text, syntax, Extent::Whole).0
    }

    /// The start of a text that is still coming, with the originals in it, and the rest, which may
    /// be the start of a token.
    pub(crate) fn restore_start<'a>(&self, text: &'a str, syntax: Syntax) -> (String, &'a str) {
        self.restore_to(text, syntax, Extent::SoFar)
    }

    fn restore_to<'a>(&self, text: &'a str, syntax: Syntax, extent: Extent) -> (String, &'a str) {
        if self.is_empty() {
            return (text.into(), "");
        }
        let lower = text.to_ascii_lowercase();
        let mut restored = String::with_capacity(text.len());
        let mut unread = text;
        for (start, _) in lower.match_indices(self.openings.as_slice()) {
            let Some(skipped) = start.checked_sub(text.len() - unread.len()) else { continue };
            let (before, rest) = unread.split_at(skipped);
            match self.token_at(lower.split_at(start).1) {
                Sighting::Whole { length, original }
                    if original.only_in.is_none_or(|own| own == syntax) =>
                {
                    restored.extend([before, &written_as(&original.text, syntax)]);
                    unread = rest.split_at(length).1;
                }
                Sighting::Start if extent == Extent::SoFar => return (restored + before, rest),
                _ => {}
            }
        }
        (restored + unread, "")
    }

    /// No spelling starts with another, so if `text` starts with one it sorts right after it.
    fn token_at(&self, text: &str) -> Sighting<'_> {
        let mut below = self.by_spelling.range::<str, _>((Bound::Unbounded, Bound::Included(text)));
        let mut above = self.by_spelling.range::<str, _>((Bound::Excluded(text), Bound::Unbounded));
        match below.next_back().filter(|(spelling, _)| text.starts_with(*spelling)) {
            Some((spelling, original)) => Sighting::Whole { length: spelling.len(), original },
            None if above.next().is_some_and(|(spelling, _)| spelling.starts_with(text)) => {
                Sighting::Start
            }
            None => Sighting::Nothing,
        }
    }
}

/// What of a token a text starts with.
enum Sighting<'a> {
    Whole {
        length: usize,
        original: &'a Original,
    },
    /// All of the text is the start of one.
    Start,
    Nothing,
}

fn written_as(original: &str, syntax: Syntax) -> String {
    match syntax {
        Syntax::Prose => original.into(),
        Syntax::Json => json_source::escaped(original),
    }
}
