//! Notes that outdate others.
//!
//! The newer note holds the link: the older one's id and version. A note is superseded while a
//! stored, live note links to it. So rewriting it by its key makes it current again, as does
//! forgetting or quarantining the newer one. Erasing the middle of a chain links its two sides.

use foldhash::HashSet;
use jiff::Timestamp;

use crate::crypto::Partitions;
use crate::memory::body::{Body, sketch_of};
use crate::memory::{Memory, Note, NotePage};
use crate::runtime::time;
use crate::store::{Checked, Event, Kind, Record, RecordId, Select, Session, Stored, Txn, Version};
use crate::{Error, Result};

impl Memory {
    /// A stored note with all those that it outdates or that outdate it, newest first.
    pub fn history(&self, id: &str) -> Result<NotePage> {
        let mut session = self.engine.store.read()?;
        let now = time::now();
        let mut unread = vec![self.row(&mut session, id, &[Kind::Note])?];
        let mut seen = HashSet::default();
        let mut rows = Vec::new();
        while let Some(row) = unread.pop() {
            if !seen.insert(row.revision()) {
                continue;
            }
            if let Ok(record) = &row {
                unread.extend(self.outdated_by(&mut session, record, &[Kind::Note], now)?);
                unread.extend(self.successors(&mut session, record, now)?);
            }
            rows.push(row);
        }
        rows.sort_by_key(|row| row.as_ref().ok().map(first_written));

        let mut page = NotePage::default();
        for row in rows.iter().rev() {
            page.add(self.with_successor(&mut session, row, self.present(row)?)?);
        }
        drop(session);
        self.report_withheld(&page.withheld)?;
        Ok(page)
    }

    /// The live note of one of `kinds` that `newer` links to, perhaps through expired ones.
    pub(crate) fn outdated_by(
        &self,
        session: &mut Session,
        newer: &Record,
        kinds: &[Kind],
        now: Timestamp,
    ) -> Result<Option<Checked>> {
        let mut expired = None;
        loop {
            let newer: &Record = expired.as_ref().unwrap_or(newer);
            let Some(id) = &newer.header.supersedes else { return Ok(None) };
            match session
                .find(self.tenant(), Select { id: Some(id.as_str()), ..Select::default() })?
            {
                Some(Ok(older))
                    if !newer.outdates(&older) || !kinds.contains(&older.header.kind) =>
                {
                    return Ok(None);
                }
                Some(Ok(older)) if older.header.has_expired(now) => expired = Some(older),
                row => return Ok(row),
            }
        }
    }

    /// The stored, live notes that link to `older`, perhaps through expired ones, newest first.
    pub(crate) fn successors(
        &self,
        session: &mut Session,
        older: &Record,
        now: Timestamp,
    ) -> Result<Vec<Checked>> {
        let mut successors = Vec::new();
        let mut unread = self.linked_to(session, older)?;
        while let Some(row) = unread.pop() {
            match row {
                Ok(newer) if newer.header.has_expired(now) => {
                    unread.extend(self.linked_to(session, &newer)?)
                }
                row => successors.push(row),
            }
        }
        successors.sort_by_key(|row| std::cmp::Reverse(row.revision()));
        Ok(successors)
    }

    fn linked_to(&self, session: &mut Session, older: &Record) -> Result<Vec<Checked>> {
        let select = Select {
            supersedes: Some(older.id().as_str()),
            partition: Some(&older.header.partition),
            ..Select::kind(Kind::Note)
        };
        let mut linked = Vec::new();
        for revision in session.all_revisions(self.tenant(), select)? {
            let row = session.record(self.tenant(), revision)?;
            linked
                .extend(row.filter(|row| row.as_ref().ok().is_none_or(|new| new.outdates(older))));
        }
        Ok(linked)
    }

    /// Fills in the `superseded_by` of the note that was read from `row`.
    pub(crate) fn with_successor<E>(
        &self,
        session: &mut Session,
        row: &Checked,
        mut note: Result<Note, E>,
    ) -> Result<Result<Note, E>> {
        if let (Ok(note), Ok(record)) = (&mut note, row) {
            let successors = self.successors(session, record, time::now())?;
            note.superseded_by = successors.first().map(|newer| newer.id().to_string());
        }
        Ok(note)
    }

