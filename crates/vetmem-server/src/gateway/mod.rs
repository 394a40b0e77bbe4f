//! OpenAI's API, in front of an upstream that speaks it.
//!
//! A request is screened in its tenant's share like any other, and then moves to a share for long
//! calls. Its answer comes from the cache, from the same request in `flights`, or from `upstream`;
//! `relay` passes a stream on. Every decision is made in [`vetmem::gateway`]. When a client hangs up,
//! its future or its stream is dropped, and the upstream call with it.

mod exchange;
mod flights;
mod relay;
mod upstream;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Extension, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::json;
use vetmem::gateway::{ChatCompletions, Question, Relayed, Screened, Treatment, Turn, codes_in};
use vetmem::ops::Caller;

use self::exchange::Exchange;
use self::flights::{Flights, Joined};
use self::upstream::Upstream;
use crate::admission::{Admission, Ticket, workers};
use crate::body;
use crate::intake::{Admitted, Terms};
use crate::observe::Observed;
use crate::rejection::Rejection;
use crate::shares::Shares;

/// After waiting for so many calls that failed, a request makes its own.
const MAX_WAITS: usize = 2;

struct Gateway {
    admission: Arc<Admission>,
    upstream: Upstream,
    streams: Arc<Shares>,
    flights: Flights,
}

/// A request that has passed the controls.
struct Call {
    exchange: Exchange,
    body: Vec<u8>,
    treatment: Treatment,
    /// Unless the cache is not to be read.
    question: Option<Question>,
    request_id: String,
}

pub(crate) fn routes<S: Clone + Send + Sync + 'static>(
    admission: &Arc<Admission>,
) -> std::io::Result<Router<S>> {
    let settings = &admission.vetmem.config().gateway;
    let Some(url) = &settings.upstream else {
        let off = async || {
            let why = "this is the gateway's route, and gateway.upstream is not set";
            Rejection::new(StatusCode::NOT_FOUND, "not_found", why).for_openai()
        };
        return Ok(Router::new()
            .route("/v1/chat/completions", post(off))
            .route("/v1/models", get(off)));
    };
    let gateway = Gateway {
        admission: Arc::clone(admission),
        upstream: Upstream::new(url, settings, admission.limits().max_reply_bytes)?,
        streams: Shares::new(settings.max_streams, workers(&admission.vetmem)),
        flights: Flights::default(),
    };
    let chat = async |State(gateway): State<Arc<Gateway>>,
                      admitted,
                      headers,
                      Extension(observed): Extension<Observed>| {
        let request_id = [("x-vetmem-request", observed.id.clone())];
        let answer = gateway.converse(&ChatCompletions, admitted, headers, observed).await;
        (request_id, answer.map_err(Rejection::for_openai))
    };
    let models = async |State(gateway): State<Arc<Gateway>>, admitted: Admitted| {
        admitted.deadline.keep(gateway.models()).await.map_err(Rejection::for_openai)
    };
    let terms = Terms::of_conversation(admission).shaped(Rejection::for_openai);
    Ok(Router::new()
        .route("/v1/chat/completions", terms.clone().guard(post(chat)))
        .route("/v1/models", terms.guard(get(models)))
        .with_state(Arc::new(gateway)))
}

impl Gateway {
    async fn models(&self) -> Result<Response, Rejection> {
        Ok(self.upstream.read(self.upstream.models().await?).await?.into_response())
    }

    async fn converse(
        &self,
        protocol: &'static dyn Relayed,
        Admitted { ticket, deadline, body }: Admitted,
        headers: HeaderMap,
        observed: Observed,
    ) -> Result<Response, Rejection> {
        let call =
            deadline.keep(self.prepare(protocol, ticket, &headers, body, observed.id)).await?;
        let Treatment { cleaned, redacted, flagged } = call.treatment;
        let mut response = self.answer(call).await?;
        for (name, count) in [
            ("x-vetmem-cleaned", cleaned),
            ("x-vetmem-redacted", redacted),
            ("x-vetmem-flagged", flagged),
        ] {
            response.headers_mut().insert(name, count.into());
        }
        Ok(response)
    }

