//! Accepts connections until a signal comes, and then lets their requests finish.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use vetmem::{Config, Vetmem};

use crate::admission::Admission;
use crate::http;
use crate::patience::Patient;
use crate::sweeper::sweep_regularly;

/// A connection that takes longer to send a request's headers, or idles this long, is closed.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HEADER_BYTES: usize = 64 * 1024;
const LATENCY_BUCKETS: [f64; 9] = [0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];

/// Serves until SIGTERM or Ctrl-C. `on_ready` is called once those would be handled.
pub fn serve(
    vetmem: Vetmem,
    listener: std::net::TcpListener,
    on_ready: impl FnOnce(),
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    // The usual limit of 1,024 is less than the streams alone may need, at two each.
    if let Err(cause) = rlimit::increase_nofile_limit(2 * max_connections(&vetmem) as u64 + 256) {
        tracing::warn!(%cause, "the limit on open files could not be raised");
    }
    // It outlives the runtime, as closing a store may block.
    let admission = Arc::new(Admission::new(vetmem));
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        let stop = stop_signal()?;
        on_ready();
        tokio::spawn(sweep_regularly(admission.vetmem.clone()));
        accept(&admission, TcpListener::from_std(listener)?, stop).await
    });
    // Work that is stuck in the store has been acknowledged to nobody.
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

/// Streams must not take the connections of short requests.
fn max_connections(vetmem: &Vetmem) -> usize {
    let Config { server, gateway, .. } = vetmem.config();
    server.max_connections + if gateway.is_on() { gateway.max_streams } else { 0 }
}

async fn accept(
    admission: &Arc<Admission>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(&LATENCY_BUCKETS)
        .and_then(PrometheusBuilder::install_recorder);
    let metrics = recorder.map_err(io::Error::other)?;
    let service = TowerToHyperService::new(http::router(Arc::clone(admission), metrics.clone())?);
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES);

    let open = GracefulShutdown::new();
    let room = Arc::new(Semaphore::new(max_connections(&admission.vetmem)));
    let mut stop = std::pin::pin!(stop);
    let mut upkeep = tokio::time::interval(Duration::from_secs(5));
    loop {
        let next = async { (Arc::clone(&room).acquire_owned().await, listener.accept().await) };
        tokio::select! {
            () = &mut stop => break,
            _ = upkeep.tick() => metrics.run_upkeep(),
            (place, accepted) = next => match accepted {
                Ok((stream, _)) => {
                    // A client that has already gone is no concern of ours.
                    let _ = stream.set_nodelay(true);
                    let stream = Patient::new(stream, Duration::from_secs_f64(admission.limits().write_timeout_s));
                    // The last connections are for one request each, so idle ones cannot take all.
                    protocol.keep_alive(room.available_permits() >= max_connections(&admission.vetmem) / 4);
                    let connection = open.watch(protocol.serve_connection(TokioIo::new(stream), service.clone()));
                    tokio::spawn(async move { drop((connection.await, place)) });
                }
                Err(cause) => {
                    tracing::error!(%cause, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    let patience = Duration::from_secs_f64(admission.limits().shutdown_timeout_s);
    if tokio::time::timeout(patience, open.shutdown()).await.is_err() {
        tracing::warn!("requests were cut off, as server.shutdown_timeout_s has passed");
    }
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
