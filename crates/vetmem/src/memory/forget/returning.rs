//! The outdated notes that an erasure would make current again.

use foldhash::HashSet;

use super::selection::Selected;
use crate::Result;
use crate::memory::Memory;
use crate::runtime::time;
use crate::store::{Kind, Record, Revision, Session, Stored};

impl Memory {
    pub(super) fn current_again(
        &self,
        session: &mut Session,
        selected: &[Selected],
    ) -> Result<Vec<Record>> {
        let going: HashSet<Revision> = selected.iter().map(|one| one.revision).collect();
        let mut returning = Vec::new();
        for revision in
            session.superseders(self.tenant())?.into_iter().filter(|one| going.contains(one))
        {
            if let Some(Ok(newer)) = session.record(self.tenant(), revision)?
                && let Some(Ok(older)) =
                    self.outdated_by(session, &newer, &[Kind::Note], time::now())?
                && !going.contains(&older.revision())
                && self.is_outdated_only_by(session, &older, &going)?
            {
                returning.push(older);
            }
        }
        returning.sort_by_key(Record::revision);
        returning.dedup_by_key(|older| older.revision());
        Ok(returning)
    }

    /// A later note of its chain that stays is linked to it, and so keeps it outdated.
    fn is_outdated_only_by(
        &self,
        session: &mut Session,
        older: &Record,
        going: &HashSet<Revision>,
    ) -> Result<bool> {
        let mut later = self.successors(session, older, time::now())?;
        let is_outdated = !later.is_empty();
        while let Some(newer) = later.pop() {
            if !going.contains(&newer.revision()) {
                return Ok(false);
            }
            if let Ok(newer) = newer {
                later.extend(self.successors(session, &newer, time::now())?);
            }
        }
        Ok(is_outdated)
    }
}
