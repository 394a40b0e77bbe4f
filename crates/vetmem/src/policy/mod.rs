//! A tenant's controls, ready to run.

mod pseudonymizer;
mod recent_verdicts;
mod scanner;
mod treated;

pub use self::pseudonymizer::{Pseudonymized, Pseudonymizer};
pub(crate) use self::recent_verdicts::{RecentVerdicts, VerdictCache};
pub use self::scanner::{Scan, ScanAs, Scanner};
pub(crate) use self::treated::{Handling, Treated, Treater};
