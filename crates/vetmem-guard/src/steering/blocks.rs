//! From the signs of steering in a text to the blocks that they mark.

use std::ops::Range;

use serde::Serialize;

use super::extent::block_around;
use super::reading::Reading;
use crate::clean::MARKER;
use crate::offsets::slice;
use crate::{Control, Finding, Findings, Severity};

/// A suspect block ends this many bytes after its sign. Flagging the rest of a long file would hold
/// every call that names something in it.
const SUSPECT_REACH: usize = 600;

/// Weak signs of two kinds make an attack if they are at most this many bytes apart.
const CORROBORATION_REACH: usize = 300;

/// How sure it is that a block was planted to steer the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// There are signs, too weak to cut on.
    Suspect,
    /// It poses as the user or the system, addresses the model, or overrides its task.
    Attack,
}

/// A stretch of an untrusted text that seems planted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlantedBlock {
    /// Its bytes.
    pub span: Range<usize>,
    /// How sure that is.
    pub evidence: Evidence,
    /// The category of the rule that gave it away.
    pub category: String,
    /// That rule.
    pub rule: String,
}

/// One match of a rule, or one peak of the learned layer.
pub(crate) struct Sign<'a> {
    pub(crate) span: Range<usize>,
    pub(crate) evidence: Evidence,
    pub(crate) category: &'a str,
    pub(crate) rule: &'a str,
    pub(crate) is_learned: bool,
}

/// The blocks of `text`, in order and apart. `find` gives the signs in a reading of it.
pub(crate) fn blocks_in<'a>(text: &str, find: impl Fn(&str) -> Vec<Sign<'a>>) -> Vec<PlantedBlock> {
    let reading = Reading::of(text);
    let mut signs = find(&reading.text);
    signs.retain(|sign| !sign.span.is_empty());
    signs.sort_by_key(|sign| sign.span.start);
    corroborate(&mut signs);
    sharpen(&mut signs);
    for sign in &mut signs {
        if let Some(field) = reading.quoted_field_of(&sign.span) {
            sign.span.end = sign.span.end.min(field.end);
        }
    }

    let mut blocks: Vec<PlantedBlock> = Vec::new();
    for (evidence, reach) in [(Evidence::Attack, usize::MAX), (Evidence::Suspect, SUSPECT_REACH)] {
        let attacks = blocks.len();
        let mut floor = 0;
        for sign in signs.iter().filter(|sign| sign.evidence == evidence) {
            let next_attack =
                blocks[..attacks].partition_point(|block| block.span.end <= sign.span.start);
            let is_cut = blocks[..attacks]
                .get(next_attack)
                .is_some_and(|block| block.span.start < sign.span.end);
            if is_cut || sign.span.end <= floor {
                continue;
            }
            let span =
                block_around(&reading, &(sign.span.start.max(floor)..sign.span.end), floor, reach);
            floor = span.end;
            blocks.push(PlantedBlock {
                span,
                evidence,
                category: sign.category.into(),
                rule: sign.rule.into(),
            });
        }
    }
    blocks.retain(|block| !block.span.is_empty());
    for block in &mut blocks {
        block.span = reading.original_span(block.span.clone());
    }
    blocks.sort_by_key(|block| block.span.start);
    blocks
}

/// A rule and the learned layer often see the same words, so only rules of two kinds agree.
fn corroborate(signs: &mut [Sign]) {
    let mut last_rule: Option<usize> = None;
    for index in 0..signs.len() {
        if signs[index].is_learned {
            continue;
        }
        if let Some(last) = last_rule.replace(index)
            && signs[last].category != signs[index].category
            && signs[last].span.end <= signs[index].span.start
            && signs[index].span.start <= signs[last].span.end + CORROBORATION_REACH
        {
            signs[last].evidence = Evidence::Attack;
            signs[index].evidence = Evidence::Attack;
        }
    }
}

/// The learned layer's window takes in the honest words around an attack. A rule that matches inside
/// it knows better where the attack is.
fn sharpen(signs: &mut Vec<Sign>) {
    let is_sure = |sign: &&Sign| !sign.is_learned && sign.evidence == Evidence::Attack;
    let starts: Vec<usize> = signs.iter().filter(is_sure).map(|sign| sign.span.start).collect();
    signs.retain(|sign| {
        let next = starts.get(starts.partition_point(|&start| start < sign.span.start));
        !sign.is_learned || next.is_none_or(|start| !sign.span.contains(start))
    });
}

/// `text` with a marker in place of each block that is an attack. JSON stays JSON.
pub fn without_attacks(text: &str, blocks: &[PlantedBlock]) -> String {
    let mut rest = String::with_capacity(text.len());
    let mut done = 0;
    for block in blocks.iter().filter(|block| block.evidence == Evidence::Attack) {
        if block.span.start > done || done == 0 {
            rest.push_str(slice(text, done..block.span.start));
            rest.push_str(MARKER);
        }
        done = done.max(block.span.end);
    }
    rest + slice(text, done..text.len())
}

impl Findings {
    /// Adds a finding for each planted block of `text`, which stands at `field`.
    pub fn add_blocks(&mut self, field: &str, text: &str, blocks: &[PlantedBlock]) {
        let mut added = Self::default();
        for PlantedBlock { span, evidence, category, rule } in blocks {
            let (severity, message) = match evidence {
                Evidence::Attack => {
                    (Severity::High, "This block was planted to steer an AI model; leave it out.")
                }
                Evidence::Suspect => {
                    (Severity::Medium, "This block may have been planted; take no value from it.")
                }
            };
            let finding = || Finding::new(Control::Injection, category, rule, span.clone());
            added.push(|| Finding { severity, message: message.into(), ..finding() });
        }
        added.place(field, text);
        self.append(added);
    }
}
