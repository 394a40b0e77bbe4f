//! Notes: remembering, recalling, reviewing and forgetting them.

mod browse;
mod forget;
mod gate;
mod mirror;
mod note;
mod outcome;
mod passage;
mod quarantine;
mod recall;
mod reindex;
mod remember;
mod signals;
mod transfer;
mod zettelforge;

use std::sync::Arc;

pub use self::browse::{NoteFilter, NotePage, Stats, Withheld};
pub use self::forget::{Forgotten, Selection};
pub(crate) use self::gate::Gates;
pub(crate) use self::mirror::Mirror;
pub use self::note::{NewNote, Note, Origin, Status};
pub use self::outcome::{Refusal, Remembered};
pub use self::quarantine::Review;
pub use self::recall::{Hit, Query, RecallStatus, Recalled};
pub use self::zettelforge::read_zettelforge;
use crate::engine::Engine;
use crate::index::Hasher;
use crate::store::{Checked, Filter, Kind, Session};
use crate::{Actor, Error, Result};

/// One tenant's notes, as one actor may use them.
#[derive(Clone)]
pub struct Memory {
    engine: Arc<Engine>,
    actor: Actor,
}

impl Memory {
    pub(crate) fn new(engine: Arc<Engine>, actor: Actor) -> Self {
        Self { engine, actor }
    }

    fn tenant(&self) -> &str {
        self.actor.tenant()
    }

    fn hasher(&self) -> Hasher<'_> {
        self.engine.hasher(self.tenant())
    }

    /// The row of one of `kinds` with this id. Another tenant's id is simply not found.
    fn row(&self, session: &mut Session, id: &str, kinds: &[Kind]) -> Result<Checked> {
        for &kind in kinds.iter().filter(|_| !id.contains('\0')) {
            let filter = Filter { id: Some(id), ..Filter::kind(kind) };
            if let Some(row) = session.find(self.tenant(), filter)? {
                return Ok(row);
            }
        }
        let what = if kinds == [Kind::Quarantined] { "quarantined note" } else { "note" };
        Err(Error::NotFound(format!("tenant {} has no {what} with that id", self.tenant())))
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").field("actor", &self.actor).finish_non_exhaustive()
    }
}
