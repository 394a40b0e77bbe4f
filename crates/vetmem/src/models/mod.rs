//! Choosing and loading the models that the settings name. `vetmem-models` runs them.

pub(crate) mod embed;
pub(crate) mod name_finder;

pub use self::embed::Embedder;
pub(crate) use self::embed::{Embedded, Embedding, Model, Vectors, cosine};
