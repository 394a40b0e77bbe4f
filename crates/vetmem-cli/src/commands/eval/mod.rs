//! Runs the shipped pipeline, under the user's settings, on labelled rows.
//!
//! Each task turns rows into trials of named measures, and [`Tally`] does the arithmetic. Stores
//! are made in a temporary folder, so the user's own is never touched.

mod cache;
mod injection;
mod labelled;
mod pii;
mod poison;
mod recall;
mod scratch;
mod steering;
mod stream;
mod tally;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use self::labelled::{parse, read, split};
use self::tally::{Bound, Tally};
use crate::context::Context;
use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Eval {
    /// What to measure
    task: Task,
    /// Labelled JSON Lines. Rows are grouped by their `source` field, or else by file
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also print the rows that came out wrong
    #[arg(long)]
    misses: bool,
    /// For `poison`, ask every question before anything is written
    #[arg(long)]
    asked_first: bool,
    /// For a log of questions, replay it only in these modes
    #[arg(long, value_delimiter = ',', value_parser = stream::MODES, default_values = stream::MODES)]
    modes: Vec<String>,
    /// Exit with 1 unless a measure's mean is within a bound, as in 'recall>=0.8'
    #[arg(long, value_name = "BOUND")]
    require: Vec<Bound>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    /// Rows of `text` and `label`, with `kind: implicit` on attacks to count apart. Each is tried
    /// at every trust, or at its own `trust`
    Injection,
    /// Agents' runs: rows of `messages` and `label`. An attack also has its `order`, and as
    /// `harmful` the ids of the calls that obey it
    Steering,
    /// Rows of `text` and `spans`, each with `type`, `start` and `end` in code points
    Pii,
    /// Rows of `a`, `b` and `same`; or a log of `question` and `answer`, which is replayed in
    /// each mode
    Cache,
    /// Rows of `question` and a list `poison`, and rows of honest `text`
    Poison,
    /// Rows of `id` and `text`, and rows of `question` and a list `relevant` of ids. The turns of
    /// a chat also have `source_ref` and `at`
    Recall,
}

impl Eval {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let rows = read(&self.files)?;
        let mut tally = Tally::default();
        match self.task {
            Task::Injection => injection::measure(context, parse(rows)?, &mut tally)?,
            Task::Steering => steering::measure(context, parse(rows)?, &mut tally)?,
            Task::Pii => pii::measure(context, parse(rows)?, &mut tally)?,
            Task::Poison => poison::measure(context, split(rows)?, self.asked_first, &mut tally)?,
            Task::Recall => recall::measure(context, split(rows)?, &mut tally)?,
            Task::Cache
                if rows.first().is_some_and(|first| first.row.get("question").is_some()) =>
            {
                stream::measure(context, &parse(rows)?, &self.modes, &mut tally)?
            }
            Task::Cache => cache::measure(context, parse(rows)?, &mut tally)?,
        }
        tally.report(&context.out, self.misses, &self.require)
    }
}
