//! A tenant's controls, ready to run.

mod pseudonymizer;
mod recent_verdicts;
mod scanner;

pub use self::pseudonymizer::{Pseudonymized, Pseudonymizer};
pub(crate) use self::recent_verdicts::RecentVerdicts;
pub use self::scanner::{Scan, ScanAs, Scanner};
