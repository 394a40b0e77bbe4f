//! The copies of a note that recall hides behind it, and would show once it is gone.

use crate::index::sketch;
use crate::memory::Memory;
use crate::memory::body::Body;
use crate::runtime::time;
use crate::store::{Kind, Record, Session, Stored};
use crate::{Result, Timestamp};

impl Memory {
    /// Those that the actor may erase. A note with a key of its own, with a place in a history,
    /// of another domain or of another stated time is no mere copy.
    pub(super) fn hidden_copies(
        &self,
        session: &mut Session,
        note: &Record,
    ) -> Result<Vec<Record>> {
        let text = note.body::<Body>()?.text.filter(|_| note.header.kind == Kind::Note);
        let Some(text) = text else { return Ok(Vec::new()) };
        let (partition, now) = (&note.header.partition, time::now());
        let label = sketch::text_label(self.hasher(), partition, &text);
        // What was said again after the note was outdated is current, and was never hidden.
        let successors = self.successors(session, note, now)?;
        let outdated_at = successors.iter().flatten().map(|newer| newer.facts.version).max();
        let mut copies = Vec::new();
        for revision in
            self.engine.indexes.with_text(session, self.tenant(), Kind::Note, partition, label)?
        {
            let Some(Ok(copy)) = session.record(self.tenant(), revision)? else { continue };
            let is_copy = revision != note.revision()
                && copy.body::<Body>()?.text.as_ref() == Some(&text)
                && self.redacted_values(&copy, &text) == self.redacted_values(note, &text)
                && (copy.header.lookup.is_none() || note.header.lookup.is_none())
                && copy.header.scope == note.header.scope
                && stated_time(&copy)?.zip(stated_time(note)?).is_none_or(|(a, b)| a == b)
                && copy.header.supersedes.is_none()
                && outdated_at.is_none_or(|outdated_at| copy.facts.version < outdated_at);
            if is_copy
                && self.actor.require_owner(copy.owners(), "forget").is_ok()
                && self.successors(session, &copy, now)?.is_empty()
            {
                copies.push(copy);
            }
        }
        Ok(copies)
    }
}

/// An import gives every note an `at`, which is then only the time of its first writing.
fn stated_time(note: &Record) -> Result<Option<Timestamp>> {
    let first_written = note.body::<Body>()?.origin.and_then(|origin| origin.created_at);
    Ok(note.facts.at.filter(|&at| Some(at) != first_written))
}
