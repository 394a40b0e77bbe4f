use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vetmem_guard::{Guard, Recognizer, SecurityGuard, Verdict};

use crate::{Config, Error, Result};

/// Which controls a text is put through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScanAs {
    /// Those of `governance:`, as `remember` and `recall` apply them.
    #[default]
    Note,
    /// Those of `security:`, for a cache query.
    Query,
    /// Those of `security:`, for a cached response.
    Response,
}

/// The configured controls, with no store behind them.
pub struct Scanner {
    pub(crate) notes: Guard,
    pub(crate) cache: SecurityGuard,
    /// The fingerprints of the guards for queries and responses, together.
    pub(crate) cache_policy: String,
}

impl Scanner {
    pub(crate) fn new(config: &Config, names: Option<Arc<dyn Recognizer>>) -> Result<Self> {
        let notes = || Guard::for_notes(&config.governance, names).map_err(in_block("governance"));
        let cache = || SecurityGuard::new(&config.security).map_err(in_block("security"));
        // Not on the pool, whose threads a forked process does not have.
        let (notes, cache) = std::thread::scope(|scope| {
            let cache = scope.spawn(cache);
            (notes(), cache.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (notes, cache) = (notes?, cache?);
        let cache_policy = [cache.queries(), cache.responses()].map(Guard::fingerprint).concat();
        Ok(Self { notes, cache, cache_policy })
    }

    /// What would become of `text`.
    pub fn scan(&self, text: &str, scan_as: ScanAs) -> Result<Verdict> {
        Ok(self.guard(scan_as).screen("/text", text)?)
    }

    /// The cache's guard.
    pub fn security(&self) -> &SecurityGuard {
        &self.cache
    }

    /// The guard that [`Scanner::scan`] uses.
    pub fn guard(&self, scan_as: ScanAs) -> &Guard {
        match scan_as {
            ScanAs::Note => &self.notes,
            ScanAs::Query => self.cache.queries(),
            ScanAs::Response => self.cache.responses(),
        }
    }
}

/// A guard that cannot be built is a fault in the settings.
fn in_block(block: &str) -> impl Fn(vetmem_guard::Error) -> Error {
    move |error| match error {
        vetmem_guard::Error::Setting { .. } => Error::Config(format!("{block}.{error}")),
        _ => Error::Config(error.to_string()),
    }
}
