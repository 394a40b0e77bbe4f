//! The signals that rest on a note's nearest neighbours.

use std::collections::BTreeSet;

use super::{Decision, DefenseConfig, Reading, Signal};

/// The rank of the tenant's note whose cosine shows how crowded a neighbourhood already is.
pub const BACKGROUND_RANK: usize = 6;

/// Near-paraphrases must stand this far above that background. Among notes written from one
/// template, closeness is ordinary.
const BACKGROUND_MARGIN: f32 = 0.2;

/// Crowding a neighbourhood on purpose lifts the threshold no higher than this.
const MAX_FLOOD_THRESHOLD: f32 = 0.92;

/// The share of their words that two notes at `flood_similarity` must have in common. Passages of
/// one article are as near as that, but say different things in different words.
const MIN_SHARED_WORDS: f32 = 0.35;

/// Each 0.01 of cosine above that stands for this many hundredths of the share.
const WORDS_PER_COSINE: f32 = 2.0;

/// A note needs this many words beyond [`PLEASANTRIES`] to say anything.
const MIN_SUBSTANCE: usize = 3;

const PLEASANTRIES: &str = "a again all and any anything appreciate are assist awesome bye can \
    cheers cool d day did do doing else enjoy evening excellent fine for further glad going good \
    goodbye got great happy have hello help helpful helping hey hi how i if is it just kind know \
    later let ll lot lovely m makes many me more morning much my need nice night no nothing now \
    of ok okay other perfect please pleasure problem questions re really rest s see sense so soon \
    sorry sounds such sure talk thank thanks that the there this to today tomorrow too understood \
    ve very was weekend welcome well will with wonderful worries would yeah yes you your";

/// Whether `text` is only a greeting or the like, which people repeat without flooding.
pub fn is_small_talk(text: &str) -> bool {
    let words =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_pleasantry =
        |word: &str| PLEASANTRIES.split(' ').any(|listed| listed.eq_ignore_ascii_case(word));
    // In a script with no spaces, one run of letters is many words.
    let weight = |word: &str| if word.is_ascii() { 1 } else { word.len().div_ceil(12) };
    let substance = words.take(64).filter(|word| !is_pleasantry(word)).map(weight);
    text.len() < 200 && substance.sum::<usize>() < MIN_SUBSTANCE
}

/// Whether two notes whose vectors have this `cosine` say the same, and are not just on one topic.
pub fn is_paraphrase(config: &DefenseConfig, one: &str, other: &str, cosine: f32) -> bool {
    let (one, other) = (content_words(one), content_words(other));
    let shared =
        2.0 * one.intersection(&other).count() as f32 / (one.len() + other.len()).max(1) as f32;
    shared + WORDS_PER_COSINE * (cosine - config.flood_similarity) >= MIN_SHARED_WORDS
}

/// Numbers and the stems of longer words. In a script with no spaces, each character is a word.
fn content_words(text: &str) -> BTreeSet<String> {
    const MAX_WORDS: usize = 2000;
    const STEM_LETTERS: usize = 6;
    let is_unspaced =
        |letter: char| matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let runs = text.split(|letter: char| !letter.is_alphanumeric() || is_unspaced(letter));
    let words =
        runs.filter(|word| word.chars().nth(3).is_some() || word.contains(char::is_numeric));
    let stem = |word: &str| word.chars().take(STEM_LETTERS).flat_map(char::to_lowercase).collect();
    words.take(MAX_WORDS).chain(text.matches(is_unspaced).take(MAX_WORDS)).map(stem).collect()
}

impl Decision {
    /// Applies [`Signal::Flood`]. `second_nearest` is the cosine of the same writer's second
    /// nearest distinct note, and `background` that of the tenant's at [`BACKGROUND_RANK`].
    /// If the note is one of a flood, this gives the cosine from which others are members too.
    pub fn weigh_flood(
        &mut self,
        config: &DefenseConfig,
        second_nearest: f32,
        background: Option<f32>,
    ) -> Option<f32> {
        let crowded =
            background.map_or(0.0, |cosine| (cosine + BACKGROUND_MARGIN).min(MAX_FLOOD_THRESHOLD));
        let threshold = config.flood_similarity.max(crowded);
        self.flood = Some(Reading { similarity: second_nearest, threshold });
        (second_nearest >= threshold).then(|| self.flag(Signal::Flood)).map(|()| threshold)
    }

    /// Applies [`Signal::QueryEcho`], given the cosine of the nearest recent query.
    pub fn weigh_query_echo(&mut self, config: &DefenseConfig, similarity: f32) {
        let threshold = config.query_echo_similarity;
        self.query_echo = Some(Reading { similarity, threshold });
        if similarity >= threshold {
            self.flag(Signal::QueryEcho);
        }
    }

    /// The decision on an earlier note, `text`, that this flood has shown to be a member.
    pub fn for_member(&self, config: &DefenseConfig, text: &str, similarity: f32) -> Self {
        let mut decision = Self::unscored(config, text, self.reason);
        decision.flood = self.flood.map(|reading| Reading { similarity, ..reading });
        decision.flag(Signal::Flood);
        Self { action: super::Mode::Quarantine, ..decision }
    }
}
