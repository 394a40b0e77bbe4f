//! How the server is shared between tenants. Each has a quota, a number of requests that may be
//! under way, and workers of its own to run those, so no tenant ever queues behind another here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// The last quarter of the server's places are for tenants with fewer than this under way.
const FEW: usize = 2;

pub(crate) struct Shares {
    places: usize,
    workers_each: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    under_way: usize,
    /// Only tenants that have shown a key get an entry.
    tenants: HashMap<String, Share>,
}

struct Share {
    under_way: usize,
    workers: Arc<Semaphore>,
    /// A bucket that holds a minute's requests, and refills steadily.
    tokens: f64,
    refilled: Instant,
}

/// Why a request must come back later.
#[derive(Debug, PartialEq)]
pub(crate) enum Busy {
    Quota,
    Tenant,
    Server,
}

/// A request's place, which is free again when this is dropped.
pub(crate) struct Place {
    shares: Arc<Shares>,
    tenant: String,
    pub(crate) workers: Arc<Semaphore>,
}

impl Shares {
    pub(crate) fn new(places: usize, workers_each: usize) -> Arc<Self> {
        Arc::new(Self { places, workers_each, state: Mutex::default() })
    }

    /// A quota of zero is none.
    pub(crate) fn enter(
        self: &Arc<Self>,
        tenant: &str,
        per_minute: u64,
        now: Instant,
    ) -> Result<Place, Busy> {
        let State { under_way, tenants } = &mut *self.state.lock();
        let share = self.refilled(tenants, tenant, per_minute, now)?;
        let reserved = if share.under_way < FEW { 0 } else { self.places / 4 };
        if share.under_way >= self.places.div_ceil(2) {
            return Err(Busy::Tenant);
        } else if *under_way + reserved >= self.places {
            return Err(Busy::Server);
        }
        share.tokens -= 1.0;
        share.under_way += 1;
        *under_way += 1;
        Ok(Place {
            shares: Arc::clone(self),
            tenant: tenant.into(),
            workers: Arc::clone(&share.workers),
        })
    }

    /// Counts a request against the quota, whose place is in another share.
    pub(crate) fn spend(&self, tenant: &str, per_minute: u64, now: Instant) -> Result<(), Busy> {
        let mut state = self.state.lock();
        let share = self.refilled(&mut state.tenants, tenant, per_minute, now)?;
        share.tokens -= 1.0;
        Ok(())
    }

    /// The tenant's share, if its quota has room for one more.
    fn refilled<'a>(
        &self,
        tenants: &'a mut HashMap<String, Share>,
        tenant: &str,
        per_minute: u64,
        now: Instant,
    ) -> Result<&'a mut Share, Busy> {
        let per_minute = per_minute as f64;
        let share = tenants.entry(tenant.into()).or_insert_with(|| Share {
            under_way: 0,
            workers: Arc::new(Semaphore::new(self.workers_each)),
            tokens: per_minute,
            refilled: now,
        });
        let waited = now.saturating_duration_since(share.refilled);
        share.tokens = per_minute.min(share.tokens + per_minute * waited.as_secs_f64() / 60.0);
        share.refilled += waited;
        if per_minute > 0.0 && share.tokens < 1.0 { Err(Busy::Quota) } else { Ok(share) }
    }

    pub(crate) fn under_way(&self) -> usize {
        self.state.lock().under_way
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut state = self.shares.state.lock();
        state.under_way -= 1;
        state
            .tenants
            .entry(std::mem::take(&mut self.tenant))
            .and_modify(|share| share.under_way -= 1);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn fill(shares: &Arc<Shares>, tenant: &str) -> Vec<Place> {
        std::iter::from_fn(|| shares.enter(tenant, 0, Instant::now()).ok()).collect()
    }

    #[test]
    fn busy_tenants_together_leave_room_for_a_quiet_one() {
        let shares = Shares::new(16, 2);
        let [first, second] = ["a", "b"].map(|tenant| fill(&shares, tenant));
        assert_eq!((first.len(), second.len()), (8, 4));
        assert_eq!(shares.enter("a", 0, Instant::now()).err(), Some(Busy::Tenant));
        assert_eq!(shares.enter("b", 0, Instant::now()).err(), Some(Busy::Server));
        assert_eq!(fill(&shares, "quiet").len(), 2);
        drop((first, second));
        assert_eq!(shares.under_way(), 0);
    }

    #[test]
    fn a_tenant_s_workers_are_its_own() {
        let shares = Shares::new(16, 2);
        let [busy, also_busy, quiet] =
            ["a", "a", "b"].map(|tenant| shares.enter(tenant, 0, Instant::now()).unwrap());
        let _all = busy.workers.try_acquire_many(2).unwrap();
        assert!(also_busy.workers.try_acquire().is_err() && quiet.workers.try_acquire().is_ok());
    }

    #[test]
    fn a_quota_refills_steadily_up_to_a_minute_s_worth() {
        let shares = Shares::new(16, 2);
        let start = Instant::now();
        let admitted = |seconds| {
            let now = start + Duration::from_secs(seconds);
            (0..99).filter(|_| shares.enter("a", 6, now).is_ok()).count()
        };
        assert_eq!([0, 5, 20, 3600].map(admitted), [6, 0, 2, 6]);
    }
}
