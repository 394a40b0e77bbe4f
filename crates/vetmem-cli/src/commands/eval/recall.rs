//! Remembers the documents, and sees how many relevant ones each question finds.

use serde::Deserialize;
use serde_json::Value;
use vetmem::{Actor, NewNote, Query};

use super::tally::Measure::Good;
use super::{Split, Tally, remember_all, scratch, with_progress};
use crate::context::Context;
use crate::failure::Result;
use crate::output::preview;

#[derive(Deserialize)]
pub(super) struct Question {
    question: String,
    relevant: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Document {
    id: Value,
    text: String,
}

pub(super) fn measure(
    context: &Context,
    (questions, documents): Split<Question, Document>,
    tally: &mut Tally,
) -> Result<()> {
    let (vetmem, _folder) = scratch(context, |_| ())?;
    let memory = vetmem.memory(&Actor::new("eval", "eval")?);
    let notes: Vec<_> = documents.iter().map(|it| NewNote::new(&it.row.text)).collect();
    let ids = remember_all(&memory, &notes)?;
    let document_of = |note: &str| {
        ids.iter().position(|id| id.as_deref() == Some(note)).map(|at| &documents[at].row.id)
    };

    for labelled in with_progress(&questions) {
        let Question { question, relevant } = &labelled.row;
        let hits = memory.recall(Query::new(question).k(10))?.results;
        let found: Vec<_> = hits.iter().filter_map(|hit| document_of(&hit.note.id)).collect();
        for id in relevant {
            tally.trial(Good("recall_at_10"), labelled, found.contains(&id), || {
                format!("{id}: {}", preview(question))
            });
        }
    }
    Ok(())
}
