//! Remembers batches of notes, with progress and a summary.

use indicatif::{ProgressBar, ProgressStyle};
use vetmem::cache::{Put, PutStatus};
use vetmem::guard::RefusalCode;
use vetmem::memory::{Refusal, Remembered, Status};
use vetmem::{Actor, Import, Imported, Vetmem};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::input::Bounded;
use crate::output::describe_put;
use crate::output::{finding_lines, line, note, preview};
use crate::rows::{Request, Rows};

/// A related note that is farther than this is seldom about the same thing. JSON gives them all.
const WORTH_SHOWING: f32 = 0.4;

/// A note on its way in, with the file or line that it came from.
pub(super) type Arrival = (String, Result<(Actor, Bounded<Import>)>);

pub(super) struct Intake<'a> {
    context: &'a Context,
    vetmem: &'a Vetmem,
    /// `None` for a single note, which is shown in full and needs no summary.
    progress: Option<ProgressBar>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    stored: usize,
    redacted: usize,
    flagged: usize,
    blocked: usize,
    quarantined: usize,
    taken_back: usize,
    failed: usize,
    unchanged: usize,
    erased: usize,
}

impl<'a> Intake<'a> {
    pub(super) fn one(context: &'a Context, vetmem: &'a Vetmem) -> Self {
        Self { context, vetmem, progress: None, counts: Counts::default() }
    }

    pub(super) fn many(context: &'a Context, vetmem: &'a Vetmem, total: Option<usize>) -> Self {
        let style = ProgressStyle::with_template("{spinner} {human_pos} notes read, {per_sec:0}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let progress = total.map_or(spinner, |total| ProgressBar::new(total as u64));
        Self { progress: Some(progress), ..Self::one(context, vetmem) }
    }

    /// Adds every row, as `arrive` reads it, and finishes.
    pub(super) fn add_rows(
        mut self,
        mut rows: Rows,
        arrive: impl Fn(Request) -> Result<(Actor, Bounded<Import>)>,
    ) -> Result<()> {
        loop {
            let batch = rows.next_batch()?;
            if batch.is_empty() {
                return self.finish();
            }
            self.add(
                batch.into_iter().map(|row| (row.place, row.request.and_then(&arrive))).collect(),
            )?;
        }
    }

    pub(super) fn add(&mut self, batch: Vec<Arrival>) -> Result<()> {
        let mut batch = batch.into_iter().peekable();
        while let Some((place, arrival)) = batch.next() {
            match arrival {
                Err(failure) => self.report(&place, Err(failure))?,
                Ok((actor, Bounded::TooLong)) => {
                    let refused = self.vetmem.memory(&actor).refuse_unread();
                    let refused = refused.map(|refused| Imported::Note(refused.into()));
                    self.report(&place, refused.map_err(Into::into))?;
                }
                Ok((actor, Bounded::Within(first))) => {
                    let mut places = vec![place];
                    let mut notes = vec![first];
                    let is_alike = |(_, next): &Arrival| matches!(next, Ok((by, Bounded::Within(_))) if *by == actor);
                    while let Some((place, Ok((_, Bounded::Within(note))))) =
                        batch.next_if(is_alike)
                    {
                        places.push(place);
                        notes.push(note);
                    }
                    for (place, outcome) in places.iter().zip(self.vetmem.import(&actor, notes)) {
                        self.report(place, outcome.map_err(Into::into))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn report(&mut self, place: &str, outcome: Result<Imported, Failure>) -> Result<()> {
        let out = &self.context.out;
        let is_bulk = self.progress.is_some();
        let (is_stored, lines) = match &outcome {
            Ok(Imported::Note(note)) => (self.counts.add_note(note), describe(place, note)),
            Ok(Imported::Entry(put)) => (self.counts.add_entry(put), describe_put(put)),
            _ => {
                self.counts.failed += 1;
                (false, Vec::new())
            }
        };
        let print = || match outcome {
            Ok(imported) => {
                out.refused_if(!is_stored);
                out.show(&imported, |_| if is_bulk && is_stored { Vec::new() } else { lines })
            }
            Err(failure) => out.fail_row(place, &failure),
        };
        match &self.progress {
            Some(progress) => progress.suspend(print).inspect(|()| progress.inc(1)),
            None => print(),
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        let Some(progress) = self.progress else { return Ok(()) };
        progress.finish_and_clear();
        let Counts {
            stored,
            redacted,
            flagged,
            blocked,
            quarantined,
            taken_back,
            failed,
            unchanged,
            erased,
        } = self.counts;
        let mut summary = format!(
            "{stored} stored ({redacted} redacted, {flagged} flagged by the anomaly gate), \
             {blocked} blocked, {quarantined} quarantined, {failed} failed"
        );
        if unchanged > 0 {
            summary += &format!("; {unchanged} were left out, as the store has them already");
        }
        if erased > 0 {
            summary += &format!("; {erased} were left out, as they were erased (see --restore)");
        }
        if taken_back > 0 {
            summary +=
                &format!("; {taken_back} stored notes then went to quarantine as part of a flood");
        }
        if self.context.out.json {
            note(summary)
        } else {
            line(summary)?
        }
        Ok(())
    }
}

/// Each method says whether the row was stored.
impl Counts {
    fn add_note(&mut self, note: &Remembered) -> bool {
        if !note.turns.is_empty() {
            return note.turns.iter().filter(|turn| !self.add_note(turn)).count() == 0;
        }
        self.taken_back += note.also_quarantined.len();
        match note.status {
            _ if note.unchanged => self.unchanged += 1,
            _ if note.refusal == Some(Refusal::Erased) => self.erased += 1,
            Status::Stored => {
                self.stored += 1;
                self.redacted += usize::from(note.redacted);
                self.flagged += usize::from(note.anomaly.as_ref().is_some_and(|gate| gate.flagged));
            }
            Status::Quarantined => self.quarantined += 1,
            _ => self.blocked += 1,
        }
        note.status == Status::Stored
    }

    fn add_entry(&mut self, put: &Put) -> bool {
        match put.refusal.as_ref().map(|refusal| refusal.code) {
            None => self.stored += 1,
            Some(RefusalCode::Erased) => self.erased += 1,
            Some(_) => self.blocked += 1,
        }
        put.status == PutStatus::Stored
    }
}

fn describe(place: &str, remembered: &Remembered) -> Vec<String> {
    if !remembered.turns.is_empty() {
        let refused =
            remembered.turns.iter().zip(1..).filter(|(turn, _)| turn.status != Status::Stored);
        return refused
            .flat_map(|(turn, number)| describe(format!("{place} turn {number}").trim(), turn))
            .collect();
    }
    let status = remembered.status.to_string();
    let redacted = if remembered.redacted { "(redacted)" } else { "" };
    let parts = [&status, remembered.id.as_deref().unwrap_or_default(), redacted, place];
    let mut lines =
        vec![parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")];
    lines.extend(finding_lines(&remembered.findings));
    // An injection's or a PII refusal's reason only repeats its finding.
    let adds_to_findings =
        |why: &&Refusal| !matches!(why.code(), RefusalCode::Injection | RefusalCode::Pii);
    lines.extend(remembered.refusal.iter().filter(adds_to_findings).map(|why| format!("  {why}")));
    lines.extend(remembered.also_quarantined.iter().map(|id| format!("  also quarantined {id}")));
    for hit in remembered.related.iter().filter(|hit| hit.similarity >= WORTH_SHOWING) {
        let id = &hit.note.id;
        let text = preview(&hit.note.text);
        lines.push(format!("  related {id} ({:.2})  {text}", hit.similarity));
    }
    lines
}
