//! What the controls make of one record that was stored under another policy.

use vetmem_guard::{Control, Findings};

use super::record::Record;

pub(crate) struct Rescreened {
    pub(crate) findings: Findings,
    /// The control that refuses it, if one does.
    pub(crate) refused_by: Option<Control>,
    /// Whether something more is taken out of it.
    pub(crate) is_changed: bool,
    pub(crate) rewrite: Option<Rewrite>,
}

/// The record as it should be stored, but for its vectors.
pub(crate) struct Rewrite {
    pub(crate) record: Record,
    /// What stands for it in search.
    pub(crate) text: String,
    pub(crate) has_new_text: bool,
}
