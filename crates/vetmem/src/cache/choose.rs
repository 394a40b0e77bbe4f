//! Decides whether an entry that is near a question answers it.

use super::entry::Body;
use super::lookup::{Match, Miss};
use super::question::{Check, Question};
use crate::config::{CacheConfig, MatchMode};
use crate::store::Record;

/// The cosine, as the default embedder gives it, above which `loose` needs only the vetoes.
const NEAR: f32 = 0.85;

/// An entry that may be served, and whose question is near the one asked.
pub(super) struct Near {
    pub(super) record: Record,
    pub(super) body: Body,
    pub(super) question: Question,
    pub(super) similarity: f32,
    /// Whether the same values were scrubbed from both.
    pub(super) has_same_values: bool,
}

impl Near {
    /// Whether it answers `asked` on its own.
    pub(super) fn answers(&self, asked: &Question, mode: MatchMode) -> Result<Match, Miss> {
        if !self.has_same_values {
            return Err(Miss::PersonalData);
        }
        if asked.is_same_as(&self.question) {
            return Ok(Match::Semantic);
        }
        asked.veto(&self.question).map_err(Miss::Differs)?;
        match mode {
            MatchMode::Loose if self.similarity >= NEAR => Ok(Match::Semantic),
            _ => Err(Miss::Differs(Check::Conditions)),
        }
    }
}

/// The nearest different questions, if there are enough and they all have one answer. The first is
/// the one to serve. `near` is in order, the nearest first.
pub(super) fn consensus<'a>(
    asked: &Question,
    near: &'a [Near],
    settings: &CacheConfig,
) -> Option<Vec<&'a Near>> {
    let nearest = near.first().filter(|first| first.similarity >= settings.consensus_similarity)?;
    // A scrubbed answer may only look like another.
    let is_usable = nearest.has_same_values && nearest.body.is_scrubbed != Some(true);
    asked.veto_of_consensus(&nearest.question).ok().filter(|()| is_usable)?;
    let mut voters: Vec<&Near> = Vec::new();
    for entry in near {
        if entry.body.response != nearest.body.response {
            return None;
        }
        if !voters.iter().any(|voter| voter.question.repeats(&entry.question)) {
            voters.push(entry);
        }
        if voters.len() == settings.consensus_votes {
            return Some(voters);
        }
    }
    None
}
