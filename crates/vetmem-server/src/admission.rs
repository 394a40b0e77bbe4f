//! Decides whether a request gets in, before any of its body is read, and runs its work.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use vetmem::Vetmem;
use vetmem::config::ServerConfig;

use crate::operation::{Caller, Operation, Reply};
use crate::rejection::Rejection;

pub(crate) struct Admission {
    pub(crate) vetmem: Vetmem,
    under_way: Arc<Semaphore>,
    /// Admitted requests wait here for a thread, so that inference cannot crowd out key checks.
    workers: Arc<Semaphore>,
    /// Only tenants that have shown a key get an entry.
    tenants: Mutex<HashMap<String, Share>>,
}

/// One tenant's part of the server.
struct Share {
    under_way: Arc<Semaphore>,
    /// A bucket that holds a minute's requests, and refills steadily.
    tokens: f64,
    refilled: Instant,
}

/// An admitted request. Its places are free again when the last clone is gone, which is after
/// its work has ended even if its client has left.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub(crate) caller: Caller,
    workers: Arc<Semaphore>,
    _places: Arc<Vec<OwnedSemaphorePermit>>,
}

fn busy(code: &'static str, message: impl Into<String>) -> Rejection {
    Rejection::new(StatusCode::TOO_MANY_REQUESTS, code, message)
}

fn workers() -> Arc<Semaphore> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Arc::new(Semaphore::new((2 * cores).clamp(8, 64)))
}

pub(crate) async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| Rejection::unavailable("internal", cause))
}

impl Admission {
    pub(crate) fn new(vetmem: Vetmem) -> Self {
        let under_way = Arc::new(Semaphore::new(vetmem.config().server.max_concurrency));
        Self { vetmem, under_way, workers: workers(), tenants: Mutex::default() }
    }

    pub(crate) fn limits(&self) -> &ServerConfig {
        &self.vetmem.config().server
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.limits().request_timeout_s)
    }

    pub(crate) async fn admit(&self, headers: &HeaderMap) -> Result<Ticket, Rejection> {
        let unauthorized =
            |message| Rejection::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
        let credentials =
            headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let Some((_, secret)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(unauthorized("send an API key as `Authorization: Bearer KEY`"));
        };
        let place = Arc::clone(&self.under_way).try_acquire_owned();
        let place =
            place.map_err(|_| busy("overloaded", "the server has too many requests under way"))?;

        let (vetmem, secret) = (self.vetmem.clone(), secret.trim().to_owned());
        let (actor, place) = off_runtime(move || (vetmem.authenticate(&secret), place)).await?;
        let actor = actor?.ok_or_else(|| unauthorized("the key is unknown or revoked"))?;
        let places = Arc::new(vec![place, self.charge(actor.tenant())?]);
        let caller = Caller { vetmem: self.vetmem.clone(), actor };
        Ok(Ticket { caller, workers: Arc::clone(&self.workers), _places: places })
    }

    fn charge(&self, tenant: &str) -> Result<OwnedSemaphorePermit, Rejection> {
        let own = self.vetmem.config().tenants.get(tenant).and_then(|it| it.request_quota_rpm);
        let per_minute = own.unwrap_or(self.limits().request_quota_rpm) as f64;
        let mut tenants = self.tenants.lock();
        let share = tenants.entry(tenant.into()).or_insert_with(|| Share {
            under_way: Arc::new(Semaphore::new(self.limits().max_concurrency.div_ceil(2))),
            tokens: per_minute,
            refilled: Instant::now(),
        });
        if per_minute > 0.0 {
            let waited = std::mem::replace(&mut share.refilled, Instant::now()).elapsed();
            share.tokens = per_minute.min(share.tokens + per_minute * waited.as_secs_f64() / 60.0);
            if share.tokens < 1.0 {
                return Err(busy(
                    "rate_limited",
                    format!("the tenant may make {per_minute} requests a minute"),
                ));
            }
            share.tokens -= 1.0;
        }
        let place = Arc::clone(&share.under_way).try_acquire_owned();
        place.map_err(|_| busy("overloaded", "the tenant has too many requests under way"))
    }
}

impl Ticket {
    /// For the one client on standard input, who needs no admitting.
    pub(crate) fn standing(caller: Caller) -> Self {
        Self { caller, workers: workers(), _places: Arc::default() }
    }

    pub(crate) async fn run(
        self,
        operation: &'static Operation,
        fields: Map<String, Value>,
    ) -> Result<Reply, Rejection> {
        let worker = Arc::clone(&self.workers).acquire_owned().await;
        off_runtime(move || {
            let (ticket, _worker) = (self, worker);
            operation.call(&ticket.caller, fields)
        })
        .await?
    }
}
