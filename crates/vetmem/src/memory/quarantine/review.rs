//! Notes that wait for a person to release or reject them.

use serde::Serialize;
use vetmem_guard::Findings;
use vetmem_guard::anomaly::Mode;

use crate::index::take_best;
use crate::memory::body::{Body, Screening, sketch_of};
use crate::memory::{Forgotten, Hit, Memory, Note, NotePage, Withheld, passage};
use crate::runtime::time;
use crate::store::{
    Cause, Checked, Event, Kind, Record, Revision, Select, Session, Stored, Suspect, Txn,
};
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
    /// The stored and quarantined notes, of its subject or common, that are most like it. Each
    /// score is a cosine.
    pub nearest: Vec<Hit>,
    /// The stored note with its key, which releasing it would erase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Note>,
    /// Stands for both notes as they are shown, in [`Memory::release_reviewed`].
    pub token: String,
}

impl Memory {
    /// A quarantined note with its findings and its neighbours.
    pub fn review(&self, id: &str) -> Result<Review> {
        self.actor.require(Role::Admin, "review the quarantine")?;
        let mut session = self.engine.store.read()?;
        let record = self.held(&mut session, id)?;
        let note = self.read_note(&record)?;
        let nearest = self.nearest_to(&mut session, &record)?;
        let token = self.token_of_release(&mut session, &record)?;
        let key_holder = self.key_holder(&mut session, &record)?.and_then(Result::ok);
        let replaces = key_holder.map(|stored| self.read_note(&stored)).transpose()?;
        let verdict =
            self.guard_for(&record).reporting_injections().screen_label("/text", &note.text)?;
        Ok(Review { note, findings: verdict.into_parts().0, nearest, replaces, token })
    }

    fn nearest_to(&self, session: &mut Session, record: &Record) -> Result<Vec<Hit>> {
        let partitions = record.header.partition.and_common();
        let vectors = &record.vectors;
        let mut candidates = self.neighbours(session, Kind::Note, &partitions, vectors)?;
        candidates.extend(self.neighbours(session, Kind::Quarantined, &partitions, vectors)?);
        candidates.retain(|near| near.revision != record.revision() && !vectors.is_empty());
        let mut nearest = Vec::new();
        for candidate in take_best(&mut candidates, NEAREST, |near| near.cosine) {
            if let Some(Ok(near)) = session.record(self.tenant(), candidate.revision)? {
                let hit = Hit::new(self.read_note(&near)?, &near, "", vectors.first());
                nearest.push(Hit { score: candidate.cosine.min(1.0), ..hit });
            }
        }
        Ok(nearest)
    }

    /// The notes that wait for review, each with the gate's decision.
    pub fn quarantine(&self, page: Page) -> Result<NotePage> {
        self.actor.require(Role::Admin, "review the quarantine")?;
        let pinned = self.pinned();
        let select = Select { within: pinned.as_ref(), ..Select::kind(Kind::Quarantined) };
        self.read_page(select, page, |_, row| self.as_kept(row).map(Some))
    }

    /// Moves a note from the quarantine into memory, if today's rules allow its content.
    /// Where injections are for a reviewer to judge, it is served from now on whatever those rules
    /// say. It replaces an older note with its key, and never becomes a reference for the gate. If
    /// a newer note has that key, this is a conflict.
    pub fn release(&self, id: &str) -> Result<Note> {
        self.release_if(id, None)
    }

    /// As [`Memory::release`], unless the note, or the one that it replaces, has changed since the
    /// [`Memory::review`] that gave `token`. Then this is [`Error::Conflict`].
    pub fn release_reviewed(&self, id: &str, token: &str) -> Result<Note> {
        self.release_if(id, Some(token))
    }

    fn token_of_release(&self, session: &mut Session, held: &Record) -> Result<String> {
        let replaced =
            self.key_holder(session, held)?.map(|row| row.revision()).unwrap_or_default();
        Ok(self
            .hasher()
            .signer("release")
            .number(held.revision().0)
            .number(replaced.0)
            .hash()
            .as_str()
            .into())
    }

