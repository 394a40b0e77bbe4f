//! What notes and the cache both work with.

use vetmem_guard::Guard;
use zeroize::Zeroizing;

use crate::crypto::Hasher;
use crate::index::Indexes;
use crate::models::Embedding;
use crate::store::Store;
use crate::{Config, ScanAs, Scanner};

pub(crate) struct Engine {
    pub(crate) config: Config,
    pub(crate) scanner: Scanner,
    pub(crate) embedding: Embedding,
    pub(crate) store: Store,
    pub(crate) indexes: Indexes,
}

impl Engine {
    /// One of the tenant's guards, which gives that tenant's pseudonyms.
    pub(crate) fn guard(&self, tenant: &str, scan_as: ScanAs) -> Guard {
        let key = Zeroizing::new(self.hasher(tenant).signer("pseudonym").tag());
        self.scanner.for_tenant(tenant).guard(scan_as).with_pseudonym_key(&*key)
    }

    pub(crate) fn hasher<'a>(&'a self, tenant: &'a str) -> Hasher<'a> {
        Hasher { keys: &self.store.keys, tenant }
    }
}