    async fn prepare(
        &self,
        protocol: &'static dyn Relayed,
        ticket: Ticket,
        headers: &HeaderMap,
        body: Bytes,
        request_id: String,
    ) -> Result<Call, Rejection> {
        let place =
            self.streams.enter(ticket.caller.actor.tenant(), 0, Instant::now()).map_err(|_| {
                Rejection::new(
                    StatusCode::TOO_MANY_REQUESTS,
                    "overloaded",
                    "too many calls are open; see gateway.max_streams",
                )
            })?;
        let is_on = self.admission.vetmem.config().gateway.cache;
        let may_read = is_on && !asks(headers, "no-cache");
        let may_store = is_on && !asks(headers, "no-store");
        let confirmed =
            headers.get_all("x-vetmem-confirm").iter().filter_map(|codes| codes.to_str().ok());
        let confirmed = confirmed.flat_map(codes_in).collect();
        let (turn, question) = ticket
            .work(move |caller| screen(caller, protocol, &body, confirmed, may_read || may_store))
            .await??;

        let Turn { request, treatment, editor, .. } = turn;
        let exchange = Exchange {
            ticket: ticket.moved_to(place),
            editor,
            protocol,
            delivery: protocol.delivery(&request),
            to_store: question.clone().filter(|_| may_store),
            flight: None,
            started: Instant::now(),
        };
        let body = serde_json::to_vec(&request)
            .map_err(|cause| Rejection::unavailable("internal", cause))?;
        Ok(Call { exchange, body, treatment, question: question.filter(|_| may_read), request_id })
    }

    async fn answer(&self, call: Call) -> Result<Response, Rejection> {
        let Call { mut exchange, body, question, request_id, .. } = call;
        let mut outcome = "bypass";
        if let Some(question) = question {
            outcome = "miss";
            let mut shared = None;
            for _ in 0..MAX_WAITS {
                match self.flights.join(&question.identity) {
                    Joined::Leads(flight) => exchange.flight = Some(flight),
                    Joined::Waits(waiter) => shared = waiter.outcome().await,
                }
                if exchange.flight.is_some() || shared.is_some() {
                    break;
                }
            }
            // Also after waiting, so that what was saved is counted.
            match (exchange.look_up(question).await, shared) {
                (Some((entry, completion)), _) => {
                    let completion = Arc::new(completion);
                    exchange.flight.take().into_iter().for_each(|flight| flight.land(&completion));
                    return Ok(labelled(
                        "hit",
                        ([("x-vetmem-entry", entry)], exchange.replay(&completion).await?),
                    ));
                }
                (None, Some(completion)) => {
                    return Ok(labelled("shared", exchange.replay(&completion).await?));
                }
                (None, None) => {}
            }
        }
        exchange.started = Instant::now();
        let reply = self.upstream.chat(body, &request_id).await?;
        if upstream::is_stream(&reply) {
            return Ok(labelled(
                outcome,
                relay::respond(reply, exchange, self.upstream.max_reply_bytes),
            ));
        }
        let mut reply = self.upstream.read(reply).await?;
        if let Some(completion) = reply.json() {
            exchange.conclude(completion.clone()).await;
            if !exchange.editor.is_idle() {
                reply.body = exchange.edit(completion).await?.to_string().into();
            }
        }
        Ok(labelled(outcome, (exchange.held(), reply)))
    }
}

/// Says where the answer came from.
fn labelled(outcome: &'static str, response: impl IntoResponse) -> Response {
    metrics::counter!("vetmem_decisions_total", "operation" => "chat", "outcome" => outcome)
        .increment(1);
    ([("x-vetmem-cache", outcome)], response).into_response()
}

fn asks(headers: &HeaderMap, directive: &str) -> bool {
    let lists = headers.get_all(header::CACHE_CONTROL).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|given| given.trim().eq_ignore_ascii_case(directive))
}

fn screen(
    Caller { vetmem, actor, .. }: &Caller,
    protocol: &'static dyn Relayed,
    body: &[u8],
    confirmed: Vec<String>,
    uses_cache: bool,
) -> Result<(Turn, Option<Question>), Rejection> {
    let request = body::parse_leniently(body)?;
    match Turn::screen(vetmem, actor, protocol, request, confirmed)? {
        Screened::Passed(turn) => {
            let question = uses_cache.then(|| Question::new(vetmem, actor, protocol, &turn));
            Ok((*turn, question))
        }
        Screened::Refused { violation, findings } => {
            metrics::counter!("vetmem_decisions_total", "operation" => "chat", "outcome" => "blocked").increment(1);
            let message = violation.finding.message;
            let refusal =
                Rejection::new(StatusCode::BAD_REQUEST, "content_policy_violation", message);
            Err(refusal.with("param", "messages".into()).with("findings", json!(&findings[..])))
        }
    }
}
