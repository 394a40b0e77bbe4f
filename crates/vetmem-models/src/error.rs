use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A model could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(
        "the model file {} is missing, and {why}; run `vetmem models pull` where there is a \
         network, and point models.dir at a copy of its folder",
        path.display()
    )]
    Missing { path: PathBuf, why: String },
    #[error("the model file {} cannot be used: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
    #[error("inference failed: {0}")]
    Inference(String),
    #[error("the embeddings endpoint failed: {0}")]
    Endpoint(String),
    #[error("the embeddings endpoint failed: http status: {0}")]
    Status(u16),
}

impl Error {
    pub(crate) fn unusable<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Unusable { path: path.into(), cause: cause.to_string() }
    }

    pub(crate) fn inference(cause: impl Display) -> Self {
        Self::Inference(cause.to_string())
    }
}
