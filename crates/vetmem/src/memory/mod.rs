//! Notes: remembering, recalling, reviewing and forgetting them.
//!
//! A note comes in as a [`NewNote`], is screened into a `body`, and is kept as a record in the
//! partition of its subject. Every way out goes through `present`, which gives a [`Note`] or says
//! why it is [`Withheld`]. A note may name an older one as outdated; nothing is written to the
//! older one, so it is current again once the newer is gone (`history`).

mod body;
mod expiry;
mod file_mark;
mod forget;
mod marks;
mod note;
mod outcome;
mod partitions;
pub(crate) mod passage;
mod quarantine;
mod read;
mod rescreen;
mod transfer;
mod write;

use std::path::Path;
use std::sync::Arc;

use vetmem_guard::anomaly::DefenseConfig;
use vetmem_guard::{GovernanceConfig, Guard};

pub(crate) use self::body::{Body, sketch_of};
pub use self::forget::Preview;
pub use self::forget::erasure::Forgotten;
pub use self::forget::selection::Selection;
pub use self::note::{Hit, Note, Origin, Status};
pub use self::outcome::{Refusal, Remembered};
use self::quarantine::mirror::Mirror;
pub use self::quarantine::review::Review;
pub use self::read::browse::{NoteFilter, NotePage, Stats};
pub use self::read::present::Withheld;
#[doc(hidden)]
pub use self::read::prompt::{Quotation, prompt_of};
pub use self::read::recall::{Query, RecallStatus, Recalled};
pub(crate) use self::transfer::Originals;
use self::write::calibrated::Gates;
pub use self::write::chat::NewChat;
pub use self::write::ingest::{
    FileStatus, Ingest, IngestProgress, Ingested, IngestedFile, PassageCounts, Remark, RemarkKind,
};
pub use self::write::new_note::NewNote;
pub use self::write::zettelforge::read_zettelforge;
use crate::crypto::{Hasher, Partitions};
use crate::engine::Engine;
use crate::runtime::time;
use crate::store::{Checked, Kind, Select, Session};
use crate::{Actor, Error, Result, ScanAs, Scanner};

/// One tenant's notes, as one actor may use them.
#[derive(Clone)]
pub struct Memory {
    engine: Arc<Engine>,
    process: Arc<ProcessState>,
    actor: Actor,
}

/// What a process keeps of the notes between calls.
pub(crate) struct ProcessState {
    gates: Gates,
    mirror: Mirror,
}

impl ProcessState {
    pub(crate) fn new(data_dir: &Path, engine: &Arc<Engine>, budget_kb: u64) -> Self {
        Self { gates: Gates::new(budget_kb), mirror: Mirror::new(data_dir, Arc::clone(engine)) }
    }

    /// Finishes what a process that was killed left undone. A store opens even if that fails.
    pub(crate) fn recover(&self) {
        if let Err(cause) = self.mirror.recover() {
            tracing::warn!(%cause, "the quarantine's file could not be brought up to date");
        }
    }
}

impl Memory {
    pub(crate) fn new(engine: Arc<Engine>, process: Arc<ProcessState>, actor: Actor) -> Self {
        Self { engine, process, actor }
    }

    fn tenant(&self) -> &str {
        self.actor.tenant()
    }

    fn scanner(&self) -> &Scanner {
        self.engine.scanner.for_tenant(self.tenant())
    }

    fn guard(&self) -> Guard {
        self.engine.guard(self.tenant(), ScanAs::Note)
    }

    fn governance(&self) -> &GovernanceConfig {
        &self.scanner().policy.governance
    }

    fn defense(&self) -> &DefenseConfig {
        &self.governance().memory_defense
    }

    fn hasher(&self) -> Hasher<'_> {
        self.engine.hasher(self.tenant())
    }

    /// The partitions of the subject that the actor is pinned to.
    fn pinned(&self) -> Option<Partitions> {
        self.actor.partitions(self.hasher())
    }

    /// The row of one of `kinds` with this id, unless it has expired.
    fn row(&self, session: &mut Session, id: &str, kinds: &[Kind]) -> Result<Checked> {
        match self.any_row(session, id, kinds)? {
            Ok(record) if record.header.has_expired(time::now()) => Err(self.not_found(kinds)),
            row => Ok(row),
        }
    }

    /// An id of another tenant, or of a subject that the actor cannot see, is simply not found.
    fn any_row(&self, session: &mut Session, id: &str, kinds: &[Kind]) -> Result<Checked> {
        let visible = self.pinned().map(|pinned| pinned.and_common());
        let is_visible = |row: &Checked| match (&visible, row) {
            (Some(visible), Ok(record)) => visible.contains(&record.header.partition),
            _ => true,
        };
        for &kind in kinds.iter().filter(|_| !id.contains('\0')) {
            let select = Select { id: Some(id), ..Select::kind(kind) };
            if let Some(row) = session.find(self.tenant(), select)?.filter(is_visible) {
                return Ok(row);
            }
        }
        Err(self.not_found(kinds))
    }

    fn not_found(&self, kinds: &[Kind]) -> Error {
        let what = if kinds == [Kind::Quarantined] { "quarantined note" } else { "note" };
        Error::NotFound(format!("tenant {} has no {what} with that id", self.tenant()))
    }

    /// A pinned actor reads the common notes, and changes only its subject's.
    fn require_own_subject(&self, row: &Checked, to: &str) -> Result<()> {
        let partition = row.as_ref().ok().map(|record| &record.header.partition);
        match self.pinned() {
            Some(pinned) if !partition.is_some_and(|partition| pinned.contains(partition)) => {
                Err(Error::Forbidden(format!("a pinned caller can {to} only its subject's notes")))
            }
            _ => Ok(()),
        }
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").field("actor", &self.actor).finish_non_exhaustive()
    }
}
