//! The rules of a style sheet that bear on whether text can be seen.

use scraper::Selector;

/// More are ignored, as each is tried on every element.
const MAX_RULES: usize = 2000;

/// Matching and parsing a selector recurse.
const MAX_SELECTOR_BYTES: usize = 500;

/// The starts of the properties that can hide or show text on their own.
const TELLING: [&str; 13] = [
    "display",
    "visibility",
    "opacity",
    "font-size",
    "color",
    "background",
    "overflow",
    "left",
    "top",
    "right",
    "text-indent",
    "animation",
    "transition",
];

#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) property: String,
    pub(super) value: String,
    pub(super) is_important: bool,
}

pub(super) struct Rule {
    pub(super) selector: Selector,
    /// Its ids, its classes and the like, and its elements.
    pub(super) specificity: [usize; 3],
    pub(super) declarations: Vec<Declaration>,
}

impl Declaration {
    pub(super) fn new(property: &str, value: &str) -> Self {
        let value = value.to_lowercase();
        let (value, flag) = value.split_once('!').unwrap_or((&value, ""));
        Self {
            property: property.trim().to_lowercase(),
            value: value.trim().into(),
            is_important: flag.trim() == "important",
        }
    }
}

fn without_comments(css: &str) -> String {
    let mut pieces = css.split("/*");
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect()
}

pub(super) fn declarations(css: &str) -> Vec<Declaration> {
    let css = without_comments(css);
    let pairs = css.split(';').filter_map(|pair| pair.split_once(':'));
    pairs.map(|(property, value)| Declaration::new(property, value)).collect()
}

/// Of a media query, for a wide screen with nothing special about it.
pub(super) fn holds_on_screen(query: &str) -> bool {
    query.to_lowercase().split(',').any(|one| {
        let mut words = one
            .split(|sign: char| !sign.is_alphanumeric() && sign != '-')
            .filter(|word| word.starts_with(char::is_alphabetic));
        words.all(|word| matches!(word, "media" | "all" | "screen" | "only" | "and" | "min-width"))
    })
}

pub(super) fn add_rules(css: &str, rules: &mut Vec<Rule>) {
    // For each block that is open, whether what is in it applies.
    let mut open: Vec<bool> = Vec::new();
    for piece in without_comments(css).split_inclusive('}') {
        let mut parts: Vec<&str> = piece.trim_end_matches('}').split('{').collect();
        let body = parts.pop().unwrap_or_default();
        let preludes =
            parts.iter().map(|prelude| prelude.rsplit(';').next().unwrap_or_default().trim());
        for (prelude, depth) in preludes.zip(1..) {
            let applies = open.last().is_none_or(|applies| *applies);
            if applies && depth == parts.len() && !prelude.starts_with('@') {
                add_rule(prelude, body, rules);
            }
            let is_media = prelude.starts_with("@media") && holds_on_screen(prelude);
            open.push(applies && (is_media || prelude.starts_with("@layer")));
        }
        open.pop();
    }
}

fn add_rule(selectors: &str, body: &str, rules: &mut Vec<Rule>) {
    let declarations = declarations(body);
    if !declarations
        .iter()
        .any(|known| TELLING.iter().any(|start| known.property.starts_with(start)))
    {
        return;
    }
    let is_a_list = !selectors.contains('(');
    for text in selectors
        .split(|sign| is_a_list && sign == ',')
        .filter(|text| text.len() <= MAX_SELECTOR_BYTES)
    {
        if let Some(selector) = Selector::parse(text).ok().filter(|_| rules.len() < MAX_RULES) {
            let elements = text
                .split([' ', '>', '+', '~'])
                .filter(|part| part.starts_with(char::is_alphabetic));
            let specificity = [
                text.matches('#').count(),
                text.matches(['.', '[', ':']).count(),
                elements.count(),
            ];
            rules.push(Rule { selector, specificity, declarations: declarations.clone() });
        }
    }
}
