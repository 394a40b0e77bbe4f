//! Bounds the bytes of the conversations that are in memory at once. A request waits for its room.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many bodies of the largest size fit, in one tenant's room and in the server's.
const BODIES_EACH: usize = 2;
const BODIES_IN_ALL: usize = 8;

/// Room is counted in these, since a semaphore gives out at most `u32::MAX` at a time.
const UNIT_BYTES: usize = 1024;

pub(crate) struct Room {
    largest: usize,
    all: Arc<Semaphore>,
    /// Only tenants that have shown a key get an entry.
    tenants: Mutex<HashMap<String, Arc<Semaphore>>>,
}

/// Room for one body, which is free again when this is dropped.
pub(crate) struct Lease {
    permits: Vec<OwnedSemaphorePermit>,
}

struct Leased {
    bytes: Bytes,
    _lease: Arc<Lease>,
}

fn units(bytes: usize) -> u32 {
    bytes.div_ceil(UNIT_BYTES).try_into().unwrap_or(u32::MAX)
}

impl Room {
    pub(crate) fn new(max_body_bytes: usize) -> Self {
        let all = Semaphore::new(BODIES_IN_ALL * units(max_body_bytes) as usize);
        Self { largest: max_body_bytes, all: Arc::new(all), tenants: Mutex::default() }
    }

    /// A body that states no length may be of the largest.
    pub(crate) async fn lease(&self, tenant: &str, length: Option<u64>) -> Lease {
        let bytes = length.and_then(|length| length.try_into().ok()).unwrap_or(usize::MAX);
        let new = || Arc::new(Semaphore::new(BODIES_EACH * units(self.largest) as usize));
        let own = Arc::clone(self.tenants.lock().entry(tenant.into()).or_insert_with(new));
        let mut permits = Vec::new();
        for room in [own, Arc::clone(&self.all)] {
            permits.extend(room.acquire_many_owned(units(bytes.min(self.largest))).await);
        }
        Lease { permits }
    }
}

impl Lease {
    /// Gives back what a body of this size does not need.
    pub(crate) fn shrunk_to(mut self, bytes: usize) -> Self {
        for permit in &mut self.permits {
            drop(permit.split(permit.num_permits().saturating_sub(units(bytes) as usize)));
        }
        self
    }

    /// `bytes`, which keep the room taken for as long as they live.
    pub(crate) fn cover(self: Arc<Self>, bytes: Bytes) -> Bytes {
        Bytes::from_owner(Leased { bytes, _lease: self })
    }
}

impl AsRef<[u8]> for Leased {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_tenant_waits_for_its_own_room_and_no_other_does() {
        let room = Room::new(10 * UNIT_BYTES);
        let has_room = |tenant| room.lease(tenant, Some(1)).now_or_never().is_some();
        let (first, second) = (room.lease("a", None).await, room.lease("a", Some(1 << 40)).await);
        let body = Arc::new(first).cover(Bytes::from("{}"));
        assert!(!has_room("a") && has_room("b"));
        drop(body);
        assert!(has_room("a"));
        let _held = (room.lease("a", None).await, second.shrunk_to(1));
        assert!(has_room("a"));
    }
}
