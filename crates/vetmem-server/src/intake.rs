//! The one layer between any request with a key and its work: origin, key, role, size and deadline.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use tokio::time::{Instant, timeout_at};
use vetmem::ops::AnyOperation;

use crate::admission::{Admission, Lane, Ticket};
use crate::body;
use crate::observe::Observed;
use crate::rejection::{Dialect, Rejection};
use crate::room::Lease;

/// What a route asks of a request. Its handler takes an [`Admitted`].
#[derive(Clone)]
pub(crate) struct Terms {
    admission: Arc<Admission>,
    /// Says which role it needs.
    operation: Option<&'static dyn AnyOperation>,
    max_body_bytes: usize,
    own_origin: OwnOrigin,
    lane: Lane,
    /// `None` on a path that both providers have.
    dialect: Option<Dialect>,
}

/// Which hosts count as the server's own, for a request whose `Origin` is its `Host`.
#[derive(Clone, Copy, PartialEq)]
enum OwnOrigin {
    AnyHost,
    /// Under DNS rebinding, a page on another site looks like the server's own.
    Loopback,
}

/// When a request's time is up.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(Instant);

impl Deadline {
    pub(crate) async fn keep<T>(
        self,
        work: impl Future<Output = Result<T, Rejection>>,
    ) -> Result<T, Rejection> {
        let overdue = "this took longer than server.request_timeout_s; a write may yet take effect";
        self.or(StatusCode::GATEWAY_TIMEOUT, overdue, work).await
    }

    async fn or<T>(
        self,
        status: StatusCode,
        message: &str,
        work: impl Future<Output = Result<T, Rejection>>,
    ) -> Result<T, Rejection> {
        timeout_at(self.0, work).await.map_err(|_| Rejection::new(status, "timeout", message))?
    }
}

impl Terms {
    fn new(admission: &Arc<Admission>) -> Self {
        Self {
            admission: Arc::clone(admission),
            operation: None,
            max_body_bytes: admission.limits().max_body_bytes,
            own_origin: OwnOrigin::AnyHost,
            lane: Lane::Short,
            dialect: Some(Dialect::Own),
        }
    }

    pub(crate) fn of_operation(
        admission: &Arc<Admission>,
        operation: &'static dyn AnyOperation,
    ) -> Self {
        Self { operation: Some(operation), ..Self::new(admission) }
    }

    pub(crate) fn of_mcp(admission: &Arc<Admission>) -> Self {
        Self { own_origin: OwnOrigin::Loopback, ..Self::new(admission) }
    }

    pub(crate) fn of_conversation(admission: &Arc<Admission>) -> Self {
        let max_body_bytes = admission.vetmem.config().gateway.max_body_bytes;
        Self { max_body_bytes, lane: Lane::Conversation, ..Self::new(admission) }
    }

    pub(crate) fn spoken_in(self, dialect: Option<Dialect>) -> Self {
        Self { dialect, ..self }
    }

    /// `route`, behind these terms.
    pub(crate) fn guard<S: Clone + Send + Sync + 'static>(
        self,
        route: MethodRouter<S>,
    ) -> MethodRouter<S> {
        route.route_layer(middleware::from_fn_with_state(self, pass))
    }

    async fn admit(&self, request: Request) -> Result<Request, Rejection> {
        let admission = &self.admission;
        let (mut parts, unread) = request.into_parts();
        check_origin(admission, &parts.headers, self.own_origin)?;
        let deadline = Deadline(Instant::now() + admission.timeout());
        let observed = parts.extensions.get::<Observed>().cloned().unwrap_or_default();

        let admitting = admission.admit(&parts.headers, &observed.id, self.lane);
        let slow_key = "the key could not be checked in time";
        let ticket = deadline.or(StatusCode::GATEWAY_TIMEOUT, slow_key, admitting).await?;
        self.operation.iter().try_for_each(|operation| operation.permit(&ticket.caller))?;

        let length = unread.size_hint().upper();
        let leasing = async {
            let lease = admission.room.lease(ticket.caller.actor.tenant(), length);
            Ok(if self.lane == Lane::Conversation { Some(lease.await) } else { None })
        };
        let no_room = "too many large requests are under way";
        let lease = deadline.or(StatusCode::TOO_MANY_REQUESTS, no_room, leasing).await?;

        let reading = body::read(unread, self.max_body_bytes, admission.limits().max_body_values);
        let body =
            deadline.or(StatusCode::REQUEST_TIMEOUT, "the body came too slowly", reading).await?;
        observed.mark_body_read();

        let lease = lease.map(|lease| Arc::new(lease.shrunk_to(body.len())));
        let body = lease.iter().cloned().fold(body, |body, lease| lease.cover(body));
        parts.extensions.insert(Admitted { ticket, deadline, body, lease });
        Ok(Request::from_parts(parts, Body::empty()))
    }
}

/// A request that has met its route's terms.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub(crate) ticket: Ticket,
    pub(crate) deadline: Deadline,
    pub(crate) body: Bytes,
    /// A conversation's room, for what is made of its body.
    pub(crate) lease: Option<Arc<Lease>>,
}

/// It is taken out of the request, so that its place is free as soon as the handler lets it go.
impl<S: Sync> FromRequestParts<S> for Admitted {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        let admitted = parts.extensions.remove();
        admitted.ok_or_else(|| Rejection::unavailable("internal", "the route has no terms"))
    }
}

async fn pass(State(terms): State<Terms>, request: Request, next: Next) -> Response {
    let dialect = terms.dialect.unwrap_or_else(|| Dialect::of_caller(request.headers()));
    match terms.admit(request).await {
        Ok(admitted) => next.run(admitted).await,
        Err(rejection) => rejection.spoken_in(dialect).into_response(),
    }
}

/// A page on another site gets nothing, even if it has a key.
fn check_origin(
    admission: &Admission,
    headers: &HeaderMap,
    own_origin: OwnOrigin,
) -> Result<(), Rejection> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let origin = origin.to_str().unwrap_or_default();
    let host = origin.split_once("://").map(|(_, host)| host);
    let is_own = host
        .filter(|host| headers.get(header::HOST).is_some_and(|own| own == host))
        .is_some_and(|host| {
            let name = host
                .trim_end_matches(|sign: char| sign.is_ascii_digit())
                .strip_suffix(':')
                .unwrap_or(host);
            own_origin == OwnOrigin::AnyHost || ["localhost", "127.0.0.1", "[::1]"].contains(&name)
        });
    if is_own || admission.limits().allowed_origins.iter().any(|allowed| allowed == origin) {
        return Ok(());
    }
    Err(Rejection::forbidden("this origin is not in server.allowed_origins"))
}
