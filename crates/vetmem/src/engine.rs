//! What notes and the cache both work with.

use crate::embed::Embedding;
use crate::hasher::Hasher;
use crate::index::Indexes;
use crate::store::Store;
use crate::{Config, Scanner};

pub(crate) struct Engine {
    pub(crate) config: Config,
    pub(crate) scanner: Scanner,
    pub(crate) embedding: Embedding,
    pub(crate) store: Store,
    pub(crate) indexes: Indexes,
}

impl Engine {
    pub(crate) fn hasher<'a>(&'a self, tenant: &'a str) -> Hasher<'a> {
        Hasher { keys: &self.store.keys, tenant }
    }
}
