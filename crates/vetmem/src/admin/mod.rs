//! What an operator does with a store as a whole.

mod api_keys;
mod audit;
mod maintenance;
mod reindex;
mod rescan;
mod transfer;
pub(crate) mod upgrade;

pub use self::api_keys::{ApiKey, NewKey};
pub use self::rescan::{Effect, Rescan, RuleEffect};
pub use self::transfer::{Import, Imported};
