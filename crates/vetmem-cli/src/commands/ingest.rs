//! Remembers batches of notes, with progress and a summary.

use indicatif::{ProgressBar, ProgressStyle};
use vetmem::memory::{Remembered, Status};
use vetmem::{Actor, NewNote, Vetmem};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::input::Bounded;
use crate::output::{finding_lines, line, note};
use crate::rows::{Request, Rows};

/// A note on its way in, with the file or line that it came from.
pub(super) type Arrival = (String, Result<(Actor, Bounded<NewNote>)>);

pub(super) struct Ingest<'a> {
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
}

impl<'a> Ingest<'a> {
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
        arrive: impl Fn(Request) -> Result<(Actor, Bounded<NewNote>)>,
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
                    self.report(
                        &place,
                        self.vetmem.memory(&actor).refuse_unread().map_err(Into::into),
                    )?;
                }
                Ok((actor, Bounded::Within(first))) => {
                    let (mut places, mut notes) = (vec![place], vec![first]);
                    let is_alike = |(_, next): &Arrival| matches!(next, Ok((by, Bounded::Within(_))) if *by == actor);
                    while let Some((place, Ok((_, Bounded::Within(note))))) =
                        batch.next_if(is_alike)
                    {
                        places.push(place);
                        notes.push(note);
                    }
                    for (place, outcome) in
                        places.iter().zip(self.vetmem.memory(&actor).remember_many(notes))
                    {
                        self.report(place, outcome.map_err(Into::into))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn report(&mut self, place: &str, outcome: Result<Remembered, Failure>) -> Result<()> {
        self.counts.add(outcome.as_ref().ok());
        let (out, is_bulk) = (&self.context.out, self.progress.is_some());
        let print = || match outcome {
            Ok(remembered) => {
                out.refused_if(remembered.status != Status::Stored);
                let is_routine = is_bulk && remembered.status == Status::Stored;
                out.show(
                    &remembered,
                    |it| if is_routine { Vec::new() } else { describe(place, it) },
                )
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
        let Counts { stored, redacted, flagged, blocked, quarantined, taken_back, failed } =
            self.counts;
        let mut summary = format!(
            "{stored} stored ({redacted} redacted, {flagged} flagged by the anomaly gate), \
             {blocked} blocked, {quarantined} quarantined, {failed} failed"
        );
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

impl Counts {
    fn add(&mut self, outcome: Option<&Remembered>) {
        self.taken_back += outcome.map_or(0, |note| note.also_quarantined.len());
        match outcome {
            None => self.failed += 1,
            Some(note) if note.status == Status::Stored => {
                self.stored += 1;
                self.redacted += usize::from(note.redacted);
                self.flagged += usize::from(note.anomaly.as_ref().is_some_and(|it| it.flagged));
            }
            Some(note) if note.status == Status::Quarantined => self.quarantined += 1,
            Some(_) => self.blocked += 1,
        }
    }
}

fn describe(place: &str, remembered: &Remembered) -> Vec<String> {
    let status = remembered.status.to_string();
    let redacted = if remembered.redacted { "(redacted)" } else { "" };
    let parts = [&status, remembered.id.as_deref().unwrap_or_default(), redacted, place];
    let mut lines =
        vec![parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")];
    lines.extend(finding_lines(&remembered.findings));
    // An injection's or a PII refusal's reason only repeats its finding.
    let reason = remembered.refusal.as_ref().map(|refusal| refusal.to_string());
    lines.extend(reason.filter(|it| !it.starts_with("refused by")).map(|it| format!("  {it}")));
    lines.extend(remembered.also_quarantined.iter().map(|id| format!("  also quarantined {id}")));
    lines
}
