//! Lets identical requests wait for one upstream call.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

type Outcome = Option<Arc<Value>>;

#[derive(Clone, Default)]
pub(super) struct Flights(Arc<Mutex<HashMap<String, watch::Receiver<Outcome>>>>);

pub(super) enum Joined {
    Leads(Flight),
    Waits(Waiter),
}

/// A call that is under way. If it is dropped before it lands, those who wait get nothing.
pub(super) struct Flight {
    flights: Flights,
    identity: String,
    outcome: watch::Sender<Outcome>,
}

pub(super) struct Waiter(watch::Receiver<Outcome>);

impl Flights {
    pub(super) fn join(&self, identity: &str) -> Joined {
        let mut under_way = self.0.lock();
        if let Some(outcome) = under_way.get(identity) {
            return Joined::Waits(Waiter(outcome.clone()));
        }
        let (outcome, waiters) = watch::channel(None);
        under_way.insert(identity.into(), waiters);
        Joined::Leads(Flight { flights: self.clone(), identity: identity.into(), outcome })
    }
}

impl Flight {
    pub(super) fn land(self, completion: &Arc<Value>) {
        self.outcome.send_replace(Some(Arc::clone(completion)));
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.flights.0.lock().remove(&self.identity);
    }
}

impl Waiter {
    pub(super) async fn outcome(mut self) -> Outcome {
        self.0.wait_for(Option::is_some).await.ok()?.clone()
    }
}
