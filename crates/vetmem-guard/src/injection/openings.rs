//! Finds the places where a rule could match, by the few bytes that each of its matches opens with.

use foldhash::HashMap;
use regex_automata::util::syntax;
use regex_syntax::hir::literal::Extractor;

use super::rules::{Rule, Target};
use crate::Trust;
use crate::block::{Block, head, ones};

/// The shortest and the longest opening, in bytes.
const SHORTEST: usize = 3;
const LONGEST: usize = 8;

const FILTER_BITS: u32 = 15;

pub(super) struct Openings {
    /// By the hash of four bytes, a bit for the length of each opening that may start with them.
    lengths: Box<[u8; 1 << FILTER_BITS]>,
    /// The rules that each opening wakes.
    rules: HashMap<u64, Vec<usize>>,
}

fn slot(bytes: u64) -> usize {
    ((bytes as u32).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
}

impl Openings {
    /// Of the rules that apply at `trust`.
    #[expect(clippy::expect_used, reason = "only built-in rules get here, and tests load them")]
    pub(super) fn of(rules: &[Rule], trust: Trust) -> Self {
        let mut all = Self { lengths: Box::new([0; _]), rules: HashMap::default() };
        let applies = |rule: &Rule| rule.target == Target::View && trust <= rule.up_to;
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| applies(rule)) {
            for opening in of_rule(rule).expect("a built-in rule opens with fixed text") {
                let key = head(&opening, opening.len());
                all.rules.entry(key).or_default().push(index);
                let fourth_bytes = if opening.len() == SHORTEST { 0..=255 } else { 0..=0 };
                for fourth in fourth_bytes {
                    all.lengths[slot(key | fourth << 24)] |= 1 << (opening.len() - 1);
                }
            }
        }
        all
    }

    /// Gives `wake` each offset where an opening stands, with its rules. None starts inside a word.
    pub(super) fn find(&self, text: &[u8], mut wake: impl FnMut(usize, &[usize])) {
        let mut carried = 0;
        for base in (0..text.len()).step_by(Block::LEN) {
            let block = Block::of(&text[base..]);
            let words = block.within(b'a'..=b'z') | block.within(b'0'..=b'9');
            let starts = !(words & (words << 1 | carried) | block.any_of(b" \0"));
            carried = words >> 63;
            for start in ones(starts).map(|offset| base + offset) {
                let bytes = &text[start..];
                for bit in ones(self.lengths[slot(head(bytes, LONGEST))].into()) {
                    if let Some(rules) = self.rules.get(&head(bytes, bit + 1)) {
                        wake(start, rules);
                    }
                }
            }
        }
    }
}

/// The texts that every match of `rule` begins with, if they can be listed.
fn of_rule(rule: &Rule) -> Option<Vec<Vec<u8>>> {
    let hir = syntax::parse_with(&rule.pattern, &rule.syntax()).ok()?;
    // An unbounded match, tried at every opening, would take quadratic time.
    hir.properties().maximum_len()?;
    let prefixes = Extractor::new().limit_literal_len(LONGEST).limit_total(2000).extract(&hir);
    let mut openings: Vec<Vec<u8>> =
        prefixes.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect();
    openings.sort();
    openings.dedup_by(|longer, shorter| longer.starts_with(shorter));
    let is_usable = |opening: &Vec<u8>| opening.len() >= SHORTEST && opening[0] != b' ';
    openings.iter().all(is_usable).then_some(openings)
}