    /// Makes a stored note outdate another than it did.
    pub(crate) fn relink(
        &self,
        txn: &mut Txn,
        newer: &mut Record,
        id: RecordId,
        version: Version,
    ) -> Result<()> {
        let event = Event::new(&self.actor, "relinked").with("supersedes", id.as_str());
        newer.header.supersedes = Some(id);
        newer.facts.supersedes = Some(version);
        let sketch =
            sketch_of(self.hasher(), newer, &newer.body::<Body>()?.text.unwrap_or_default());
        let earlier = newer.revision();
        txn.put(newer, sketch, Some(earlier), event)
    }

    /// The note with this `id`, if `newer` may outdate it.
    pub(crate) fn to_supersede(
        &self,
        session: &mut Session,
        newer: &Record,
        subject: &Partitions,
        id: &str,
    ) -> Result<Record> {
        let older = self.row(session, id, &[Kind::Note]).map_err(|error| match error {
            Error::NotFound(why) => Error::NotFound(format!("`supersedes`: {why}")),
            other => other,
        })??;
        if !subject.contains(&older.header.partition) {
            return Err(Error::Invalid("`supersedes`: that note has another subject".into()));
        }
        if newer.header.lookup.is_some() && older.header.lookup == newer.header.lookup {
            let why = "that note has the same key, which would replace it; give one or the other";
            return Err(Error::Invalid(format!("`supersedes`: {why}")));
        }
        self.actor.require_owner(older.owners(), "supersede another writer's note")?;
        Ok(older)
    }

    /// The stored or quarantined notes of `subject` that had this id where they were exported.
    pub(crate) fn imported_as(
        &self,
        session: &mut Session,
        subject: &Partitions,
        exported_id: &str,
    ) -> Result<Vec<Record>> {
        let own = Select { within: Some(subject), ..Select::default() };
        let renamed = Select { other_lookup: Some(&self.hasher().exported_id(exported_id)), ..own };
        let mut revisions = session.all_revisions(self.tenant(), renamed)?;
        if !exported_id.contains('\0') {
            revisions.extend(
                session.all_revisions(self.tenant(), Select { id: Some(exported_id), ..own })?,
            );
        }
        let mut notes = Vec::new();
        for revision in revisions {
            notes.extend(session.record(self.tenant(), revision)?.and_then(Result::ok));
        }
        notes.retain(|note| matches!(note.header.kind, Kind::Note | Kind::Quarantined));
        Ok(notes)
    }

    /// As [`Memory::to_supersede`], for the id that the note had where it was exported. That
    /// note may have been refused since, which is no reason to lose this one. If it was erased, this
    /// gives the note that it outdated.
    pub(crate) fn imported_to_supersede(
        &self,
        session: &mut Session,
        subject: &Partitions,
        exported_id: &str,
    ) -> Result<Option<Record>> {
        let mut older = self.imported_as(session, subject, exported_id)?.into_iter().next();
        let mut passed = vec![exported_id.replace('\0', "")];
        while older.is_none() {
            let buried =
                Select { id: passed.last().map(String::as_str), ..Select::kind(Kind::Tombstone) };
            let link = session
                .find(self.tenant(), buried)?
                .and_then(|tombstone| tombstone.ok()?.header.supersedes);
            let Some(id) = link.map(|id| id.to_string()).filter(|id| !passed.contains(id)) else {
                break;
            };
            older = self.imported_as(session, subject, &id)?.into_iter().next();
            passed.push(id);
        }
        older.iter().try_for_each(|older| {
            self.actor.require_owner(older.owners(), "supersede another writer's note")
        })?;
        Ok(older)
    }
}

/// A note that was restored is older than those that stayed, although it was written here later.
fn first_written(record: &Record) -> Timestamp {
    let origin = record.body::<Body>().ok().and_then(|body| body.origin?.created_at);
    origin.unwrap_or(record.facts.version.0)
}
