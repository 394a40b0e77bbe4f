//! Brings the notes of one file up to date.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use serde_json::{Value, json};
use vetmem_files::{Document, Passage, Place};
use vetmem_guard::{Findings, Trust};

use super::Run;
use super::report::{FileStatus, IngestedFile, Remark, RemarkKind};
use super::walk::Found;
use crate::memory::file_mark::{self, PassageContent};
use crate::memory::write::new_note::DEFAULT_DOMAIN;
use crate::memory::write::screen::Screened;
use crate::memory::{Body, NewNote, Refusal, Remembered, Status};
use crate::store::{Event, FileMark, Revision, Select, Stored};
use crate::{Error, Result};

/// Enough to keep every core embedding, and few enough to stop soon when asked.
const BATCH: usize = 32;

const MAX_REMARKS: usize = 100;

/// What became of a passage, or would.
enum Fate {
    Stored {
        is_redacted: bool,
    },
    Erased,
    Left {
        kind: RemarkKind,
        reason: String,
        findings: Findings,
    },
    /// It is in quarantine, and has taken so many earlier notes with it.
    Flood {
        members: usize,
        reason: String,
    },
}

impl Fate {
    fn left(kind: RemarkKind, reason: impl ToString, findings: Findings) -> Self {
        Self::Left { kind, reason: reason.to_string(), findings }
    }
}

/// What all the notes of one file have in common.
struct Terms {
    mark: FileMark,
    domain: Option<String>,
}

impl Terms {
    fn trust(&self, place: &Place) -> Trust {
        let is_of_a_tool = matches!(place.role.as_deref(), Some("tool" | "function"));
        self.mark.stated_trust.unwrap_or(if is_of_a_tool {
            Trust::Untrusted
        } else {
            Trust::Unknown
        })
    }
}

/// What the store has of a file.
struct Earlier {
    /// Each with its `at`, by the digest of its passage.
    notes: HashMap<u64, Vec<(Revision, Timestamp)>>,
    terms: Terms,
}

