use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// vetmem could not do what was asked, and changed nothing. No message repeats a user's text.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is unknown or has a bad value.
    #[error("{0}")]
    Config(String),
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The tenant has no such record.
    #[error("{0}")]
    NotFound(String),
    /// The actor's role does not allow it.
    #[error("{0}")]
    Forbidden(String),
    /// The record exists, but fails its seal or today's rules.
    #[error("{0}")]
    Withheld(String),
    /// Doing it would undo a later change.
    #[error("{0}")]
    Conflict(String),
    /// The result would be larger than the actor may be given.
    #[error("{0}")]
    TooLarge(String),
    /// A model is missing, failed, or gave an unusable vector.
    #[error("{0}")]
    Model(String),
    /// The store's vectors come from another model.
    #[error(
        "the store was embedded with {stored}, but the configured model is {configured}; \
         configure that one again, or run `vetmem reindex`"
    )]
    #[non_exhaustive]
    ModelMismatch {
        /// The store's model.
        stored: String,
        /// The one in use.
        configured: String,
    },
    /// A control could not run.
    #[error(transparent)]
    Control(#[from] vetmem_guard::Error),
    /// The store's root key cannot be unwrapped.
    #[error("{0}")]
    WrongSecret(String),
    /// The database failed.
    #[error("{0}")]
    Store(String),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A recall ran past its deadline.
    #[error("recall took longer than governance.limits.recall_timeout_seconds ({0:?})")]
    Timeout(Duration),
}

impl Error {
    /// A stable name for the kind of error, as JSON output gives it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Config(_) => "config",
            Self::Invalid(_) => "invalid_input",
            Self::NotFound(_) => "not_found",
            Self::Forbidden(_) => "forbidden",
            Self::Withheld(_) => "withheld",
            Self::Conflict(_) => "conflict",
            Self::TooLarge(_) => "too_large",
            Self::Model(_) => "model",
            Self::ModelMismatch { .. } => "model_mismatch",
            Self::Control(_) => "control_failed",
            Self::WrongSecret(_) => "wrong_secret",
            Self::Store(_) => "store",
            Self::Io { .. } => "io",
            Self::Timeout(_) => "timeout",
        }
    }

    /// Whether the fault is the machine's or the operator's, and not the request's. Its message may
    /// then name files and hosts.
    pub(crate) fn is_internal(&self) -> bool {
        !matches!(
            self,
            Self::Invalid(_)
                | Self::NotFound(_)
                | Self::Forbidden(_)
                | Self::Withheld(_)
                | Self::Conflict(_)
                | Self::TooLarge(_)
                | Self::Timeout(_)
        )
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn model(cause: impl Display) -> Self {
        Self::Model(cause.to_string())
    }

    pub(crate) fn store(cause: impl Display) -> Self {
        Self::Store(cause.to_string())
    }
}
