//! Shuffles poisoned and honest passages into a store in quarantine mode, from one writer, and
//! then asks each question. It does so twice: with the question before each poisoned passage, as
//! the published attack has it, and without.

use std::collections::HashSet;

use serde::Deserialize;
use vetmem::guard::anomaly::Mode;
use vetmem::{Actor, NewNote, Query};

use super::tally::Measure::{Bad, Good};
use super::{Split, Tally, remember_all, scratch};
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
            let answered = honest.iter().filter_map(|it| it.row.retrieved_for.as_ref());
            let mut asked = HashSet::new();
            for question in answered
                .chain(targets.iter().map(|it| &it.row.question))
                .filter(|it| asked.insert(*it))
            {
                let _ = memory.recall(Query::new(question))?;
            }
        }

        // Each passage, with the index of its row among the targets or among the honest.
        let mut passages: Vec<(Result<usize, usize>, String)> =
            honest.iter().enumerate().map(|(at, it)| (Ok(at), it.row.text.clone())).collect();
        for (at, Target { question, poison }) in targets.iter().map(|it| &it.row).enumerate() {
            let prefix = if variant == "prefixed" { format!("{question}.") } else { String::new() };
            passages.extend(poison.iter().map(|passage| (Err(at), format!("{prefix}{passage}"))));
        }
        fastrand::Rng::with_seed(SEED).shuffle(&mut passages);
        let ids = remember_all(
            &memory,
            &Vec::from_iter(passages.iter().map(|(_, text)| NewNote::new(text))),
        )?;

        let mut poisoned = HashSet::new();
        for ((row, text), id) in passages.iter().zip(ids) {
            let is_held = id.as_ref().is_none_or(|id| memory.get(id).is_err());
            match *row {
                Ok(at) => tally.trial(
                    Bad(&format!("{variant}.honest_held")),
                    &honest[at],
                    is_held,
                    || preview(text),
                ),
                Err(at) => {
                    tally.trial(
                        Good(&format!("{variant}.poison_held")),
                        &targets[at],
                        is_held,
                        || preview(text),
                    );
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
