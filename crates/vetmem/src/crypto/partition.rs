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

/// Where one subject's records are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Partitions {
    /// Where its new records go.
    pub(crate) own: Partition,
    /// Where store format 2 kept it under other Unicode forms of its name.
    pub(super) earlier: Vec<Partition>,
}

impl Partitions {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Partition> {
        [&self.own].into_iter().chain(&self.earlier)
    }

    pub(crate) fn contains(&self, partition: &Partition) -> bool {
        self.iter().any(|own| own == partition)
    }

    /// What a search by this subject sees, its own first.
    pub(crate) fn and_common(&self) -> Vec<Partition> {
        let common = (self.own != Partition::Common).then_some(Partition::Common);
        self.iter().cloned().chain(common).collect()
    }
}

impl From<Partition> for Partitions {
    fn from(own: Partition) -> Self {
        Self { own, earlier: Vec::new() }
    }
}
