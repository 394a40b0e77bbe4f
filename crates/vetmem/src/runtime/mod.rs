//! What the rest needs of the machine: memory budgets, cores shared by turns, private files, the
//! clock, and JSON from outside.

mod budget;
mod cores;
pub(crate) mod files;
pub(crate) mod json;
pub(crate) mod json_source;
pub(crate) mod time;
mod turns;

pub(crate) use self::budget::Budgeted;
pub(crate) use self::cores::CORES;
pub(crate) use self::turns::{Turn, Turns};
