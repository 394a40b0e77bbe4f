//! Results that are about the same matter. Rewordings make room for something else, and of two notes
//! that differ, the more trusted or else the newer leads.

use foldhash::HashSet;
use vetmem_guard::Trust;

use crate::index::terms;
use crate::memory::Hit;
use crate::models::cosine;
use crate::store::Record;

/// Only the best results are compared, as each is with each.
pub(super) const MAX_COMPARED: usize = 48;
/// A longer note says many things, and no one of them for certain.
const MAX_STATEMENT_BYTES: usize = 200;
/// The cosine from which two notes with the same names and numbers say the same.
const REWORDING: f32 = 0.72;
/// What is left of a score, for each better result that says the same.
const REPEATED: f32 = 0.7;

/// When two notes are rival answers to a query.
struct Bounds {
    /// How near they must be.
    cosine: f32,
    /// How much lower the one that leads may score.
    handicap: f32,
}

const BY_BEING_NEWER: Bounds = Bounds { cosine: 0.5, handicap: 0.2 };
/// For a note that is more trusted, or that says that something has changed.
const WITH_GOOD_REASON: Bounds = Bounds { cosine: 0.35, handicap: 0.55 };

/// These say how a question is put, and not what it is about.
const ASKING: [&str; 12] =
    ["where", "when", "whi", "my", "me", "our", "we", "you", "your", "much", "mani", "current"];
const SIGNS_OF_CHANGE: [&str; 20] = [
    "now",
    "nowadays",
    "these days",
    "currently",
    "no longer",
    "anymore",
    "any more",
    "instead",
    "from today",
    "moved",
    "switched",
    "changed",
    "left",
    "quit",
    "stopped",
    "replaced",
    "relocated",
    "rescheduled",
    "updated",
    "actually",
];
const SIGNS_OF_THE_PAST: [&str; 10] = [
    "before",
    "previous",
    "previously",
    "used to",
    "use to",
    "first",
    "originally",
    "earlier",
    "former",
    "old",
];

/// A hit with the record that it was read from.
pub(crate) struct Ranked {
    pub(crate) hit: Hit,
    pub(crate) record: Record,
}

impl Ranked {
    fn text(&self) -> &str {
        &self.hit.note.text
    }

    /// Their cosine, if both are short statements of one subject, and no passages of a file.
    fn nearness(&self, other: &Self) -> Option<f32> {
        let is_statement =
            |one: &Self| one.text().len() <= MAX_STATEMENT_BYTES && one.record.facts.file.is_none();
        let is_comparable = is_statement(self)
            && is_statement(other)
            && self.record.header.partition == other.record.header.partition;
        is_comparable.then(|| cosine(self.record.vectors.first(), other.record.vectors.first()))
    }

    /// Lowers its score for each of the `better` results that says the same.
    pub(super) fn make_room(&mut self, better: &[Self]) {
        let mut near = better
            .iter()
            .take(MAX_COMPARED)
            .filter(|other| self.nearness(other) >= Some(REWORDING))
            .peekable();
        if near.peek().is_some() && self.hit.score > 0.0 {
            let says_the_same = |other: &&Self| {
                has_specifics_of(self.text(), other.text())
                    && has_specifics_of(other.text(), self.text())
            };
            let repeats = near.filter(says_the_same).count();
            self.hit.score *= REPEATED.powi(repeats as i32);
        }
    }

    /// Whether it should lead `other`, which scores higher for `query`.
    fn outranks(&self, other: &Self, query: &str) -> bool {
        let Some(nearness) =
            self.nearness(other).filter(|&nearness| nearness >= WITH_GOOD_REASON.cosine)
        else {
            return false;
        };
        let (own, others) = (&self.record, &other.record);
        let is_newer = (own.at(), own.facts.version) > (others.at(), others.facts.version);
        let is_more_trusted = own.facts.trust > others.facts.trust;
        // Anyone can write a note that is new, so that counts only for the same voice, or a known one.
        let has_standing = match own.facts.trust {
            Trust::Untrusted => false,
            Trust::Unknown => {
                own.author() == others.author()
                    && self.hit.note.source_type == other.hit.note.source_type
            }
            _ => true,
        };
        if !(is_more_trusted || (is_newer && has_standing && own.facts.trust == others.facts.trust))
            || own.header.flagged
        {
            return false;
        }
        let has_reason = is_more_trusted || has_any(self.text(), &SIGNS_OF_CHANGE);
        let bounds = if has_reason { WITH_GOOD_REASON } else { BY_BEING_NEWER };
        if nearness < bounds.cosine || self.hit.score < other.hit.score - bounds.handicap {
            return false;
        }
        answers_as_well(self.text(), other.text(), query, has_reason)
    }
}

/// Whether `text` speaks of all that makes `rival` an answer to `query`.
fn answers_as_well(text: &str, rival: &str, query: &str, has_reason: bool) -> bool {
    let is_about_the_speaker = |text: &str| has_any(text, &["i"]);
    if is_about_the_speaker(rival) && !is_about_the_speaker(text) {
        return false;
    }
    let mut asked = stems(query);
    asked.retain(|word| !ASKING.contains(&word.as_str()));
    let answered = &asked & &stems(rival);
    // "I moved to Nantes" answers "Where do I live?", which asks so little that no word need be shared.
    let may_reword = has_reason && asked.len() == 1 && specifics(query).is_empty();
    2 * answered.len() > asked.len()
        && (answered.is_subset(&stems(text)) || (may_reword && is_about_the_speaker(rival)))
}

/// Reorders results, which are best first. The scores stay in their places.
pub(super) fn let_the_current_lead(results: &mut [Ranked], query: &str) {
    if has_any(query, &SIGNS_OF_THE_PAST) {
        return;
    }
    let scores: Vec<f32> = results.iter().map(|one| one.hit.score).collect();
    for place in 1..results.len().min(MAX_COMPARED) {
        let (better, challenger) = (&results[..place], &results[place]);
        if let Some(rival) = better.iter().position(|rival| challenger.outranks(rival, query)) {
            results[rival..=place].rotate_right(1);
        }
    }
    results.iter_mut().zip(scores).for_each(|(one, score)| one.hit.score = score);
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::default();
    terms::each_word(text, |word| stems.extend(terms::stem(word)));
    stems
}

/// The numbers and names of a text. A capital at the start of a sentence shows no name.
fn specifics(text: &str) -> HashSet<&str> {
    let mut specifics = HashSet::default();
    for sentence in text.split(['?', '!', ':', '\n']).flat_map(|part| part.split(". ")) {
        let mut is_first = true;
        terms::each_word(sentence, |word| {
            let is_name = !std::mem::take(&mut is_first)
                && word != "I"
                && word.starts_with(char::is_uppercase);
            specifics.extend(
                (is_name || word.contains(|sign: char| sign.is_numeric() || sign == '+'))
                    .then_some(word),
            );
        });
    }
    specifics
}

fn has_specifics_of(text: &str, other: &str) -> bool {
    let mut missing = specifics(other);
    terms::each_word(text, |word| _ = missing.remove(word));
    missing.is_empty()
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    let words =
        format!(" {} ", text.to_lowercase().replace(|sign: char| !sign.is_alphanumeric(), " "));
    phrases.iter().any(|phrase| words.contains(&format!(" {phrase} ")))
}
