use crate::{Actor, Cache, Error, Memory, Page, Result, Vetmem};

/// The most rows in one request over the network.
const MAX_REMOTE_ROWS: usize = 1000;

/// An open store, and who is asking.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The store.
    pub vetmem: Vetmem,
    /// Who is asking.
    pub actor: Actor,
    reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    InProcess,
    Remote,
}

impl Caller {
    /// The program that opened the store. A listing for which it states no limit is whole.
    pub fn in_process(vetmem: Vetmem, actor: Actor) -> Self {
        Self { vetmem, actor, reach: Reach::InProcess }
    }

    /// A client of a server. Its listings come in pages, and it is told nothing of the machine.
    pub fn remote(vetmem: Vetmem, actor: Actor) -> Self {
        Self { vetmem, actor, reach: Reach::Remote }
    }

    pub(super) fn memory(&self) -> Memory {
        self.vetmem.memory(&self.actor)
    }

    pub(super) fn cache(&self) -> Cache {
        self.vetmem.cache(&self.actor)
    }

    /// The same caller, pinned to the subject that a request names.
    pub(super) fn narrowed(&self, subject: Option<&str>) -> Result<Self> {
        let Some(subject) = subject else { return Ok(self.clone()) };
        Ok(Self { actor: self.vetmem.narrow(&self.actor, subject)?, ..self.clone() })
    }

    pub(super) fn page(&self, limit: Option<usize>, cursor: Option<i64>) -> Page {
        match (limit, cursor, self.reach) {
            (None, None, Reach::InProcess) => Page::all(),
            _ => Page::new(limit.unwrap_or(Page::default().limit), cursor),
        }
    }

    pub(super) fn check_row_count(&self, rows: usize) -> Result<()> {
        if self.reach == Reach::Remote && rows > MAX_REMOTE_ROWS {
            return Err(Error::Invalid(format!("a request may have {MAX_REMOTE_ROWS} rows")));
        }
        Ok(())
    }

    /// A program makes its own batches, in which a row's number would mean nothing to its user.
    pub(super) fn blame_row(&self, index: usize, error: Error) -> Error {
        match self.reach {
            Reach::InProcess => error,
            Reach::Remote => Error::Invalid(format!("rows[{index}]: {error}")),
        }
    }

    /// What this caller may be told of an error.
    pub(super) fn message_of(&self, error: &Error) -> String {
        if self.reach == Reach::InProcess || !error.is_internal() {
            return error.to_string();
        }
        tracing::error!(code = error.code(), cause = %error, "a row failed");
        "the server could not do this; its log has the cause".into()
    }
}