    fn release_if(&self, id: &str, token: Option<&str>) -> Result<Note> {
        self.actor.require(Role::Admin, "release a note")?;
        let mut record = self.held(&mut self.engine.store.read()?, id)?;
        let kept: Body = record.body()?;
        if kept.text.is_none() {
            let why = "its text was not kept, as quarantine_raw_content was false";
            return Err(Error::Invalid(format!("note {id} cannot be released: {why}")));
        }
        let mut guard = self.guard_for(&record);
        if record.facts.held_by.is_some() || self.governance().injection.mode == Mode::Quarantine {
            guard = guard.reporting_injections();
        }
        let Screening { findings, body } = kept.screen(&guard)?;
        let is_enforced = self.governance().injection.mode != Mode::Audit;
        record.facts.is_approved |=
            record.facts.held_by.is_some() || (is_enforced && findings.attack().is_some());
        let body = body.map_err(|_| Withheld::policy(record.id(), findings))?;

        let embedded =
            self.engine.embedding.embed(self.tenant(), passage::to_embed(body.text()))?;
        record.set_body(&body)?;
        if let (Some(original), Some(text)) = (&kept.text, &body.text) {
            record.facts.removed = record.facts.removed.and(self.hasher().values(), original, text);
        }
        record.header.kind = Kind::Note;
        record.facts.is_released = true;
        record.facts.policy = Some(guard.fingerprint().into());
        record.vectors = embedded.vectors;
        let sketch = sketch_of(self.hasher(), &record, body.text());

        let mirror = self.engine.store.write(self.tenant(), |txn| {
            txn.claim_model(&embedded.model)?;
            // Another reviewer may have dealt with it meanwhile.
            let held = self.held(txn, id)?;
            if let Some(token) = token
                && token != self.token_of_release(txn, &held)?
            {
                let why = "it, or the note that it would replace, has changed since it was shown";
                return Err(Error::Conflict(format!("note {id} was not released: {why}")));
            }
            let held = held.revision();
            self.vacate_key(txn, &record)?;
            self.lift_rejection(txn, &record)?;
            txn.put(&mut record, sketch, Some(held), Event::new(&self.actor, "released"))?;
            self.process.mirror.stage_removal(txn, &record)
        })?;
        mirror.publish_or_warn();
        self.read_note(&record)
    }

    fn key_holder(&self, session: &mut Session, held: &Record) -> Result<Option<Checked>> {
        self.predecessor(session, held, &held.header.partition.clone().into())
    }

    /// The reviewer's latest word stands.
    fn lift_rejection(&self, txn: &mut Txn, released: &Record) -> Result<()> {
        let marks: Vec<_> =
            self.marks_of(released, Cause::Rejected)?.content.into_iter().flatten().collect();
        let subject = &released.header.partition.clone().into();
        let suspect = Suspect { id: None, written_at: None, subject, marks: &marks, file: None };
        let rejections = txn.tombstones(self.tenant(), &suspect, Some(Cause::Rejected))?;
        rejections
            .iter()
            .try_for_each(|tombstone| txn.remove(tombstone, Event::new(&self.actor, "restored")))
    }

    fn vacate_key(&self, txn: &mut Txn, released: &Record) -> Result<()> {
        let id = released.id();
        match self.key_holder(txn, released)? {
            Some(Ok(stored))
                if stored.facts.version > released.facts.version
                    && !stored.header.has_expired(time::now()) =>
            {
                Err(Error::Conflict(format!(
                    "note {id} cannot be released: note {} has its key and is newer; reject this \
                     one, or forget that one first",
                    stored.id()
                )))
            }
            Some(older) => {
                txn.remove(&older, Event::new(&self.actor, "replaced").with("by", id.as_str()))
            }
            None => Ok(()),
        }
    }

    /// Erases a quarantined note. Its text is held again if it is sent again.
    pub fn reject(&self, id: &str) -> Result<Forgotten> {
        self.actor.require(Role::Admin, "reject a note")?;
        self.erase(|txn, erasure| {
            let row = self
                .any_row(txn, id, &[Kind::Quarantined])
                .map_err(|error| self.with_decision(txn, id, error))?;
            self.require_own_subject(&row, "reject")?;
            erasure.bury(
                txn,
                Kind::Quarantined,
                &row,
                Cause::Rejected,
                Event::new(&self.actor, "rejected"),
            )
        })
    }

    fn held(&self, session: &mut Session, id: &str) -> Result<Record> {
        let row = self
            .row(session, id, &[Kind::Quarantined])
            .map_err(|error| self.with_decision(session, id, error))?;
        self.require_own_subject(&row, "review")?;
        Ok(row?)
    }

    /// Tells a second reviewer what the first did. The trail is not for a pinned actor to read.
    fn with_decision(&self, session: &mut Session, id: &str, error: Error) -> Error {
        let may_tell =
            matches!(error, Error::NotFound(_)) && self.pinned().is_none() && !id.contains('\0');
        match may_tell.then(|| session.last_decision_on(self.tenant(), id)) {
            Some(Ok(Some(event))) => Error::NotFound(format!(
                "note {id} was already {} by {} at {:.0}",
                event.action, event.actor, event.at
            )),
            _ => error,
        }
    }

    /// Puts `record`, which says `text`, in quarantine. It is mirrored unless its facts say otherwise.
    pub(crate) fn hold(
        &self,
        txn: &mut Txn,
        record: &mut Record,
        text: &str,
        replaces: Option<Revision>,
        event: Event,
    ) -> Result<()> {
        record.header.kind = Kind::Quarantined;
        record.facts.mirrored.get_or_insert(self.process.mirror.allowed_for(self.tenant()));
        let sketch = sketch_of(self.hasher(), record, text);
        txn.put(record, sketch, replaces, event)
    }
}
