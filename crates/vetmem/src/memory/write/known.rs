//! What the store knows already of a note on its way in: that it has it, or that it was erased.

use jiff::Timestamp;

use super::screen::Admitted;
use crate::Result;
use crate::auth::NestedSubject;
use crate::crypto::{Hasher, KeyedHash};
use crate::memory::body::Body;
use crate::memory::{Memory, marks};
use crate::runtime::time;
use crate::store::{Cause, Event, Expiry, Kind, Record, RecordId, Select, Session, Suspect, Txn};

pub(super) enum Known {
    /// It is this note, or an older text of it.
    Stored(Box<Record>),
    Erased,
}

impl Admitted {
    /// Whether it comes from an export or a file, which may be older than an erasure.
    pub(super) fn is_replayed(&self) -> bool {
        self.exported.is_some() || self.record.facts.file.is_some()
    }

    fn exported_id(&self) -> Option<&str> {
        self.exported.as_ref()?.id.as_deref()
    }

    fn written_at(&self) -> Option<Timestamp> {
        self.body.origin.as_ref()?.created_at
    }

    fn suspect(&self, hasher: Hasher) -> Suspect<'_> {
        let file = self.record.facts.file.as_ref().filter(|_| self.exported.is_some());
        Suspect {
            file: file.and_then(|file| marks::of_file(hasher, file)),
            id: self.exported_id(),
            written_at: self.written_at(),
            subject: &self.subject,
            marks: &self.marks,
        }
    }
}

impl Memory {
    pub(super) fn known(&self, session: &mut Session, note: &Admitted) -> Result<Option<Known>> {
        if let Some(turn) = &note.turn {
            return self.known_turn(session, turn);
        }
        if let Some(id) = note.exported_id() {
            for stored in self.imported_as(session, &note.subject, id)? {
                if self.stands_for(&stored, note)? {
                    return Ok(Some(Known::Stored(stored.into())));
                }
            }
        }
        let is_erased = note.is_replayed() && !note.restore && self.was_erased(session, note)?;
        Ok(is_erased.then_some(Known::Erased))
    }

    /// Whoever sends a chat's history again does not mean to bring an erased turn of it back.
    pub(super) fn known_turn(
        &self,
        session: &mut Session,
        turn: &KeyedHash,
    ) -> Result<Option<Known>> {
        let live = Select {
            other_lookup: Some(turn),
            expiry: Some(Expiry::LiveAt(time::now())),
            ..Select::default()
        };
        if let Some(Ok(stored)) = session.find(self.tenant(), live)? {
            return Ok(Some(Known::Stored(stored.into())));
        }
        let tombstone = Select { source: Some(turn), ..Select::kind(Kind::Tombstone) };
        Ok(session.revisions(self.tenant(), tombstone, 1)?.pop().map(|_| Known::Erased))
    }

    /// Whether `stored`, which has the row's id, says the same or was written later.
    fn stands_for(&self, stored: &Record, row: &Admitted) -> Result<bool> {
        if stored.header.has_expired(time::now()) {
            return Ok(false);
        }
        let kept: Body = stored.body()?;
        let first_written = kept.origin.as_ref().and_then(|origin| origin.created_at);
        let first_written = first_written.unwrap_or(stored.facts.version.0);
        if row.written_at().is_some_and(|row| row < first_written) && !row.restore {
            return Ok(true);
        }
        let row = row.body.clone().into_plain();
        let is_same = |body: &Body| {
            body.text == row.text && body.metadata == row.metadata && body.domain == row.domain
        };
        if is_same(&kept) {
            return Ok(true);
        }
        // The row has been through today's rules, and the note may not have.
        let screened = kept.screen(&self.guard_for(stored).reporting_injections())?.body;
        Ok(screened.is_ok_and(|body| is_same(&body.into_plain())))
    }

    fn was_erased(&self, session: &mut Session, note: &Admitted) -> Result<bool> {
        let suspect = note.suspect(self.hasher());
        if let Some(written_at) = suspect.written_at {
            let nested =
                NestedSubject::of_domain(&note.body.domain).filter(|_| note.body.subject.is_some());
            let above = nested
                .iter()
                .flat_map(NestedSubject::ancestors)
                .map(|top| self.hasher().partitions(top.name()));
            for subject in above.chain([note.subject.clone()]) {
                if session.is_subject_erased_since(self.tenant(), &subject, written_at)? {
                    return Ok(true);
                }
            }
        }
        Ok(!session.tombstones(self.tenant(), &suspect, None)?.is_empty())
    }

    /// Whether a reviewer has rejected the text of a new note.
    pub(super) fn was_rejected(&self, session: &mut Session, note: &Admitted) -> Result<bool> {
        Ok(!note.is_replayed()
            && !session
                .tombstones(self.tenant(), &note.suspect(self.hasher()), Some(Cause::Rejected))?
                .is_empty())
    }

    /// Removes the tombstones of a note that an admin has asked to have back.
    pub(super) fn restore(&self, txn: &mut Txn, note: &Admitted) -> Result<()> {
        let tombstones = txn.tombstones(self.tenant(), &note.suspect(self.hasher()), None)?;
        tombstones
            .iter()
            .try_for_each(|tombstone| txn.remove(tombstone, Event::new(&self.actor, "restored")))
    }

    /// The id that an imported note had, unless another record has it here.
    pub(super) fn exported_id_if_free(
        &self,
        session: &mut Session,
        note: &Admitted,
    ) -> Result<Option<RecordId>> {
        let Some(id) = note.exported_id().and_then(RecordId::parse) else { return Ok(None) };
        let taken = session.revisions(
            self.tenant(),
            Select { id: Some(id.as_str()), ..Select::default() },
            1,
        )?;
        Ok(taken.is_empty().then_some(id))
    }
}
