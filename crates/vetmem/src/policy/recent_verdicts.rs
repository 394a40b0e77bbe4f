//! A chat sends its whole history with each turn, and only what is new need be screened.

use std::time::Duration;

use vetmem_guard::Verdict;

use crate::Result;
use crate::crypto::Tag;

const BUDGET_BYTES: u64 = 32 << 20;

/// They hold the text, and the originals of its pseudonyms, so they are not kept long.
const KEPT_FOR: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub(crate) struct RecentVerdicts(moka::sync::Cache<Tag, Weighed>);

#[derive(Clone)]
struct Weighed {
    verdict: Verdict,
    bytes: u32,
}

impl RecentVerdicts {
    pub(crate) fn new() -> Self {
        let builder =
            moka::sync::Cache::builder().max_capacity(BUDGET_BYTES).time_to_idle(KEPT_FOR);
        Self(builder.weigher(|_, kept: &Weighed| kept.bytes).build())
    }

    /// `key` must cover the text, and all that says how it is screened.
    pub(crate) fn get_or(
        &self,
        key: Tag,
        text: &str,
        screen: impl FnOnce() -> Result<Verdict>,
    ) -> Result<Verdict> {
        if let Some(kept) = self.0.get(&key) {
            return Ok(kept.verdict);
        }
        let verdict = screen()?;
        let bytes = 2 * text.len() + 400 * (1 + verdict.findings().len());
        self.0.insert(
            key,
            Weighed { verdict: verdict.clone(), bytes: bytes.try_into().unwrap_or(u32::MAX) },
        );
        Ok(verdict)
    }
}
