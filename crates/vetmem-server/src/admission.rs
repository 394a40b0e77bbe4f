//! Decides whether a request gets in, before any of its body is read, and runs its work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, header};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use vetmem::Vetmem;
use vetmem::config::ServerConfig;
use vetmem::ops::{Caller, JsonReply};

use crate::rejection::Rejection;
use crate::room::Room;
use crate::routes::Route;
use crate::shares::{Busy, Place, Shares};

pub(crate) struct Admission {
    pub(crate) vetmem: Vetmem,
    pub(crate) shares: Arc<Shares>,
    /// The places of conversations, which may stay open for minutes.
    calls: Arc<Shares>,
    pub(crate) room: Room,
    /// Nobody's share can be charged for looking up a key, so that has workers of its own.
    key_checkers: Arc<Semaphore>,
}

/// Which share a request's place is in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Short,
    Conversation,
}

/// An admitted request. Its place is free again when the last clone is gone, which is after its
/// work has ended and its reply has been sent or given up.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub(crate) caller: Caller,
    workers: Arc<Semaphore>,
    pub(crate) place: Option<Arc<Place>>,
}

/// How many of one tenant's requests run at once. On PostgreSQL that leaves connections for others.
pub(crate) fn workers(vetmem: &Vetmem) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let store = &vetmem.config().store;
    let connections = store.url.as_ref().map_or(usize::MAX, |_| store.pool_size as usize / 2);
    (2 * cores).clamp(4, 32).min(connections).max(1)
}

pub(crate) async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work))
        .await
        .map_err(|cause| Rejection::unavailable("internal", cause))
}

/// The worker is taken for as long as the work goes on, even if its client has left.
async fn on_worker<T: Send + 'static>(
    queue: &'static str,
    workers: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    let started = Instant::now();
    let worker = Arc::clone(workers).acquire_owned().await;
    metrics::histogram!("vetmem_queue_wait_seconds", "queue" => queue).record(started.elapsed());
    off_runtime(move || {
        let _worker = worker;
        work()
    })
    .await
}

impl Admission {
    pub(crate) fn new(vetmem: Vetmem) -> Self {
        let shares = Shares::new(vetmem.config().server.max_concurrency, workers(&vetmem));
        let gateway = &vetmem.config().gateway;
        let calls = Shares::new(gateway.max_streams, workers(&vetmem));
        let room = Room::new(gateway.max_body_bytes);
        Self {
            shares,
            calls,
            room,
            key_checkers: Arc::new(Semaphore::new(workers(&vetmem))),
            vetmem,
        }
    }

    pub(crate) fn limits(&self) -> &ServerConfig {
        &self.vetmem.config().server
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.limits().request_timeout_s)
    }

    pub(crate) async fn admit(
        &self,
        headers: &HeaderMap,
        request_id: &str,
        lane: Lane,
    ) -> Result<Ticket, Rejection> {
        let unauthorized =
            |message| Rejection::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
        let credentials = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let apart = || {
            ["x-api-key", "api-key"].into_iter().find_map(|name| headers.get(name)?.to_str().ok())
        };
        let Some(secret) = bearer.map(|(_, secret)| secret).or_else(apart) else {
            return Err(unauthorized("send an API key as `Authorization: Bearer KEY`"));
        };
        let vetmem = self.vetmem.clone();
        let secret = secret.trim().to_owned();
        let actor =
            on_worker("keys", &self.key_checkers, move || vetmem.authenticate(&secret)).await??;
        let actor = actor.ok_or_else(|| unauthorized("the key is unknown, expired or revoked"))?;
        let actor =
            actor.with_request_id(request_id)?.with_max_result_bytes(self.limits().max_reply_bytes);

        tracing::Span::current().record("tenant", actor.tenant()).record("writer", actor.writer());
        let place = self.enter(actor.tenant(), lane)?;
        let caller = Caller::remote(self.vetmem.clone(), actor);
        Ok(Ticket { caller, workers: Arc::clone(&place.workers), place: Some(Arc::new(place)) })
    }

    fn enter(&self, tenant: &str, lane: Lane) -> Result<Place, Rejection> {
        let own = self.vetmem.config().tenants.get(tenant).and_then(|own| own.request_quota_rpm);
        let per_minute = own.unwrap_or(self.limits().request_quota_rpm);
        let now = Instant::now();
        let place = match lane {
            Lane::Short => self.shares.enter(tenant, per_minute, now),
            Lane::Conversation => self
                .shares
                .spend(tenant, per_minute, now)
                .and_then(|()| self.calls.enter(tenant, 0, now)),
        };
        place.map_err(|busy| {
            let (code, message) = match busy {
                Busy::Quota => {
                    ("rate_limited", format!("the tenant may make {per_minute} requests a minute"))
                }
                _ if lane == Lane::Conversation => {
                    ("overloaded", "too many calls are open; see gateway.max_streams".into())
                }
                Busy::Tenant => ("overloaded", "the tenant has too many requests under way".into()),
                Busy::Server => ("overloaded", "the server has too many requests under way".into()),
            };
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, code, message)
        })
    }
}

impl Ticket {
    /// For the one client on standard input, who needs no admitting.
    pub(crate) fn standing(caller: Caller) -> Self {
        Self { workers: Arc::new(Semaphore::new(workers(&caller.vetmem))), caller, place: None }
    }

    pub(crate) async fn run(
        self,
        route: &'static Route,
        fields: Map<String, Value>,
    ) -> Result<JsonReply, Rejection> {
        self.work(move |caller| route.call(caller, fields)).await?
    }

    /// Does what blocks, on one of the tenant's workers.
    pub(crate) async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let ticket = self.clone();
        on_worker("workers", &self.workers, move || {
            let ticket = ticket;
            work(&ticket.caller)
        })
        .await
    }
}
