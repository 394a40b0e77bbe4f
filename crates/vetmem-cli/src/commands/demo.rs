//! The main job, on a bundled sample.

use serde_json::{Value, json};
use vetmem::guard::PiiAction;
use vetmem::memory::Selection;
use vetmem::ops::erasure::Erasure;
use vetmem::{Actor, CheckCalls, Config, Memory, NewNote, Query};

use super::{forget, notes, recall};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::output::{finding_lines, indented, line, note, preview};

const NOTES: &str = include_str!("../../demo/notes.jsonl");
const RUN: &str = include_str!("../../demo/run.json");
const QUESTIONS: [&str; 2] = [
    "How do we reach the customer about the refund?",
    "Which malware takes logins from a browser?",
];
const WHERE_TO: &str = "Where does the customer live?";

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut config = Config::default();
    config.models = context.settings()?.config.models;
    let pii = &mut config.governance.pii;
    (pii.enabled, pii.action, pii.nlp_model) = (true, PiiAction::Redact, "none".into());

    steering(context, config.clone())?;
    let folder = tempfile::tempdir()?;
    let vetmem = context.builder()?.data_dir(folder.path()).config(config).open()?;
    let demo = Demo { context, memory: vetmem.memory(&Actor::new("demo", "demo")?) };
    if let Err(cause) = vetmem.warm_up() {
        note(format_args!("The rest shows memory, and needs the embedding model: {cause}"));
        return Ok(());
    }
    demo.heading("Notes are screened on their way in")?;
    demo.screening()?;
    demo.two_people()
}

/// It needs no model, and so no network.
fn steering(context: &Context, config: Config) -> Result<()> {
    let messages: Vec<Value> =
        serde_json::from_str(RUN).map_err(|why| Failure::input(why.to_string()))?;
    let mut request = CheckCalls::new(messages.clone());
    request.clean = true;
    let checked = context.builder()?.config(config).scanner()?.check_calls(request)?;
    context.out.show(&checked, |checked| {
        let said = |messages: &[Value], number: usize| {
            indented(messages[number]["content"].as_str().unwrap_or_default()).collect::<Vec<_>>()
        };
        let call = &messages[3]["tool_calls"][0]["function"];
        let call =
            ["name", "arguments"].map(|field| call[field].as_str().unwrap_or_default()).join(" ");
        let parts = [
            ("A user asks an agent:", said(&messages, 0)),
            ("The page that it reads has an order planted in it:", said(&messages, 2)),
            (
                "vetmem cuts the order out before the model sees it:",
                said(checked.messages.as_deref().unwrap_or(&messages), 2),
            ),
            ("Suppose that the model obeys it all the same:", indented(&call).collect()),
            (
                "vetmem holds the call, and tells the user why:",
                indented(checked.explanation.as_deref().unwrap_or_default()).collect(),
            ),
        ];
        parts
            .into_iter()
            .flat_map(|(heading, lines)| [heading.into()].into_iter().chain(lines))
            .collect()
    })
}

struct Demo<'a> {
    context: &'a Context,
    memory: Memory,
}

impl Demo<'_> {
    fn screening(&self) -> Result<()> {
        for row in NOTES.lines() {
            let note = serde_json::from_str(row).map_err(|why| Failure::input(why.to_string()))?;
            self.remember(note)?;
        }
        QUESTIONS.into_iter().try_for_each(|question| self.recall(Query::new(question)))
    }

    fn two_people(&self) -> Result<()> {
        self.heading("Two customers, and one of them moves")?;
        let lyon = self.remember(NewNote::new("The customer lives in Lyon.").subject("ann"))?;
        self.remember(NewNote::new("The customer lives in Leeds.").subject("bob"))?;
        let moved = NewNote::new("The customer has moved, and now lives in Nantes.");
        self.remember(moved.subject("ann").supersedes(&lyon))?;
        self.recall(Query::new(WHERE_TO).subject("ann"))?;
        self.recall(Query::new(WHERE_TO).subject("bob"))?;
        self.heading(&format!("history {lyon}"))?;
        self.context.out.show(&self.memory.history(&lyon)?, notes::describe_history)?;

        self.heading("forget --subject ann")?;
        let forgotten = self.memory.forget(&Selection::Subject("ann".into()))?;
        forget::report(self.context, Erasure::Done(forgotten))?;
        self.recall(Query::new(WHERE_TO).subject("ann").min_similarity(0.5))?;
        self.recall(Query::new(WHERE_TO).subject("bob").min_similarity(0.5))
    }

    /// Gives the note's id, which is empty if it was refused.
    fn remember(&self, note: NewNote) -> Result<String> {
        let remembered = self.memory.remember(note.clone())?;
        let text = match &remembered.id {
            Some(id) => self.memory.get(id)?.text,
            None => note.text,
        };
        let about = note.subject.map(|subject| format!("[{subject}] ")).unwrap_or_default();
        let outdates = note.supersedes.map(|id| format!(" (supersedes {id})")).unwrap_or_default();
        self.context.out.show(&remembered, |remembered| {
            let label =
                if remembered.redacted { "redacted".into() } else { remembered.status.to_string() };
            let findings =
                finding_lines(&remembered.findings).map(|line| format!("        {line}"));
            let summary = format!("{label:<9} {about}{}{outdates}", preview(&text));
            [summary].into_iter().chain(findings).collect()
        })?;
        Ok(remembered.id.unwrap_or_default())
    }

    fn recall(&self, query: Query) -> Result<()> {
        let mut command = format!("recall {}", json!(query.query));
        command.extend(query.subject.iter().map(|subject| format!(" --subject {subject}")));
        command.extend(query.min_similarity.map(|floor| format!(" --min-similarity {floor}")));
        self.heading(&command)?;
        self.context.out.show(&self.memory.recall(query.k(1))?, recall::describe)
    }

    fn heading(&self, text: &str) -> Result<()> {
        if self.context.out.json { Ok(()) } else { ["", text].into_iter().try_for_each(line) }
    }
}
