//! Results on standard output, for people or for programs, and the exit status that they add up to.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use vetmem::guard::Findings;

use crate::failure::{Failure, Result};

const PREVIEW_CHARS: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    #[default]
    Passed = 0,
    Refused = 1,
    Failed = 2,
}

pub(crate) struct Output {
    pub(crate) json: bool,
    worst: Cell<Outcome>,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, worst: Cell::default() }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        self.worst.get()
    }

    pub(crate) fn refused_if(&self, refused: bool) {
        if refused {
            self.worst.set(self.outcome().max(Outcome::Refused));
        }
    }

    pub(crate) fn failed_if(&self, failed: bool) {
        if failed {
            self.worst.set(Outcome::Failed);
        }
    }

    /// Prints `value` as JSON, or else the lines that `describe` gives.
    pub(crate) fn show<T: Serialize>(
        &self,
        value: &T,
        describe: impl FnOnce(&T) -> Vec<String>,
    ) -> Result<()> {
        if self.json { json_line(value) } else { describe(value).iter().try_for_each(line) }
    }

    /// Reports a failure of one input, in its place among the results.
    pub(crate) fn fail_row(&self, place: &str, failure: &Failure) -> Result<()> {
        self.worst.set(Outcome::Failed);
        let message =
            if place.is_empty() { failure.to_string() } else { format!("{place}: {failure}") };
        message.lines().enumerate().for_each(|(index, text)| {
            note(format_args!("{} {text}", if index == 0 { "vetmem:" } else { "       " }));
        });
        let error = json!({ "error": { "code": failure.code(), "message": message } });
        self.show(&error, |_| Vec::new())
    }

    pub(crate) fn fail(&self, failure: &Failure) {
        // Standard error has it, whatever became of standard output.
        let _ = self.fail_row("", failure);
    }
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_string(value).map_err(io::Error::other)?;
    // JSON lets these stand, but terminals obey them and some readers end a line at them.
    let is_active = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
    if json.contains(is_active) {
        json = escape(&json, is_active, |sign| format!("\\u{:04x}", sign as u32));
    }
    Ok(writeln!(io::stdout().lock(), "{json}")?)
}

pub(crate) fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{}", inert(&text.to_string()))?)
}

/// Progress and remarks, on standard error.
pub(crate) fn note(text: impl Display) {
    let mut line = inert(&text.to_string());
    if crate::logs::are_json() {
        let now = vetmem::Timestamp::now();
        line =
            serde_json::json!({ "timestamp": now, "level": "INFO", "message": line }).to_string();
    }
    let _ = writeln!(io::stderr().lock(), "{line}");
}

/// One line that cannot move the cursor, reorder itself or hide characters.
pub(crate) fn inert(text: &str) -> String {
    let is_active = |it: char| it != '\t' && (it.is_control() || vetmem::guard::is_hidden(it));
    escape(text, is_active, |it| it.escape_default().to_string())
}

fn escape(text: &str, needs_it: impl Fn(char) -> bool, escaped: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_it(character) { safe += &escaped(character) } else { safe.push(character) }
    }
    safe
}

/// The start of `text`, on one line.
pub(crate) fn preview(text: &str) -> String {
    let mut characters = text.chars().map(|it| if it.is_whitespace() { ' ' } else { it });
    let start: String = characters.by_ref().take(PREVIEW_CHARS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// Indented, so that no line of a note can pass for one of ours.
pub(crate) fn indented(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("    {line}"))
}

pub(crate) fn finding_lines(findings: &Findings) -> impl Iterator<Item = String> {
    let unlisted = findings.total() - findings.len();
    let more = (unlisted > 0).then(|| format!("  and {unlisted} more"));
    let mut messages: Vec<&str> = Vec::new();
    let lines = findings.iter().flat_map(move |finding| {
        let is_new = !messages.contains(&finding.message.as_str());
        messages.push(&finding.message);
        [format!("  {finding}")]
            .into_iter()
            .chain(is_new.then(|| format!("    {}", finding.message)))
    });
    lines.chain(more)
}

pub(crate) fn more_line(next: Option<i64>) -> Option<String> {
    next.map(|cursor| format!("(there are more: --cursor {cursor})"))
}

pub(crate) fn to_the_second(time: vetmem::Timestamp) -> String {
    format!("{time:.0}")
}

pub(crate) fn describe_put(put: &vetmem::cache::Put) -> Vec<String> {
    let detail = put.id.as_ref().or(put.refusal.as_ref().map(|refusal| &refusal.reason));
    let heading = format!("{} {}", put.status, detail.map_or("", String::as_str));
    [heading].into_iter().chain(finding_lines(&put.findings)).collect()
}
