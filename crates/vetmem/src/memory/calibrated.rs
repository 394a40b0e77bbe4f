//! The anomaly gates that are kept between writes, as calibrating one takes most of its time.

use parking_lot::Mutex;
use vetmem_guard::anomaly::Gate;

use crate::budget::Budgeted;
use crate::store::Head;

/// A calibrated gate for each recently written tenant and domain.
pub(super) type Gates = Budgeted<(String, String), Mutex<Calibrated>>;

pub(super) struct Calibrated {
    pub(super) gate: Gate,
    /// The gate knows its references by revision, and a restored backup uses revisions again.
    pub(super) as_of: Head,
}
