//! One request, from its screening to its answer.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use vetmem::gateway::{
    Delivery, Editor, Protocol, Question, Relayed, Responses, Screened, Treatment, Turn,
    UpstreamIds, codes_in,
};
use vetmem::ops::Caller;

use super::address::Errand;
use super::exchange::Exchange;
use super::flights::{Flights, Joined};
use super::relay;
use super::upstream::{Upstream, is_stream};
use crate::admission::{Admission, Ticket};
use crate::body;
use crate::intake::Admitted;
use crate::rejection::{Dialect, Rejection};

/// After waiting for so many calls that failed, a request makes its own.
const MAX_WAITS: usize = 2;

pub(super) struct Gateway {
    openai: Option<Upstream>,
    anthropic: Option<Upstream>,
    flights: Flights,
}

/// What the gateway does with a route's requests.
#[derive(Clone, Copy)]
pub(super) enum Handling {
    /// The model answers it, so it is screened, and its answer is edited and may be cached.
    Answered(&'static dyn Relayed),
    /// It has text and gets none back, so it is only screened.
    Screened(&'static dyn Protocol),
    /// It is about a response that the upstream keeps, by that response's id.
    Kept,
    /// It has no text.
    Passed,
}

/// A request that has passed the controls.
struct Call {
    ticket: Ticket,
    body: Bytes,
    editor: Editor,
    treatment: Treatment,
    delivery: Delivery,
    /// Unless the cache is not for it.
    question: Option<Question>,
}

impl Gateway {
    pub(super) fn new(admission: &Admission) -> std::io::Result<Self> {
        let settings = &admission.vetmem.config().gateway;
        let of = |dialect| Upstream::of(dialect, settings, admission.limits().max_reply_bytes);
        Ok(Self {
            openai: of(Dialect::OpenAi)?,
            anthropic: of(Dialect::Anthropic)?,
            flights: Flights::default(),
        })
    }

    pub(super) async fn serve(
        &self,
        handling: Handling,
        errand: Errand,
        admitted: Admitted,
    ) -> Result<Response, Rejection> {
        let upstream =
            if errand.dialect == Dialect::Anthropic { &self.anthropic } else { &self.openai };
        let Some(upstream) = upstream else {
            let why = "this is the gateway's route, and gateway.upstream is not set";
            return Err(Rejection::new(StatusCode::NOT_FOUND, "not_found", why));
        };
        match handling {
            Handling::Answered(protocol) => {
                let call = screen(protocol, Some(protocol), upstream, &errand, admitted).await?;
                let counts = counts(call.treatment);
                Ok((counts, self.answer(protocol, upstream, &errand, call).await?).into_response())
            }
            Handling::Screened(protocol) => {
                let Call { body, mut editor, treatment, ticket: _place, .. } =
                    screen(protocol, None, upstream, &errand, admitted).await?;
                let mut reply = upstream.read(upstream.send(&errand, Some(body)).await?).await?;
                if let Some(mut kept) = protocol.can_be_continued().then(|| reply.json()).flatten()
                {
                    protocol.edit(&mut kept, &mut editor);
                    reply.body = kept.to_string().into();
                }
                Ok((counts(treatment), reply).into_response())
            }
            Handling::Kept => fetch_kept(upstream, errand, admitted.ticket).await,
            Handling::Passed => {
                let passing = async { upstream.read(upstream.send(&errand, None).await?).await };
                Ok(admitted.deadline.keep(passing).await?.into_response())
            }
        }
    }

    async fn answer(
        &self,
        protocol: &'static dyn Relayed,
        upstream: &Upstream,
        errand: &Errand,
        Call { ticket, body, editor, delivery, question, .. }: Call,
    ) -> Result<Response, Rejection> {
        let mut exchange = Exchange::new(ticket, editor, protocol, errand.dialect, delivery);
        exchange.to_store = question.clone().filter(|_| !asks(&errand.headers, "no-store"));
        let question = question.filter(|_| !asks(&errand.headers, "no-cache"));
        if let Some(question) = &question
            && let Some(response) = self.answer_again(&mut exchange, question).await?
        {
            return Ok(response);
        }
        exchange.started = Instant::now();
        let reply = upstream.send(errand, Some(body)).await?;
        let outcome = if question.is_some() { "miss" } else { "bypass" };
        Ok(labelled(outcome, pass_on(upstream, reply, exchange).await?))
    }

    /// The answer of the cache, or of the same request that is under way.
    async fn answer_again(
        &self,
        exchange: &mut Exchange,
        question: &Question,
    ) -> Result<Option<Response>, Rejection> {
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
        Ok(match (exchange.look_up(question.clone()).await, shared) {
            (Some((entry, completion)), _) => {
                let completion = Arc::new(completion);
                exchange.flight.take().into_iter().for_each(|flight| flight.land(&completion));
                let response = exchange.replay(question, &completion).await?;
                Some(labelled("hit", ([("x-vetmem-entry", entry)], response)))
            }
            (None, Some(completion)) => {
                Some(labelled("shared", exchange.replay(question, &completion).await?))
            }
            (None, None) => None,
        })
    }
}

async fn pass_on(
    upstream: &Upstream,
    reply: reqwest::Response,
    exchange: Exchange,
) -> Result<Response, Rejection> {
    if is_stream(&reply) {
        return Ok(relay::respond(reply, exchange, upstream.max_reply_bytes));
    }
    exchange.pass_on(upstream.read(reply).await?).await
}

async fn fetch_kept(
    upstream: &Upstream,
    mut errand: Errand,
    ticket: Ticket,
) -> Result<Response, Rejection> {
    let Some(ids) = UpstreamIds::of(&ticket.caller.vetmem, &ticket.caller.actor) else {
        let why = "a kept response cannot be traced or restored; send the whole history instead";
        return Err(Rejection::invalid(why));
    };
    errand.id = errand.id.map(|id| ids.open(&id)).transpose()?;
    let editor = Editor::default().binding(Some(ids));
    let exchange = Exchange::new(ticket, editor, &Responses, errand.dialect, Delivery::Whole);
    pass_on(upstream, upstream.send(&errand, None).await?, exchange).await
}

fn counts(Treatment { cleaned, redacted, flagged }: Treatment) -> [(&'static str, usize); 3] {
    [("x-vetmem-cleaned", cleaned), ("x-vetmem-redacted", redacted), ("x-vetmem-flagged", flagged)]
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

/// `relayed` is the same protocol, on a route that the model answers.
async fn screen(
    protocol: &'static dyn Protocol,
    relayed: Option<&'static dyn Relayed>,
    upstream: &Upstream,
    errand: &Errand,
    Admitted { ticket, deadline, body, lease }: Admitted,
) -> Result<Call, Rejection> {
    let confirmed =
        errand.headers.get_all("x-vetmem-confirm").iter().filter_map(|codes| codes.to_str().ok());
    let confirmed = confirmed.flat_map(codes_in).collect();
    let (envelope, own_ticket) = (upstream.envelope(errand), ticket.clone());
    let work = move |Caller { vetmem, actor, .. }: &Caller| {
        let request = body::parse_leniently(&body)?;
        drop(body);
        let turn = passed(Turn::screen(vetmem, actor, protocol, request, confirmed)?)?;
        let body = serde_json::to_vec(&turn.request)
            .map_err(|cause| Rejection::unavailable("internal", cause))?;
        Ok(Call {
            ticket: own_ticket,
            body: lease.into_iter().fold(body.into(), |body, lease| lease.cover(body)),
            question: relayed
                .and_then(|relayed| Question::new(vetmem, actor, relayed, &turn, &envelope)),
            delivery: relayed.map_or(Delivery::Whole, |relayed| relayed.delivery(&turn.request)),
            treatment: turn.treatment,
            editor: turn.editor,
        })
    };
    deadline.keep(ticket.work(work)).await?
}

fn passed(screened: Screened) -> Result<Turn, Rejection> {
    let (violation, findings) = match screened {
        Screened::Passed(turn) => return Ok(*turn),
        Screened::Refused { violation, findings } => (violation, findings),
    };
    metrics::counter!("vetmem_decisions_total", "operation" => "chat", "outcome" => "blocked")
        .increment(1);
    let field = violation.finding.field.split('/').nth(1).filter(|field| !field.is_empty()).into();
    let refusal = Rejection::new(
        StatusCode::BAD_REQUEST,
        "content_policy_violation",
        violation.finding.message,
    );
    Err(refusal.with("param", field).with("findings", json!(&findings[..])))
}
