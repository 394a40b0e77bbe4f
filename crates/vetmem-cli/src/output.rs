//! Results on standard output, for people or for programs, and the exit status that they add up to.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use vetmem::guard::Findings;

use crate::failure::{Failure, Result};

const PREVIEW_CHARS: usize = 100;

/// Results that were held back for this long go out with the next one.
const LONGEST_HOLD: Duration = Duration::from_millis(10);

const MAX_HELD_BYTES: usize = 64 * 1024;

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
    /// Lines that are yet to be written.
    held: RefCell<BufWriter<Stdout>>,
    last_written: Cell<Instant>,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self {
            json,
            worst: Cell::default(),
            held: BufWriter::with_capacity(MAX_HELD_BYTES, io::stdout()).into(),
            last_written: Instant::now().into(),
        }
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
        self.show_soon(value, describe)?;
        self.flush()
    }

    /// The same, but it may wait for the next result or a `flush`: a write to a pipe can take
    /// longer than a scan.
    pub(crate) fn show_soon<T: Serialize>(
        &self,
        value: &T,
        describe: impl FnOnce(&T) -> Vec<String>,
    ) -> Result<()> {
        if self.json {
            self.hold(inert_json(value)?)?;
        } else {
            describe(value).iter().try_for_each(|line| self.hold(inert(line)))?;
        }
        if self.last_written.get().elapsed() < LONGEST_HOLD { Ok(()) } else { self.flush() }
    }

    /// The buffer never splits one write, so no warning can land between a line and its end.
    fn hold(&self, mut line: String) -> Result<()> {
        line.push('\n');
        Ok(self.held.borrow_mut().write_all(line.as_bytes())?)
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.last_written.set(Instant::now());
        Ok(self.held.borrow_mut().flush()?)
    }

    /// Reports a failure of one input, in its place among the results.
    pub(crate) fn fail_row(&self, place: &str, failure: &Failure) -> Result<()> {
        self.worst.set(Outcome::Failed);
        let flushed = self.flush();
        let message =
            if place.is_empty() { failure.to_string() } else { format!("{place}: {failure}") };
        message.lines().enumerate().for_each(|(index, text)| {
            note(format_args!("{} {text}", if index == 0 { "vetmem:" } else { "       " }));
        });
        let error = json!({ "error": { "code": failure.code(), "message": message } });
        flushed.and_then(|()| self.show(&error, |_| Vec::new()))
    }

    pub(crate) fn fail(&self, failure: &Failure) {
        // Standard error has it, whatever became of standard output.
        let _ = self.fail_row("", failure);
    }
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{}", inert_json(value)?)?)
}

/// JSON lets these signs stand, but terminals obey them and some readers end a line at them.
fn inert_json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(io::Error::other)?;
    Ok(escape(&json, is_active, json_escape).unwrap_or(json))
}

fn json_escape(sign: char) -> String {
    sign.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn is_active(sign: char) -> bool {
    sign.is_control() || (!sign.is_ascii() && vetmem::guard::is_hidden(sign))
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
    let needs_escape = |sign: char| sign != '\t' && is_active(sign);
    escape(text, needs_escape, |sign| sign.escape_default().to_string())
        .unwrap_or_else(|| text.into())
}

/// `None` if no character needs it.
fn escape(
    text: &str,
    needs_it: impl Fn(char) -> bool,
    escaped: impl Fn(char) -> String,
) -> Option<String> {
    if !text.contains(&needs_it) {
        return None;
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_it(character) { safe += &escaped(character) } else { safe.push(character) }
    }
    Some(safe)
}

/// The start of `text`, on one line.
pub(crate) fn preview(text: &str) -> String {
    let mut characters = text.chars().map(|sign| if sign.is_whitespace() { ' ' } else { sign });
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
