//! The router, called with no socket of its own.

mod fixture;
mod routing;
