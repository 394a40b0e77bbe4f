//! The way out: by meaning, by id or in lists. Every note passes `present`.

pub(super) mod browse;
pub(super) mod filter;
mod history;
mod neighbours;
pub(super) mod present;
pub(super) mod prompt;
pub(super) mod recall;
mod rivals;
pub(super) mod search;
