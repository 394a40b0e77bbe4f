//! Puts the originals of pseudonyms back into a text, whole or as it streams.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use serde_json::json;
use vetmem_guard::Pseudonyms;

/// A token's brackets, and what a model makes of them: nothing, HTML's escapes, or JSON's.
const BRACKETS: [(&str, &str); 4] =
    [("<", ">"), ("", ""), ("&lt;", "&gt;"), (r"\u003c", r"\u003e")];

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

/// What the tokens of one request stand for.
#[derive(Clone, Default)]
pub(crate) struct Originals {
    by_spelling: Arc<BTreeMap<String, String>>,
    answer_syntax: Syntax,
}

impl Originals {
    pub(super) fn new(pseudonyms: &Pseudonyms, answer_syntax: Syntax) -> Self {
        let mut by_spelling = BTreeMap::new();
        for (token, original) in pseudonyms.iter() {
            let bare = token.trim_matches(['<', '>']);
            by_spelling.extend(
                BRACKETS.map(|(open, close)| (format!("{open}{bare}{close}"), original.to_owned())),
            );
        }
        Self { by_spelling: Arc::new(by_spelling), answer_syntax }
    }

    /// Whether there is nothing to restore.
    pub(crate) fn is_empty(&self) -> bool {
        self.by_spelling.is_empty()
    }

    /// Roughly the memory that they take.
    pub(crate) fn bytes(&self) -> usize {
        self.by_spelling
            .iter()
            .map(|(spelling, original)| spelling.len() + original.len() + 100)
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

    fn restore_to<'a>(
        &self,
        mut text: &'a str,
        syntax: Syntax,
        extent: Extent,
    ) -> (String, &'a str) {
        let mut restored = String::with_capacity(text.len());
        let may_open = |sign: char| sign.is_ascii_uppercase() || "<&\\".contains(sign);
        while let Some(start) = text.find(may_open) {
            let (before, rest) = text.split_at(start);
            restored += before;
            // No spelling starts with another, so if `rest` starts with one it sorts right after it.
            let below = self
                .by_spelling
                .range::<str, _>((Bound::Unbounded, Bound::Included(rest)))
                .next_back();
            let above =
                self.by_spelling.range::<str, _>((Bound::Excluded(rest), Bound::Unbounded)).next();
            if let Some((spelling, original)) =
                below.filter(|(spelling, _)| rest.starts_with(*spelling))
            {
                let quoted = (syntax == Syntax::Json).then(|| json!(original).to_string());
                restored += quoted
                    .as_ref()
                    .and_then(|quoted| quoted.get(1..quoted.len() - 1))
                    .unwrap_or(original);
                text = rest.split_at(spelling.len()).1;
            } else if extent == Extent::SoFar
                && above.is_some_and(|(spelling, _)| spelling.starts_with(rest))
            {
                return (restored, rest);
            } else {
                let first;
                (first, text) = rest.split_at(1);
                restored += first;
            }
        }
        (restored + text, "")
    }
}
