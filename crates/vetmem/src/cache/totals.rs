//! Counts hits and what they saved. A hit must not wait for the disk, so a process adds its counts
//! to the store's every few seconds, and as it closes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::lookup::Lookup;
use crate::Result;
use crate::engine::Engine;
use crate::store::Session;

const SAVED_EVERY: Duration = Duration::from_secs(5);

/// What a tenant's lookups have come to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Totals {
    /// The hits.
    pub hits: u64,
    /// The misses.
    pub misses: u64,
    /// The `cost_tokens` of every answer that was served.
    pub saved_tokens: u64,
    /// Their `cost_s`.
    pub saved_s: f64,
    /// The misses, by reason.
    pub reasons: BTreeMap<String, u64>,
}

impl Totals {
    fn of(lookup: &Lookup) -> Self {
        Self {
            hits: lookup.matched.is_some().into(),
            misses: lookup.matched.is_none().into(),
            saved_tokens: lookup.saved.tokens.unwrap_or_default(),
            saved_s: lookup.saved.seconds.unwrap_or_default(),
            reasons: lookup.reason.iter().map(|reason| (reason.to_string(), 1)).collect(),
        }
    }

    fn add(&mut self, more: &Self) {
        self.hits += more.hits;
        self.misses += more.misses;
        self.saved_tokens = self.saved_tokens.saturating_add(more.saved_tokens);
        self.saved_s += more.saved_s;
        for (reason, count) in &more.reasons {
            *self.reasons.entry(reason.clone()).or_default() += count;
        }
    }

    fn read(session: &mut Session, tenant: &str) -> Result<Self> {
        let stored = session.totals(tenant)?;
        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }
}

pub(super) struct Tally {
    engine: Arc<Engine>,
    state: Mutex<State>,
}

struct State {
    of_process: HashMap<String, Totals>,
    unsaved: HashMap<String, Totals>,
    saved_at: Instant,
    saving: Option<JoinHandle<()>>,
}

impl Tally {
    pub(super) fn new(engine: Arc<Engine>) -> Self {
        let (of_process, unsaved) = Default::default();
        let state = State { of_process, unsaved, saved_at: Instant::now(), saving: None };
        Self { engine, state: Mutex::new(state) }
    }

    pub(super) fn count(&self, tenant: &str, lookup: &Lookup) {
        let one = Totals::of(lookup);
        let state = &mut *self.state.lock();
        for all in [&mut state.of_process, &mut state.unsaved] {
            match all.get_mut(tenant) {
                Some(totals) => totals.add(&one),
                None => drop(all.insert(tenant.into(), one.clone())),
            }
        }
        let is_idle = state.saving.as_ref().is_none_or(JoinHandle::is_finished);
        if is_idle && state.saved_at.elapsed() > SAVED_EVERY {
            state.start_saving(&self.engine);
        }
    }

    pub(super) fn of_process(&self, tenant: &str) -> Totals {
        self.state.lock().of_process.get(tenant).cloned().unwrap_or_default()
    }

    pub(super) fn of_store(&self, session: &mut Session, tenant: &str) -> Result<Totals> {
        let mut totals = Totals::read(session, tenant)?;
        self.state.lock().unsaved.get(tenant).into_iter().for_each(|unsaved| totals.add(unsaved));
        Ok(totals)
    }
}

impl State {
    fn start_saving(&mut self, engine: &Arc<Engine>) {
        let engine = Arc::clone(engine);
        let unsaved = std::mem::take(&mut self.unsaved);
        let save_all = move || {
            for (tenant, more) in unsaved {
                let saved = engine.store.write(&tenant, |txn| {
                    let mut totals = Totals::read(txn, &tenant)?;
                    totals.add(&more);
                    txn.set_totals(&tenant, &serde_json::json!(totals).to_string())
                });
                if let Err(cause) = saved {
                    return tracing::warn!(%cause, "the cache's counts could not be saved");
                }
            }
        };
        self.saved_at = Instant::now();
        self.saving = std::thread::Builder::new().name("vetmem-totals".into()).spawn(save_all).ok();
    }

    fn finish_saving(&mut self) {
        if self.saving.take().is_some_and(|saving| saving.join().is_err()) {
            tracing::warn!("the cache's counts could not be saved");
        }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        state.finish_saving();
        if !state.unsaved.is_empty() {
            state.start_saving(&self.engine);
            state.finish_saving();
        }
    }
}