impl Run<'_> {
    pub(super) fn file(&mut self, found: &Found) -> Result<IngestedFile> {
        let mut outcome = IngestedFile::new(found.path.display().to_string(), FileStatus::Read);
        self.tell(&outcome.path, 0, 0, None);
        let Document { mut passages, hidden, unread } = match vetmem_files::read(&found.path) {
            Ok(document) => document,
            Err(vetmem_files::Error::Unsupported(why)) if !found.is_named => {
                return Ok(IngestedFile::unread(&found.path, FileStatus::Skipped, &why));
            }
            Err(why) => {
                return Ok(IngestedFile::unread(&found.path, FileStatus::Failed, &why.to_string()));
            }
        };
        let is_blank = passages.is_empty() && unread.is_empty();
        // The old text of what cannot be read now must stay.
        let mut is_whole = !unread.iter().any(|part| part.is_damaged);
        for part in unread {
            let kind = if part.is_damaged { RemarkKind::Failed } else { RemarkKind::Skipped };
            self.count(&mut outcome, &part.place, Fate::left(kind, part.why, Findings::default()))?;
        }
        self.screen_hidden(&mut outcome, &hidden)?;

        let Earlier { notes: mut stale, terms } = self.earlier(found)?;
        self.drop_refused_headings(&mut outcome, &terms, &mut passages)?;
        let mut seen = HashSet::default();
        passages.retain(|passage| {
            let digest = self.digest(&terms, passage);
            let is_kept = stale
                .get_mut(&digest)
                .filter(|_| !seen.contains(&digest))
                .and_then(|notes| {
                    notes.pop_if(|(_, stored)| {
                        self.at(&passage.place)
                            .is_none_or(|at| at.as_microsecond() == stored.as_microsecond())
                    })
                })
                .is_some();
            outcome.passages.unchanged += usize::from(is_kept);
            seen.insert(digest) && !is_kept
        });

        for (batch, done) in passages.chunks(BATCH).zip((0..).step_by(BATCH)) {
            self.tell(&outcome.path, done, passages.len(), None);
            if self.result.interrupted {
                return Ok(outcome);
            }
            let notes =
                batch.iter().map(|passage| self.note(&outcome.path, &terms, passage)).collect();
            for (passage, fate) in batch.iter().zip(self.store(notes)?) {
                is_whole &= !matches!(fate, Fate::Left { kind: RemarkKind::Failed, .. });
                self.count(&mut outcome, &passage.place, fate)?;
            }
        }
        if is_whole {
            outcome.passages.removed = self.remove(
                &stale.into_values().flatten().map(|(revision, _)| revision).collect::<Vec<_>>(),
                "ingest",
            )?;
        }
        if is_blank && outcome.passages.removed == 0 {
            (outcome.status, outcome.reason) = (FileStatus::Skipped, Some("it has no text".into()));
        }
        Ok(outcome)
    }

    /// A run that states no trust or domain keeps to those that the file had.
    fn earlier(&self, found: &Found) -> Result<Earlier> {
        let hasher = self.memory.hasher();
        let mark = file_mark::of_path(hasher, &found.absolute, self.request.trust);
        let mut terms = Terms { mark, domain: self.request.domain.clone() };
        let mut notes = HashMap::<u64, Vec<_>>::default();
        for label in file_mark::labels(hasher, &found.absolute) {
            let of_file = Select { other_lookup: Some(&hasher.file(label)), ..Select::default() };
            self.each_passage(of_file, |record, mark| {
                notes.entry(mark.passage).or_default().push((record.revision(), record.at()));
                // With two labels, the file's passages would pass for a flood of each other.
                terms.mark.path = label;
                terms.mark.stated_trust = terms.mark.stated_trust.or(mark.stated_trust);
                if terms.domain.is_none() {
                    terms.domain = Some(record.body::<Body>()?.domain);
                }
                Ok(())
            })?;
        }
        Ok(Earlier { notes, terms })
    }

    fn at(&self, place: &Place) -> Option<Timestamp> {
        place.at.or(self.request.at)
    }

    fn digest(&self, terms: &Terms, Passage { text, place }: &Passage) -> u64 {
        let domain = terms.domain.as_deref().unwrap_or(DEFAULT_DOMAIN);
        let content =
            PassageContent { text, metadata: &metadata(place), trust: terms.trust(place), domain };
        content.digest(self.memory.hasher())
    }

    fn note(&self, path: &str, terms: &Terms, passage: &Passage) -> NewNote {
        let Passage { text, place } = passage;
        let text =
            heading(place).map_or_else(|| text.clone(), |heading| format!("{heading}\n\n{text}"));
        let mut note = NewNote::new(text).source("file", path).trust(terms.trust(place));
        note.metadata = Some(metadata(place)).filter(|metadata| *metadata != json!({}));
        note.subject = self.request.subject.clone();
        note.domain = terms.domain.clone();
        note.at = self.at(place);
        note.restore = self.request.restore;
        note.file = Some(FileMark { passage: self.digest(terms, passage), ..terms.mark.clone() });
        note
    }

    fn store(&self, notes: Vec<NewNote>) -> Result<Vec<Fate>> {
        if self.request.dry_run {
            let memory = self.memory;
            return notes.into_par_iter().map(|note| Ok(foreseen(memory.screen(note)?))).collect();
        }
        let fate = |outcome: Result<Remembered>| match outcome {
            Ok(note) if note.status == Status::Stored => {
                Ok(Fate::Stored { is_redacted: note.redacted })
            }
            Ok(note) if note.refusal == Some(Refusal::Erased) => Ok(Fate::Erased),
            Ok(note) if !note.also_quarantined.is_empty() && note.status == Status::Quarantined => {
                let reason = note.refusal.as_ref().map(Refusal::to_string).unwrap_or_default();
                Ok(Fate::Flood { members: note.also_quarantined.len(), reason })
            }
            Ok(note) => {
                let is_held = note.status == Status::Quarantined;
                let kind = if is_held { RemarkKind::Quarantined } else { RemarkKind::Refused };
                Ok(Fate::left(
                    kind,
                    note.refusal.as_ref().map(Refusal::to_string).unwrap_or_default(),
                    note.findings,
                ))
            }
            Err(why @ (Error::Model(_) | Error::Control(_))) => {
                Ok(Fate::left(RemarkKind::Failed, why, Findings::default()))
            }
            Err(fatal) => Err(fatal),
        };
        self.memory.remember_many(notes).into_iter().map(fate).collect()
    }

    fn screen_hidden(&self, outcome: &mut IngestedFile, hidden: &[Passage]) -> Result<()> {
        let guard = self.memory.guard().trusting(Trust::Untrusted);
        let mut first = None;
        for Passage { text, place } in hidden {
            outcome.passages.hidden += 1;
            let (findings, _) = guard.screen_label("/hidden", text)?.into_parts();
            if findings.attack().is_some() {
                first.get_or_insert_with(|| findings.clone());
                let why =
                    "text that a reader would not see reads as an injection, and was left out";
                self.count(outcome, place, Fate::left(RemarkKind::Hidden, why, findings))?;
            }
        }
        first.iter().try_for_each(|findings| self.audit("hidden_text_flagged", findings))
    }

    /// A heading goes with each passage under it, and must not take them all down.
    fn drop_refused_headings(
        &self,
        outcome: &mut IngestedFile,
        terms: &Terms,
        passages: &mut [Passage],
    ) -> Result<()> {
        let guard = self.memory.guard().trusting(terms.mark.stated_trust.unwrap_or_default());
        let mut passes = HashMap::<String, bool>::default();
        for Passage { place, .. } in passages {
            for heading in std::mem::take(&mut place.headings) {
                if !passes.contains_key(&heading) {
                    let (findings, screened) =
                        guard.screen_label("/heading", &heading)?.into_parts();
                    passes.insert(heading.clone(), screened.is_ok());
                    if let Err(violation) = screened {
                        self.audit("blocked", &findings)?;
                        let why = format!("a heading was left out: {violation}");
                        self.count(outcome, place, Fate::left(RemarkKind::Refused, why, findings))?;
                    }
                }
                place.headings.extend(passes[&heading].then_some(heading));
            }
        }
        Ok(())
    }

    fn audit(&self, action: &'static str, findings: &Findings) -> Result<()> {
        if self.request.dry_run {
            return Ok(());
        }
        let event = Event::new(&self.memory.actor, action).with_findings(findings);
        self.memory.engine.store.write(self.memory.tenant(), |txn| txn.log(None, event))
    }

    fn count(&self, outcome: &mut IngestedFile, place: &Place, fate: Fate) -> Result<()> {
        let counts = &mut outcome.passages;
        match fate {
            Fate::Stored { is_redacted } => {
                counts.stored += 1;
                counts.redacted += usize::from(is_redacted);
            }
            Fate::Erased => counts.erased += 1,
            Fate::Flood { members, reason } => {
                counts.quarantined += members;
                let reason = format!("{reason}; {members} notes that were stored went with it");
                self.count(
                    outcome,
                    place,
                    Fate::left(RemarkKind::Quarantined, reason, Findings::default()),
                )?;
            }
            Fate::Left { kind, reason, findings } => {
                counts.refused += usize::from(kind == RemarkKind::Refused);
                counts.quarantined += usize::from(kind == RemarkKind::Quarantined);
                counts.failed += usize::from(kind == RemarkKind::Failed);
                if outcome.remarks.len() < MAX_REMARKS {
                    let place = self.memory.guard().mask(&in_words(place))?;
                    outcome.remarks.push(Remark { kind, place, reason, findings });
                }
            }
        }
        Ok(())
    }
}

