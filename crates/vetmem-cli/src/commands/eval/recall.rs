//! Remembers the documents, and sees how many relevant ones each question finds. If every
//! question's `source` has documents, each source is searched on its own, as is each `group`.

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
    #[serde(default)]
    group: Value,
}

#[derive(Deserialize)]
pub(super) struct Document {
    id: Value,
    text: String,
    source_ref: Option<String>,
    at: Option<String>,
    #[serde(default)]
    group: Value,
}

pub(super) fn measure(
    context: &Context,
    (mut questions, mut documents): Split<Question, Document>,
    tally: &mut Tally,
) -> Result<()> {
    if questions.iter().all(|question| !question.row.group.is_null())
        && documents.iter().all(|document| !document.row.group.is_null())
    {
        let name = |group: &Value| {
            format!("/{}", group.as_str().map_or_else(|| group.to_string(), String::from))
        };
        questions.iter_mut().for_each(|question| question.source += &name(&question.row.group));
        documents.iter_mut().for_each(|document| document.source += &name(&document.row.group));
    }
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
    let note = |document: &&Labelled<Document>| -> Result<NewNote> {
        let mut note = NewNote::new(&document.row.text);
        note.source_ref = document.row.source_ref.clone();
        note.at = document.row.at.as_deref().map(vetmem::parse_time).transpose()?;
        Ok(note)
    };
    let notes: Vec<_> = documents.iter().map(note).collect::<Result<_>>()?;
    let ids = remember_all(memory, &notes)?;
    let document_of = |note: &str| {
        ids.iter().position(|id| id.as_deref() == Some(note)).map(|at| &documents[at].row.id)
    };
    let mut shares = 0.0;
    for labelled in with_progress(questions) {
        let Question { question, relevant, .. } = &labelled.row;
        let hits = memory.recall(Query::new(question).k(10))?.results;
        let found: Vec<_> = hits.iter().filter_map(|hit| document_of(&hit.note.id)).collect();
        let is_first = found.first().is_some_and(|first| relevant.contains(first));
        tally.trial(Good("first"), labelled, is_first, || preview(question));
        shares += relevant.iter().filter(|id| found.contains(id)).count() as f64
            / relevant.len().max(1) as f64;
        for id in relevant {
            tally.trial(Good("recall_at_10"), labelled, found.contains(&id), || {
                format!("{id}: {}", preview(question))
            });
        }
    }
    if let Some(first) = questions.first() {
        tally.add(
            Good("recall_at_10_by_question"),
            &first.source,
            shares.round() as u64,
            questions.len() as u64,
        );
    }
    Ok(())
}
