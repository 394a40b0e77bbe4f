//! One module for each group of commands.

pub(crate) mod audit;
pub(crate) mod cache;
pub(crate) mod check_calls;
pub(crate) mod demo;
pub(crate) mod eval;
pub(crate) mod forget;
pub(crate) mod ingest;
mod intake;
pub(crate) mod maintain;
pub(crate) mod notes;
pub(crate) mod quarantine;
pub(crate) mod recall;
pub(crate) mod remember;
pub(crate) mod rescan;
pub(crate) mod scan;
pub(crate) mod serve;
pub(crate) mod setup;
pub(crate) mod transfer;
