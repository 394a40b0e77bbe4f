//! Erases what has expired, for as long as a store is open.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use vetmem::{Error, Result, Vetmem};

/// The writer's name on the audit events of these sweeps.
const SWEEPER: &str = "sweeper";

/// An open store, whose sweeps end when this is dropped.
pub(crate) struct Swept {
    pub(crate) vetmem: Arc<Vetmem>,
    _stop: Sender<()>,
}

impl Swept {
    /// The first sweep is done at once, as a script may end long before the next.
    pub(crate) fn new(vetmem: Vetmem) -> Result<Self> {
        let interval = Duration::from_secs(vetmem.config().server.sweep_interval_s);
        let vetmem = Arc::new(vetmem);
        let (stop, stopped) = mpsc::channel();
        if !interval.is_zero() {
            sweep(&vetmem);
            let store = Arc::downgrade(&vetmem);
            let keep_sweeping = move || {
                while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    store.upgrade().inspect(|vetmem| sweep(vetmem));
                }
            };
            let spawned = thread::Builder::new().name("vetmem-sweep".into()).spawn(keep_sweeping);
            spawned.map_err(|cause| Error::Store(format!("cannot start sweeping: {cause}")))?;
        }
        Ok(Self { vetmem, _stop: stop })
    }
}

fn sweep(vetmem: &Vetmem) {
    let swept = vetmem
        .has_expired_records()
        .and_then(|is_due| is_due.then(|| vetmem.sweep(SWEEPER)).transpose());
    if let Err(cause) = swept {
        tracing::error!(target: "vetmem", %cause, "cannot erase what has expired");
    }
}
