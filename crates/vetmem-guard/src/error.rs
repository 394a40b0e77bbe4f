use std::path::PathBuf;

/// An error from code that the caller plugged in.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A control could not be set up or could not run. A refusal is a [`Violation`](crate::Violation).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has a value that cannot work.
    #[error("{key}: {problem}")]
    #[non_exhaustive]
    Setting {
        /// The setting's path within its block, such as `pii.language`.
        key: &'static str,
        /// What is wrong, and what is allowed.
        problem: String,
    },
    /// A file of rules or patterns cannot be used.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Rules {
        /// The file.
        path: PathBuf,
        /// What is wrong, naming the rule or line.
        problem: String,
    },
    /// A PII recogniser failed, so the text is unscreened.
    #[error("the PII recogniser {name} failed: {cause}")]
    #[non_exhaustive]
    Recognizer {
        /// The recogniser's name.
        name: String,
        /// Its error.
        cause: BoxError,
    },
}

impl Error {
    pub(crate) fn setting(key: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { key, problem: problem.into() }
    }
}
