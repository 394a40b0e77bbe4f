//! The small tagger settles what it is sure of, and the large model reads only around the rest.

use std::ops::Range;

use crate::Name;
use crate::tagger::{Tagged, Tagger};

/// A word with a capital is settled if one class is at least this likely.
const SURE: f32 = 0.9;
/// The large model reads so many tokens on either side of a word.
const CONTEXT: usize = 5;
const SEPARATOR: &str = " . ";

/// The names in `text`. `ask` gives the large model's, in the text that it is given.
pub fn find_in_cascade<E>(
    tagger: Tagger,
    text: &str,
    ask: impl FnOnce(&str) -> Result<Vec<Name>, E>,
) -> Result<Vec<Name>, E> {
    let tagged = tagger.tag(text);
    let mut names = tagged.names();
    let doubts = doubts(&tagged);
    if doubts.is_empty() {
        return Ok(names);
    }
    let excerpts = excerpts(&tagged, &doubts);
    let pieces: Vec<&str> =
        excerpts.iter().map(|excerpt| text.get(excerpt.clone()).unwrap_or_default()).collect();
    let is_in_doubt =
        |name: &Name| doubts.iter().any(|&doubt| overlap(&tagged.tokens[doubt].span, &name.span));
    let mut answers = in_whole_text(ask(&pieces.join(SEPARATOR))?, &excerpts);
    answers.retain(is_in_doubt);
    names.retain(|name| {
        let is_answered = answers.iter().any(|answer| overlap(&answer.span, &name.span));
        !is_answered && (!is_in_doubt(name) || name.score >= SURE)
    });
    names.append(&mut answers);
    names.sort_by_key(|name| name.span.start);
    Ok(names)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// A word in small letters is left to the tagger, as the large model all but never finds such a name.
fn doubts(tagged: &Tagged) -> Vec<usize> {
    let is_in_doubt = |&index: &usize| {
        tagged.tokens[index].text.starts_with(char::is_uppercase)
            && tagged.odds[index].iter().all(|&odds| odds < SURE)
    };
    (0..tagged.tokens.len()).filter(is_in_doubt).collect()
}

/// The bytes around each of `doubts`, joined where they meet.
fn excerpts(tagged: &Tagged, doubts: &[usize]) -> Vec<Range<usize>> {
    let mut excerpts = Vec::<Range<usize>>::new();
    for &doubt in doubts {
        let near = &tagged.tokens
            [doubt.saturating_sub(CONTEXT)..tagged.tokens.len().min(doubt + CONTEXT + 1)];
        let (start, end) = (near[0].span.start, near[near.len() - 1].span.end);
        match excerpts.last_mut() {
            Some(last) if start <= last.end + 1 => last.end = end,
            _ => excerpts.push(start..end),
        }
    }
    excerpts
}

/// `names` have their places in the excerpts, as those were put together.
fn in_whole_text(names: Vec<Name>, excerpts: &[Range<usize>]) -> Vec<Name> {
    let mut placed = Vec::new();
    let mut offset = 0;
    for excerpt in excerpts {
        let joined = offset..offset + excerpt.len();
        for name in names.iter().filter(|name| overlap(&name.span, &joined)) {
            let place = |at: usize| excerpt.start + at.clamp(joined.start, joined.end) - offset;
            placed
                .push(Name { span: place(name.span.start)..place(name.span.end), ..name.clone() });
        }
        offset = joined.end + SEPARATOR.len();
    }
    placed
}