fn foreseen(screened: Screened) -> Fate {
    match screened {
        Screened::Refused(findings, why) => Fate::left(RemarkKind::Refused, why, findings),
        Screened::Known(_) => Fate::Erased,
        Screened::Admitted(note) => match note.held_for {
            Some(why) => Fate::left(RemarkKind::Quarantined, why, note.findings),
            None => Fate::Stored { is_redacted: note.redacted },
        },
    }
}

fn heading(place: &Place) -> Option<String> {
    Some(place.headings.join(" > ")).filter(|heading| !heading.is_empty())
}

fn metadata(place: &Place) -> Value {
    let mut metadata = json!({
        "attachment": place.attachment, "page": place.page, "slide": place.slide, "heading": heading(place),
        "sheet": place.sheet, "row": place.row, "message": place.message, "role": place.role,
    });
    metadata
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    metadata
}

fn in_words(place: &Place) -> String {
    let parts = [
        place.attachment.as_ref().map(|name| format!("attachment {name}")),
        place.page.map(|page| format!("page {page}")),
        place.slide.map(|slide| format!("slide {slide}")),
        place.sheet.as_ref().map(|name| format!("sheet {name}")),
        place.row.map(|row| format!("row {row}")),
        place.message.map(|message| format!("message {message}")),
        place.headings.last().map(|heading| format!("under {heading}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
