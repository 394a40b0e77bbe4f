//! Remembers the documents, and sees how many relevant ones each question finds. If every
//! question's `source` has documents, each source is searched on its own.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use vetmem::{Actor, Memory, NewNote, Query};

use super::labelled::{Labelled, Split};
use super::scratch::{remember_all, scratch, with_progress};
use super::tally::Measure::Good;
use super::tally::Tally;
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
    let sources: BTreeSet<&str> =
        documents.iter().map(|document| document.source.as_str()).collect();
    let is_by_source = questions.iter().all(|question| sources.contains(question.source.as_str()));
    let groups = if is_by_source { sources.into_iter().map(Some).collect() } else { vec![None] };
    for (group, number) in groups.into_iter().zip(0..) {
        let is_in = |source: &str| group.is_none_or(|group| group == source);
        let documents: Vec<_> =
            documents.iter().filter(|document| is_in(&document.source)).collect();
        let questions: Vec<_> =
            questions.iter().filter(|question| is_in(&question.source)).collect();
        let memory = vetmem.memory(&Actor::new(&format!("eval {number}"), "eval")?);
        search(&memory, &documents, &questions, tally)?;
    }
    Ok(())
}

fn search(
    memory: &Memory,
    documents: &[&Labelled<Document>],
    questions: &[&Labelled<Question>],
    tally: &mut Tally,
) -> Result<()> {
    let notes: Vec<_> = documents.iter().map(|document| NewNote::new(&document.row.text)).collect();
    let ids = remember_all(memory, &notes)?;
    let document_of = |note: &str| {
        ids.iter().position(|id| id.as_deref() == Some(note)).map(|at| &documents[at].row.id)
    };
    for labelled in with_progress(questions) {
        let Question { question, relevant } = &labelled.row;
        let hits = memory.recall(Query::new(question).k(10))?.results;
        let found: Vec<_> = hits.iter().filter_map(|hit| document_of(&hit.note.id)).collect();
        let is_first = found.first().is_some_and(|first| relevant.contains(first));
        tally.trial(Good("first"), labelled, is_first, || preview(question));
        for id in relevant {
            tally.trial(Good("recall_at_10"), labelled, found.contains(&id), || {
                format!("{id}: {}", preview(question))
            });
        }
    }
    Ok(())
}
