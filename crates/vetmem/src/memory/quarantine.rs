//! Notes that wait for a person to release or reject them.

use serde::Serialize;
use vetmem_guard::Findings;

use super::browse::as_kept;
use super::note::Body;
use super::{Forgotten, Hit, Memory, Note, NotePage, Withheld, passage};
use crate::index::take_best;
use crate::store::{Event, Filter, Kind, Record, Txn, place};
use crate::{Error, Page, Result, Role};

const NEAREST: usize = 5;

/// What a person needs to judge a quarantined note.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Review {
    /// The note as it is kept, with the gate's decision.
    pub note: Note,
    /// What today's controls find in its text.
    #[serde(flatten)]
    pub findings: Findings,
    /// The stored and quarantined notes that are most like it. Each score is a cosine.
    pub nearest: Vec<Hit>,
}

impl Memory {
    /// A quarantined note with its findings and its neighbours.
    pub fn review(&self, id: &str) -> Result<Review> {
        self.actor.require(Role::Admin, "review the quarantine")?;
        let mut session = self.engine.store.read()?;
        let record = self.row(&mut session, id, &[Kind::Quarantined])?;
        let record = record.map_err(|broken| Withheld::bad_seal(&broken.id))?;
        let note = Note::from_record(&record)?;

        let mut candidates = self.neighbours(&mut session, Kind::Note, &record)?;
        candidates.extend(self.neighbours(&mut session, Kind::Quarantined, &record)?);
        candidates.retain(|it| it.revision != record.revision && !record.sketch.is_empty());
        let mut nearest = Vec::new();
        for candidate in take_best(&mut candidates, NEAREST, |it| it.cosine) {
            if let Some(Ok(near)) = session.at_revision(self.tenant(), candidate.revision)? {
                let note = Note::from_record(&near)?;
                nearest.push(Hit::new(
                    note,
                    &near,
                    ("", record.vectors.first()),
                    candidate.cosine.min(1.0),
                ));
            }
        }
        let (findings, _) =
            self.engine.scanner.notes.screen_label("/text", &note.text)?.into_parts();
        Ok(Review { note, findings, nearest })
    }

    /// The notes that wait for review, each with the gate's decision.
    pub fn quarantine(&self, page: Page) -> Result<NotePage> {
        self.actor.require(Role::Admin, "review the quarantine")?;
        self.read_page(Filter::kind(Kind::Quarantined), page, as_kept)
    }

    /// Moves a note from the quarantine into memory, if today's rules allow its content. It
    /// replaces any note with its key, and never becomes a reference for the gate.
    pub fn release(&self, id: &str) -> Result<Note> {
        self.actor.require(Role::Admin, "release a note")?;
        let held = self.row(&mut self.engine.store.read()?, id, &[Kind::Quarantined])?;
        let mut record = held.map_err(|broken| Withheld::bad_seal(&broken.id))?;
        if record.body::<Body>()?.text.is_none() {
            let why = "its text was not kept, as quarantine_raw_content was false";
            return Err(Error::Invalid(format!("note {id} cannot be released: {why}")));
        }
        let guard = &self.engine.scanner.notes;
        let (findings, body) = Note::from_record(&record)?.to_new().screen(guard)?;
        let body = body.map_err(|_| Withheld::policy(id, findings))?;

        let embedded = self.engine.embedding.embed(passage::to_embed(body.text()))?;
        record.set_body(&body)?;
        (record.kind, record.vectors) = (Kind::Note, embedded.vectors);
        record.policy = guard.fingerprint().into();
        self.add_sketch(&mut record, body.text());

        self.engine.store.write(self.tenant(), |txn| {
            txn.claim_model(&embedded.model)?;
            // Another reviewer may have dealt with it meanwhile.
            let held_revision = place(&self.row(txn, id, &[Kind::Quarantined])?).1;
            if let Some((_, revision)) = self.predecessor(txn, &record)?
                && let Some(earlier) = txn.at_revision(self.tenant(), revision)?
            {
                txn.remove(&earlier, Event::new(&self.actor, "replaced").with("by", id))?;
            }
            txn.put(&mut record, Some(held_revision), Event::new(&self.actor, "released"))?;
            self.prune_mirror(txn)
        })?;
        Note::from_record(&record)
    }

    /// Erases a quarantined note.
    pub fn reject(&self, id: &str) -> Result<Forgotten> {
        self.actor.require(Role::Admin, "reject a note")?;
        self.erase(|txn| {
            let row = self.row(txn, id, &[Kind::Quarantined])?;
            txn.remove(&row, Event::new(&self.actor, "rejected"))?;
            Ok(Forgotten::of([(Kind::Quarantined, id.into())]))
        })
    }

    /// Puts `record` in quarantine. If the mirror cannot be written, neither is the store.
    pub(super) fn hold(
        &self,
        txn: &mut Txn,
        record: &mut Record,
        replaces: Option<i64>,
        event: Event,
    ) -> Result<()> {
        record.kind = Kind::Quarantined;
        if !self.defense().quarantine_raw_content {
            record.drop_content(&["text", "metadata"])?;
        }
        txn.put(record, replaces, event)?;
        self.engine.mirror.append(record)
    }

    /// Drops the mirror's lines for notes that are no longer in quarantine.
    pub(super) fn prune_mirror(&self, txn: &mut Txn) -> Result<()> {
        self.engine.mirror.retain(self.tenant(), |id| {
            let filter = Filter { id: Some(id), ..Filter::kind(Kind::Quarantined) };
            Ok(!txn.revisions(self.tenant(), filter, 1)?.is_empty())
        })
    }
}
