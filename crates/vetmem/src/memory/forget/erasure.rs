//! Removing records in one transaction, and all that must follow from that.

use foldhash::HashMap;
use serde::Serialize;

use crate::Result;
use crate::memory::Memory;
use crate::store::{Cause, Checked, Event, Kind, Record, RecordId, Select, Stored, Txn, Version};

/// What was forgotten, or would be.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forgotten {
    /// How many stored notes.
    pub notes: usize,
    /// How many quarantined notes.
    pub quarantined: usize,
    /// How many cache entries.
    pub cache_entries: usize,
    /// The ids of them all, in that order.
    pub ids: Vec<String>,
}

impl Forgotten {
    pub(super) fn add(&mut self, kind: Kind, row: &Checked) {
        match kind {
            Kind::Note => self.notes += 1,
            Kind::Quarantined => self.quarantined += 1,
            Kind::Cache => self.cache_entries += 1,
            Kind::Query | Kind::Key | Kind::Rejection | Kind::Tombstone => return,
        }
        self.ids.push(row.id().to_string());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.notes += other.notes;
        self.quarantined += other.quarantined;
        self.cache_entries += other.cache_entries;
        self.ids.extend(other.ids);
    }
}

/// One text of one note.
type Wording = (RecordId, Version);

/// The removals of one transaction.
pub(crate) struct Erasure<'a> {
    memory: &'a Memory,
    pub(super) forgotten: Forgotten,
    /// What each removed note outdated.
    links: HashMap<Wording, Wording>,
    /// The first held note among them.
    held: Option<Record>,
    /// Whether the quarantine's file may have any other line that must go.
    pub(crate) touches_mirror: bool,
}

impl<'a> Erasure<'a> {
    pub(super) fn by(memory: &'a Memory) -> Self {
        Self {
            memory,
            forgotten: Forgotten::default(),
            links: HashMap::default(),
            held: None,
            touches_mirror: false,
        }
    }

    /// Removes a row, and leaves nothing of it.
    pub(crate) fn remove(
        &mut self,
        txn: &mut Txn,
        kind: Kind,
        row: &Checked,
        event: Event,
    ) -> Result<()> {
        self.count(kind, row);
        txn.remove(row, event)
    }

    /// Removes a row, and leaves its tombstone.
    pub(crate) fn bury(
        &mut self,
        txn: &mut Txn,
        kind: Kind,
        row: &Checked,
        cause: Cause,
        event: Event,
    ) -> Result<()> {
        self.count(kind, row);
        match row {
            Ok(record)
                if matches!(record.header.kind, Kind::Note | Kind::Quarantined | Kind::Cache) =>
            {
                txn.bury(record, self.memory.marks_of(record, cause)?, cause, event)
            }
            _ => txn.remove(row, event),
        }
    }

    fn count(&mut self, kind: Kind, row: &Checked) {
        match row {
            Ok(note) if kind == Kind::Quarantined && self.held.is_none() => {
                self.held = Some(note.clone())
            }
            _ => self.touches_mirror |= kind == Kind::Quarantined || row.is_err(),
        }
        self.forgotten.add(kind, row);
        if let Ok(record) = row
            && let Some(older) = link_of(record)
        {
            self.links.insert((record.id().clone(), record.facts.version), older);
        }
    }

    /// Links the notes that outdated a removed one to what that outdated, which so stays outdated.
    fn close_chains(&self, txn: &mut Txn) -> Result<()> {
        let Memory { actor, .. } = self.memory;
        let mut loose = Vec::new();
        for removed in self.links.keys() {
            let linked = Select { supersedes: Some(removed.0.as_str()), ..Select::default() };
            for revision in txn.all_revisions(actor.tenant(), linked)? {
                let newer = txn.record(actor.tenant(), revision)?.and_then(Result::ok);
                loose.extend(newer.filter(|newer| link_of(newer).as_ref() == Some(removed)));
            }
        }
        loose.sort_by_key(|newer| newer.facts.version);
        for mut newer in loose {
            let chain =
                std::iter::successors(link_of(&newer), |older| self.links.get(older).cloned());
            if let Some((id, version)) = chain.take(self.links.len() + 1).last() {
                self.memory.relink(txn, &mut newer, id, version)?;
            }
        }
        Ok(())
    }
}

fn link_of(record: &Record) -> Option<Wording> {
    record.header.supersedes.clone().zip(record.facts.supersedes)
}

impl Memory {
    /// Commits `remove`, and clears every copy of what it removed.
    pub(crate) fn erase(
        &self,
        remove: impl FnOnce(&mut Txn, &mut Erasure) -> Result<()>,
    ) -> Result<Forgotten> {
        let mut erasure = Erasure::by(self);
        let mirror = &self.process.mirror;
        let staged = self.engine.store.write(self.tenant(), |txn| {
            remove(txn, &mut erasure)?;
            erasure.close_chains(txn)?;
            let is_stale = erasure.touches_mirror || mirror.is_behind(self.tenant());
            match &erasure.held {
                _ if is_stale => mirror.stage_rewrite(txn, self.tenant()).map(Some),
                Some(note) => mirror.stage_removal(txn, note).map(Some),
                None => Ok(None),
            }
        })?;
        let published = staged.map_or(Ok(()), |staged| staged.publish());
        self.engine.store.erase_deleted()?;
        published.map(|()| erasure.forgotten)
    }
}
