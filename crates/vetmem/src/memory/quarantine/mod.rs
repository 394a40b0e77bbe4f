//! The notes that wait for a person, and the file that mirrors them.

mod lines;
mod lock;
pub(super) mod mirror;
pub(super) mod review;
