//! The main job, on a bundled sample.

use serde_json::json;
use vetmem::guard::PiiAction;
use vetmem::{Actor, Config, NewNote, Query};

use super::recall;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::output::{finding_lines, preview};

const NOTES: &str = include_str!("../../demo/notes.jsonl");
const QUESTIONS: [&str; 2] = [
    "How do we reach the customer about the refund?",
    "Which malware takes logins from a browser?",
];

pub(super) fn run(context: &Context) -> Result<()> {
    let mut config = Config::default();
    config.models = context.settings()?.config.models;
    let pii = &mut config.governance.pii;
    (pii.enabled, pii.action, pii.nlp_model) = (true, PiiAction::Redact, "none".into());

    let folder = tempfile::tempdir()?;
    let vetmem = context.builder()?.data_dir(folder.path()).config(config).open()?;
    let memory = vetmem.memory(&Actor::new("demo", "demo")?);

    for row in NOTES.lines() {
        let note: NewNote =
            serde_json::from_str(row).map_err(|it| Failure::input(it.to_string()))?;
        let remembered = memory.remember(note.clone())?;
        let text = match &remembered.id {
            Some(id) => memory.get(id)?.text,
            None => note.text,
        };
        context.out.show(&remembered, |remembered| {
            let label =
                if remembered.redacted { "redacted".into() } else { remembered.status.to_string() };
            let findings =
                finding_lines(&remembered.findings).map(|line| format!("        {line}"));
            [format!("{label:<9} {}", preview(&text))].into_iter().chain(findings).collect()
        })?;
    }
    for question in QUESTIONS {
        let recalled = memory.recall(Query::new(question).k(1))?;
        let heading = [String::new(), format!("recall {}", json!(question))];
        context.out.show(&recalled, |it| [&heading[..], &recall::describe(it)].concat())?;
    }
    Ok(())
}
