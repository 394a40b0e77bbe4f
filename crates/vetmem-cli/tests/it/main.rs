//! The real binary, with the real model.
#![expect(clippy::unwrap_used, reason = "tests")]

mod contract;
mod eval;
mod files;
mod formats;
mod shell;
