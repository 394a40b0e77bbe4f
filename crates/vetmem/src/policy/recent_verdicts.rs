//! A chat sends its whole history with each turn, and only what is new need be screened.

use std::time::Duration;

use sha2::{Digest, Sha256};

/// A verdict may hold its text, and the originals of its pseudonyms, so none is kept long.
const KEPT_FOR: Duration = Duration::from_mins(10);

type Kept<T> = moka::sync::Cache<[u8; 32], (T, u32)>;

/// What the controls lately made of texts, in all tenants.
#[derive(Clone)]
pub(crate) struct VerdictCache<T> {
    kept: Kept<T>,
    /// Roughly the memory that a verdict takes.
    bytes_of: fn(&T) -> usize,
}

/// One tenant's share of a [`VerdictCache`], or with no store, nothing.
pub(crate) struct RecentVerdicts<T>(Option<(VerdictCache<T>, String)>);

impl<T: Clone + Send + Sync + 'static> VerdictCache<T> {
    pub(crate) fn new(budget_bytes: u64, bytes_of: fn(&T) -> usize) -> Self {
        let builder =
            moka::sync::Cache::builder().max_capacity(budget_bytes).time_to_idle(KEPT_FOR);
        Self { kept: builder.weigher(|_, (_, bytes): &(T, u32)| *bytes).build(), bytes_of }
    }

    pub(crate) fn of_tenant(&self, tenant: &str) -> RecentVerdicts<T> {
        RecentVerdicts(Some((self.clone(), tenant.into())))
    }
}

impl<T: Clone + Send + Sync + 'static> RecentVerdicts<T> {
    pub(crate) fn none() -> Self {
        Self(None)
    }

    /// `purpose` must cover all that says how `text` is screened.
    pub(crate) fn get_or(&self, purpose: &str, text: &str, screen: impl FnOnce() -> T) -> T {
        let Ok(verdict) =
            self.try_get_or(purpose, text, || Ok::<_, std::convert::Infallible>(screen()));
        verdict
    }

    /// As [`RecentVerdicts::get_or`]. A failure is not kept.
    pub(crate) fn try_get_or<E>(
        &self,
        purpose: &str,
        text: &str,
        screen: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        const OVERHEAD_BYTES: usize = 300;
        let Some((cache, tenant)) = &self.0 else { return screen() };
        let key = Sha256::new_with_prefix(format!("{tenant}\0{purpose}\0"))
            .chain_update(text)
            .finalize()
            .into();
        if let Some((verdict, _)) = cache.kept.get(&key) {
            return Ok(verdict);
        }
        let verdict = screen()?;
        let bytes = OVERHEAD_BYTES + (cache.bytes_of)(&verdict);
        cache.kept.insert(key, (verdict.clone(), bytes.try_into().unwrap_or(u32::MAX)));
        Ok(verdict)
    }
}
