use vetmem_guard::{RefusalCode, Verdict};

use crate::cache::{Lookup, Put};
use crate::memory::{Recalled, Refusal, Remembered, Status};

/// What the controls made of a request, in the same terms for every operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It went through.
    Passed,
    /// Its note waits in quarantine.
    Held,
    /// It was turned away.
    Refused(RefusalCode),
}

impl Decision {
    fn unless(refusal: Option<RefusalCode>) -> Self {
        refusal.map_or(Self::Passed, Self::Refused)
    }
}

/// The reply of an operation that a control may refuse.
pub trait Decided {
    /// What was decided.
    fn decision(&self) -> Decision;
}

impl Decided for Verdict {
    fn decision(&self) -> Decision {
        Decision::unless(self.violation().map(|violation| violation.code()))
    }
}

impl Decided for Remembered {
    fn decision(&self) -> Decision {
        match self.status {
            Status::Quarantined => Decision::Held,
            _ => Decision::unless(self.refusal.as_ref().map(Refusal::code)),
        }
    }
}

impl Decided for Recalled {
    fn decision(&self) -> Decision {
        Decision::unless(self.refusal.as_ref().map(Refusal::code))
    }
}

impl Decided for Put {
    fn decision(&self) -> Decision {
        Decision::unless(self.refusal.as_ref().map(|violation| violation.code))
    }
}

impl Decided for Lookup {
    fn decision(&self) -> Decision {
        Decision::unless(self.refusal.as_ref().map(|violation| violation.code))
    }
}
