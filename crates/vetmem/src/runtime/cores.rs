//! The processor's cores, which the models in this process share by turns.

use std::sync::LazyLock;

use super::Turns;

/// A unit is one text on one core.
pub(crate) static CORES: LazyLock<Turns> = LazyLock::new(|| {
    Turns::new("models", std::thread::available_parallelism().map_or(1, usize::from))
});
