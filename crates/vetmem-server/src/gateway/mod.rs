//! OpenAI's and Anthropic's APIs, each in front of an upstream that speaks it.
//!
//! `routes` lists what is served. In `serve`, a request is screened, and its answer comes from the
//! cache, from the same request in `flights`, or from `upstream`; `relay` passes a stream on. Every
//! decision is made in [`vetmem::gateway`]. When a client hangs up, its future or its stream is
//! dropped, and the upstream call with it.

mod address;
mod events;
mod exchange;
mod flights;
mod relay;
mod routes;
mod serve;
mod upstream;

pub(crate) use self::routes::routes;
