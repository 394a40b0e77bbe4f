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
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::json;
use vetmem::gateway::{Question, Refused, Speaker, Treatment, Turn};

use self::exchange::Exchange;
use self::flights::{Flights, Joined};
use self::upstream::Upstream;
use crate::admission::{Admission, Ticket, workers};
use crate::body;
use crate::intake::{Terms, check_origin, within_limits};
use crate::observe::Observed;
use crate::operation::Caller;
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
    let chat = async |State(gateway): State<Arc<Gateway>>, request| {
        gateway.chat(request).await.map_err(Rejection::for_openai)
    };
    let models = async |State(gateway): State<Arc<Gateway>>, request| {
        gateway.models(request).await.map_err(Rejection::for_openai)
    };
    Ok(Router::new()
        .route("/v1/chat/completions", post(chat))
        .route("/v1/models", get(models))
        .with_state(Arc::new(gateway)))
}

impl Gateway {
    async fn models(&self, request: Request) -> Result<Response, Rejection> {
        check_origin(&self.admission, request.headers(), true)?;
        let terms = Terms::of(&self.admission, None);
        within_limits(&self.admission, terms, request, async |_ticket, _, _| {
            Ok(self.upstream.read(self.upstream.models().await?).await?.into_response())
        })
        .await
    }

    async fn chat(&self, request: Request) -> Result<Response, Rejection> {
        check_origin(&self.admission, request.headers(), true)?;
        let terms = Terms::of_chat(&self.admission);
        let call = within_limits(&self.admission, terms, request, async |ticket, parts, body| {
            let request_id = parts.extensions.get::<Observed>().map(|observed| observed.id.clone());
            self.prepare(ticket, &parts.headers, body, request_id.unwrap_or_default()).await
        })
        .await?;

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
        let (turn, question) =
            ticket.work(move |caller| screen(caller, &body, may_read || may_store)).await??;

        let Turn { request, treatment, originals } = turn;
        let exchange = Exchange {
            ticket: ticket.moved_to(place),
            originals,
            is_streamed: request["stream"] == true,
            wants_usage: request["stream_options"]["include_usage"] == true,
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
                        ([("x-vetmem-entry", entry)], exchange.replay(&completion)),
                    ));
                }
                (None, Some(completion)) => {
                    return Ok(labelled("shared", exchange.replay(&completion)));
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
        if let Some(mut completion) = reply.json() {
            exchange.conclude(completion.clone()).await;
            if !exchange.originals.is_empty() {
                exchange.originals.restore(&mut completion);
                reply.body = completion.to_string().into();
            }
        }
        Ok(labelled(outcome, reply))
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
    Caller { vetmem, actor }: &Caller,
    body: &[u8],
    uses_cache: bool,
) -> Result<(Turn, Option<Question>), Rejection> {
    let request = body::parse_leniently(body)?;
    let speaker = Speaker::of(actor, &request);
    let turn = vetmem.screen_chat(actor, request)?.map_err(|Refused { violation, findings }| {
        metrics::counter!("vetmem_decisions_total", "operation" => "chat", "outcome" => "blocked")
            .increment(1);
        Rejection::new(
            StatusCode::BAD_REQUEST,
            "content_policy_violation",
            violation.finding.message,
        )
        .with("param", "messages".into())
        .with("findings", json!(&findings[..]))
    })?;
    let question = uses_cache.then(|| Question::new(vetmem, actor, &turn.request, speaker));
    Ok((turn, question))
}
