use super::KeyedHash;

/// The records of one subject in a tenant, or those that have none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Partition {
    Common,
    Subject(KeyedHash),
}

impl Partition {
    const COMMON: &str = "common";

    /// As the `subject` column has it.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Common => Self::COMMON,
            Self::Subject(hash) => hash.as_str(),
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        if name == Self::COMMON { Self::Common } else { Self::Subject(KeyedHash::from_hex(name)) }
    }

    /// What a search from here sees, its own first.
    pub(crate) fn and_common(&self) -> Vec<Self> {
        match self {
            Self::Common => vec![Self::Common],
            Self::Subject(_) => vec![self.clone(), Self::Common],
        }
    }
}
