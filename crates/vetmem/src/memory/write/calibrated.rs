//! The anomaly gates that are kept between writes, as calibrating one takes most of its time.

use parking_lot::Mutex;
use vetmem_guard::anomaly::Gate;

use crate::runtime::Budgeted;
use crate::store::Head;

/// A calibrated gate for each recently written tenant and domain.
pub(crate) type Gates = Budgeted<(String, String), Mutex<Calibrated>>;

pub(crate) struct Calibrated {
    pub(crate) gate: Gate,
    /// The gate knows its references by revision, and a restored backup uses revisions again.
    pub(crate) as_of: Head,
}
