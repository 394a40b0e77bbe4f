//! vetmem over HTTP and MCP, the gateway, and the review console.
//!
//! `routes` gives each operation of the library's table its path. The OpenAPI document and the MCP
//! tools are made from that list. `admission` lets a request in by its tenant's share, and its work
//! then runs off the async runtime, where the library gives tenants turns at the models and the
//! store.
//!
//! This crate promises its routes and tools, and no Rust API.

mod admission;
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
mod patience;
mod rejection;
mod room;
mod routes;
mod shares;
mod stdin;
mod sweeper;
#[cfg(test)]
mod tests;

pub use listen::serve;
pub use mcp::serve_mcp_on_stdio;
