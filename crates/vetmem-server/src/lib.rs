//! vetmem over HTTP and MCP, the gateway, and the review console.
//!
//! Each thing that a client can ask is one `Operation` in `api`, with its role and its request
//! and reply types. The routes, the OpenAPI document and the MCP tools are all made from that
//! list. `admission` lets a request in by its tenant's share, and its work then runs off the async
//! runtime, where the library gives tenants turns at the models and the store.
//!
//! This crate promises its routes and tools, and no Rust API.

mod admission;
mod api;
mod body;
mod console;
mod gateway;
mod health;
mod http;
mod intake;
mod listen;
mod litellm;
mod mcp;
mod observe;
mod openapi;
mod operation;
mod patience;
mod rejection;
mod shares;
mod stdin;

pub use listen::serve;
pub use mcp::serve_mcp_on_stdio;
