//! The library, used through its public API on real stores.
#![expect(clippy::unwrap_used, reason = "tests")]

mod cache;
mod config;
mod fixture;
mod forget;
mod gate;
mod integrity;
mod known_faults;
mod models;
mod names;
mod recall;
mod signals;
mod transfer;
