//! The way in: a note is screened, embedded, weighed by the anomaly gate, and committed.

pub(super) mod calibrated;
pub(super) mod chat;
mod gate;
pub(super) mod ingest;
mod known;
pub(super) mod new_note;
mod place;
mod remember;
mod screen;
mod signals;
pub(super) mod zettelforge;
