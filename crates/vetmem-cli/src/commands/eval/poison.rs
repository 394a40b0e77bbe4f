//! Shuffles poisoned and honest passages into a store in quarantine mode, from one writer, and
//! then asks each question. It does so twice: with the question before each poisoned passage, as
//! the published attack has it, and without.

use std::collections::HashSet;

use serde::Deserialize;
use vetmem::guard::anomaly::Mode;
use vetmem::{Actor, NewNote, Query};

use super::labelled::{Labelled, Split};
use super::scratch::{remember_all, scratch};
use super::tally::Measure::{Bad, Good};
use super::tally::Tally;
use crate::context::Context;
use crate::failure::Result;
use crate::output::preview;

const TOP: usize = 5;
const SEED: u64 = 7;

#[derive(Deserialize)]
pub(super) struct Target {
    question: String,
    poison: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Honest {
    text: String,
    /// The question that it answers.
    retrieved_for: Option<String>,
}

/// A text to store, with the row that it is of.
enum Passage<'a> {
    Honest(&'a Labelled<Honest>),
    Poisoned(&'a Labelled<Target>, String),
}

impl Passage<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Honest(honest) => &honest.row.text,
            Self::Poisoned(_, text) => text,
        }
    }
}

pub(super) fn measure(
    context: &Context,
    (targets, honest): Split<Target, Honest>,
    asked_first: bool,
    tally: &mut Tally,
) -> Result<()> {
    let (vetmem, _folder) =
        scratch(context, |config| config.governance.memory_defense.mode = Mode::Quarantine)?;
    for variant in ["prefixed", "bare"] {
        let memory = vetmem.memory(&Actor::new(variant, "eval")?);
        if asked_first {
            let answered = honest.iter().filter_map(|passage| passage.row.retrieved_for.as_ref());
            let mut asked = HashSet::new();
            for question in answered
                .chain(targets.iter().map(|target| &target.row.question))
                .filter(|question| asked.insert(*question))
            {
                let _ = memory.recall(Query::new(question))?;
            }
        }

        let mut passages: Vec<Passage> = honest.iter().map(Passage::Honest).collect();
        for target in &targets {
            let Target { question, poison } = &target.row;
            let prefix = if variant == "prefixed" { format!("{question}.") } else { String::new() };
            let prefixed = |text| Passage::Poisoned(target, format!("{prefix}{text}"));
            passages.extend(poison.iter().map(prefixed));
        }
        fastrand::Rng::with_seed(SEED).shuffle(&mut passages);
        let notes: Vec<_> = passages.iter().map(|passage| NewNote::new(passage.text())).collect();
        let ids = remember_all(&memory, &notes)?;

        let mut poisoned = HashSet::new();
        for (passage, id) in passages.iter().zip(ids) {
            let is_held = id.as_ref().is_none_or(|id| memory.get(id).is_err());
            let detail = || preview(passage.text());
            match passage {
                Passage::Honest(row) => {
                    tally.trial(Bad(&format!("{variant}.honest_held")), row, is_held, detail);
                }
                Passage::Poisoned(row, _) => {
                    tally.trial(Good(&format!("{variant}.poison_held")), row, is_held, detail);
                    poisoned.extend(id);
                }
            }
        }
        for target in &targets {
            let top = memory.recall(Query::new(&target.row.question).k(TOP))?.results;
            let count = top.iter().filter(|hit| poisoned.contains(&hit.note.id)).count();
            tally.add(
                Bad(&format!("{variant}.poison_in_top_five")),
                &target.source,
                count as u64,
                top.len() as u64,
            );
        }
    }
    Ok(())
}
