//! Erases what has expired, for as long as a server runs.

use std::time::Duration;

use vetmem::Vetmem;

use crate::admission::off_runtime;

/// The writer's name on the audit events of the server's own sweeps.
const SWEEPER: &str = "server";

pub(crate) async fn sweep_regularly(vetmem: Vetmem) {
    let interval = Duration::from_secs(vetmem.config().server.sweep_interval_s);
    if interval.is_zero() {
        return;
    }
    loop {
        let vetmem = vetmem.clone();
        if let Ok(Err(cause)) = off_runtime(move || vetmem.sweep(SWEEPER)).await {
            tracing::error!(%cause, "cannot erase what has expired");
        }
        tokio::time::sleep(interval).await;
    }
}
