//! A new note's place among its subject's notes: which one it replaces, and which it outdates.

use super::screen::Admitted;
use crate::Result;
use crate::memory::Memory;
use crate::runtime::time;
use crate::store::{Kind, Record, RecordId, Revision, Session, Stored, Txn};

pub(super) struct Place {
    /// The note with its key.
    pub(super) replaces: Option<Revision>,
    /// That note's id, which becomes its own if it is stored.
    pub(super) inherits_id: Option<RecordId>,
    pub(super) outdates: Option<Revision>,
}

impl Memory {
    /// Dates and links the note's record. It needs the lock, as a batch is screened in no order.
    pub(super) fn place(&self, session: &mut Session, note: &mut Admitted) -> Result<Place> {
        let predecessor = self.predecessor(session, &note.record, &note.subject)?;
        let live = predecessor.iter().flatten().find(|old| !old.header.has_expired(time::now()));
        let outdated = self.outdated(session, note, live)?;
        if let Some(id) = self.exported_id_if_free(session, note)? {
            note.record.header.id = id;
        }
        let Admitted { record, exported, .. } = note;
        record.stamp(live.into_iter().chain(&outdated));
        let imported_expiry = exported.as_ref().and_then(|exported| exported.expires_at);
        record.header.expires_at = imported_expiry.or(record.header.expires_at);
        if let Some(older) = &outdated {
            // A link holds within one partition, and the subject may have several.
            record.header.partition = older.header.partition.clone();
            record.header.supersedes = Some(older.id().clone());
            record.facts.supersedes = Some(older.facts.version);
        }
        Ok(Place {
            replaces: predecessor.as_ref().map(Stored::revision),
            inherits_id: live.map(|old| old.id().clone()),
            outdates: outdated.as_ref().map(Stored::revision),
        })
    }

    /// Puts a restored note back behind the one that outdated it, if that has stayed.
    pub(super) fn link_successor(&self, txn: &mut Txn, note: &Admitted) -> Result<()> {
        let successor =
            note.exported.as_ref().and_then(|exported| exported.claims.superseded_by.as_deref());
        let Some(id) = successor.filter(|_| note.restore) else { return Ok(()) };
        let Record { header, facts, .. } = &note.record;
        let is_free = |newer: &Record| {
            newer.id() != &header.id
                && header.supersedes.as_ref() != Some(newer.id())
                && newer.header.partition == header.partition
        };
        let Some(mut newer) = self.imported_as(txn, &note.subject, id)?.into_iter().find(is_free)
        else {
            return Ok(());
        };
        if self
            .outdated_by(txn, &newer, &[Kind::Note], time::now())?
            .is_some_and(|older| Some(older.id()) != header.supersedes.as_ref())
        {
            return Ok(());
        }
        self.relink(txn, &mut newer, header.id.clone(), facts.version)
    }

    /// The note that `note` outdates. A rewrite by key goes on outdating what its predecessor did.
    fn outdated(
        &self,
        session: &mut Session,
        note: &Admitted,
        predecessor: Option<&Record>,
    ) -> Result<Option<Record>> {
        match (&note.supersedes, predecessor) {
            (Some(id), _) if note.exported.is_some() => {
                self.imported_to_supersede(session, &note.subject, id)
            }
            (Some(id), _) => self.to_supersede(session, &note.record, &note.subject, id).map(Some),
            (None, Some(earlier)) => {
                let kinds = [Kind::Note, Kind::Quarantined];
                Ok(self.outdated_by(session, earlier, &kinds, time::now())?.and_then(Result::ok))
            }
            (None, None) => Ok(None),
        }
    }
}
