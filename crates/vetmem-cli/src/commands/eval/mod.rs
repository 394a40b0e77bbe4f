//! Runs the shipped pipeline, under the user's settings, on labelled rows.
//!
//! Each task turns rows into trials of named measures, and [`Tally`] does the arithmetic. Stores
//! are made in a temporary folder, so the user's own is never touched.

mod cache;
mod injection;
mod pii;
mod poison;
mod recall;
mod stream;
mod tally;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use vetmem::{Config, Memory, NewNote, Vetmem};

use self::tally::{Bound, Tally};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::input::{Bounded, JsonLines};
use crate::rows::BATCH_ROWS;

const MAX_ROW_BYTES: usize = 64 * 1024 * 1024;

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
    /// Rows of `text` and `spans`, each with `type`, `start` and `end` in code points
    Pii,
    /// Rows of `a`, `b` and `same`; or a log of `question` and `answer`, which is replayed in
    /// each mode
    Cache,
    /// Rows of `question` and a list `poison`, and rows of honest `text`
    Poison,
    /// Rows of `id` and `text`, and rows of `question` and a list `relevant` of ids
    Recall,
}

impl Eval {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let (rows, mut tally) = (read(&self.files)?, Tally::default());
        match self.task {
            Task::Injection => injection::measure(context, parse(rows)?, &mut tally)?,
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

/// A row, with where it stands and the source that it counts for.
struct Labelled<T> {
    place: String,
    source: String,
    row: T,
}

fn read(files: &[PathBuf]) -> Result<Vec<Labelled<Value>>> {
    let mut rows = Vec::new();
    for file in files {
        let mut lines = JsonLines::open(file, MAX_ROW_BYTES)?;
        while let Some((place, fields)) = lines.next_row()? {
            let Bounded::Within(fields) =
                fields.map_err(|cause| Failure::Input(format!("{place}: {cause}")))?
            else {
                return Err(Failure::Input(format!("{place}: the line is too long")));
            };
            let source = fields.get("source").and_then(Value::as_str).map(String::from);
            let source = source
                .unwrap_or_else(|| file.file_stem().unwrap_or_default().display().to_string());
            rows.push(Labelled { place, source, row: fields.into() });
        }
    }
    Ok(rows)
}

fn parse<T: DeserializeOwned>(rows: Vec<Labelled<Value>>) -> Result<Vec<Labelled<T>>> {
    let parse = |Labelled { place, source, row }| match vetmem::parse_request(row) {
        Ok(row) => Ok(Labelled { place, source, row }),
        Err(cause) => Err(Failure::Input(format!("{place}: {cause}"))),
    };
    rows.into_iter().map(parse).collect()
}

/// Questions, and the texts that they are asked of.
type Split<Q, T> = (Vec<Labelled<Q>>, Vec<Labelled<T>>);

fn split<Q: DeserializeOwned, T: DeserializeOwned>(
    rows: Vec<Labelled<Value>>,
) -> Result<Split<Q, T>> {
    let (questions, texts): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|it| it.row.get("question").is_some());
    if questions.is_empty() || texts.is_empty() {
        return Err(Failure::input("this needs rows with a `question` and rows with a `text`"));
    }
    Ok((parse(questions)?, parse(texts)?))
}

/// Remembers `notes` in order, and gives the id of each that was not blocked.
fn remember_all(memory: &Memory, notes: &[NewNote]) -> Result<Vec<Option<String>>> {
    let batches: Vec<_> = notes.chunks(BATCH_ROWS).collect();
    let outcomes = with_progress(&batches).flat_map(|batch| memory.remember_many(batch.to_vec()));
    outcomes.map(|outcome| Ok(outcome?.id)).collect()
}

/// A label as data sets spell it: `true` and `false`, or 1 and 0.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
struct Flag(bool);

impl TryFrom<Value> for Flag {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = || value.as_f64().filter(|it| [0.0, 1.0].contains(it)).map(|it| it == 1.0);
        value.as_bool().or_else(number).map(Self).ok_or("not a label, expected 1, 0, true or false")
    }
}

/// An empty store under the user's settings, as `adjust` changes them.
fn scratch(context: &Context, adjust: impl FnOnce(&mut Config)) -> Result<(Vetmem, TempDir)> {
    let (mut config, folder) = (context.settings()?.config, tempfile::tempdir()?);
    config.store = Default::default();
    config.governance.memory_defense.quarantine_path = PathBuf::new();
    adjust(&mut config);
    Ok((context.builder()?.data_dir(folder.path()).config(config).open()?, folder))
}

fn with_progress<T>(rows: &[T]) -> impl Iterator<Item = &T> {
    rows.iter()
        .progress_with(ProgressBar::new(rows.len() as u64).with_finish(ProgressFinish::AndClear))
}
