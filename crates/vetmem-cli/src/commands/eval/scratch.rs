//! A store for one evaluation, and the progress of filling and asking it.

use indicatif::{ProgressBar, ProgressFinish, ProgressIterator};
use tempfile::TempDir;
use vetmem::{Config, Memory, NewNote, Vetmem};

use crate::context::Context;
use crate::failure::Result;
use crate::rows::BATCH_ROWS;

/// Remembers `notes` in order, and gives the id of each that was not blocked.
pub(super) fn remember_all(memory: &Memory, notes: &[NewNote]) -> Result<Vec<Option<String>>> {
    let batches: Vec<_> = notes.chunks(BATCH_ROWS).collect();
    let outcomes = with_progress(&batches).flat_map(|batch| memory.remember_many(batch.to_vec()));
    outcomes.map(|outcome| Ok(outcome?.id)).collect()
}

/// An empty store under the user's settings, as `adjust` changes them.
pub(super) fn scratch(
    context: &Context,
    adjust: impl FnOnce(&mut Config),
) -> Result<(Vetmem, TempDir)> {
    let folder = tempfile::tempdir()?;
    Ok((context.open_apart(&folder, adjust)?, folder))
}

pub(super) fn with_progress<T>(rows: &[T]) -> impl Iterator<Item = &T> {
    rows.iter()
        .progress_with(ProgressBar::new(rows.len() as u64).with_finish(ProgressFinish::AndClear))
}
