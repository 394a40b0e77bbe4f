use std::fmt::Display;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a file gave no text.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is not a kind of file that is read.
    #[error("{0}")]
    Unsupported(String),
    /// It is damaged, locked, or not what its name says.
    #[error("{0}")]
    Broken(String),
    /// It is past one of the limits.
    #[error("it has more than {most} {unit}, which is the limit")]
    TooLarge {
        /// The limit.
        most: usize,
        /// What that counts.
        unit: &'static str,
    },
    /// It could not be opened.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn broken(why: impl Into<String>) -> Self {
        Self::Broken(why.into())
    }

    /// For a parser's complaint about what should be `kind`.
    pub(crate) fn not<E: Display>(kind: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Broken(format!("it cannot be read as {kind}: {cause}"))
    }
}
