//! Which partitions a request about a subject, or about a tree of them, takes in.

use super::Memory;
use crate::Result;
use crate::auth::{NestedSubject, Pin};
use crate::crypto::{Partition, spellings};
use crate::store::{Kind, Scope, Select, Session};

impl Memory {
    /// The partitions of `top` and of every subject under it, that have a record of `kind`.
    pub(super) fn nested_under(
        &self,
        session: &mut Session,
        top: &NestedSubject,
        kind: Kind,
    ) -> Result<Vec<Partition>> {
        let start = self.hasher().subtree(top);
        let inside = Select { scope: Some(Scope::StartsWith(&start)), ..Select::kind(kind) };
        let mut partitions = session.partitions(self.tenant(), inside)?;
        // A common note may have any domain.
        partitions.retain(|partition| *partition != Partition::Common);
        Ok(partitions)
    }

    /// All that an erasure or an export of the actor's subject covers, with the subjects nested
    /// under it. The one `None` of an actor that is not pinned stands for the whole tenant.
    pub(super) fn covered(&self, session: &mut Session) -> Result<Vec<Option<Partition>>> {
        let Some(pinned) = self.pinned() else { return Ok(vec![None]) };
        let mut partitions: Vec<Partition> = pinned.iter().cloned().collect();
        if let Some(Pin::Subject(name)) =
            self.actor.pin.as_ref().filter(|_| !self.actor.is_confined)
        {
            for top in spellings(name).iter().filter_map(|name| NestedSubject::of_domain(name)) {
                for kind in [Kind::Note, Kind::Quarantined] {
                    partitions.extend(self.nested_under(session, &top, kind)?);
                }
            }
        }
        partitions.sort_unstable();
        partitions.dedup();
        Ok(partitions.into_iter().map(Some).collect())
    }
}
