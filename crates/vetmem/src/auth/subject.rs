//! Whom a request is about: the subject that it names, or the one that its actor is pinned to.

use super::{Pin, check_name};
use crate::crypto::{Hasher, Partition, Partitions};
use crate::{Actor, Error, Result};

pub(crate) struct Subject<'a> {
    pub(crate) partitions: Partitions,
    /// It has yet to be screened.
    pub(crate) name: Option<&'a str>,
}

impl Subject<'_> {
    /// With a stray space, it would be a second person, whom the first one's erasure misses.
    pub(crate) fn check_for_writing(&self) -> Result<()> {
        if self.name.is_some_and(|name| name.trim() != name) {
            return Err(Error::Invalid(
                "`subject` has white space at its start or its end; trim it".into(),
            ));
        }
        Ok(())
    }
}

impl Actor {
    /// The subject of a write or a search. With none named and no pin, it is common.
    pub(crate) fn subject_of<'a>(
        &'a self,
        hasher: Hasher,
        named: Option<&'a str>,
    ) -> Result<Subject<'a>> {
        let pinned = self.partitions(hasher);
        let Some(named) = named else {
            let name = self.subject().map(|name| hasher.without_alias(name));
            return Ok(Subject { partitions: pinned.unwrap_or(Partition::Common.into()), name });
        };
        let name = hasher.without_alias(named);
        check_name("subject", name)?;
        let partitions = hasher.partitions(named);
        if pinned.is_some_and(|pinned| !pinned.iter().any(|own| partitions.contains(own))) {
            return Err(Error::Forbidden("the caller is pinned to another subject".into()));
        }
        Ok(Subject { partitions, name: Some(name) })
    }

    /// The same actor, pinned to `subject`. It is forbidden if it is pinned to another.
    pub(crate) fn narrowed_to(&self, hasher: Hasher, subject: &str) -> Result<Self> {
        self.subject_of(hasher, Some(subject))?;
        let mut narrowed = self.clone();
        narrowed.is_confined |= matches!(self.pin, Some(Pin::Kept { .. }));
        narrowed.pin = Some(Pin::Subject(subject.into()));
        Ok(narrowed)
    }

    /// A name that leads to the same subject on import: the one shown, the one asked for, or else
    /// an alias.
    pub(crate) fn name_for_export(
        &self,
        hasher: Hasher,
        partition: &Partition,
        shown: Option<String>,
    ) -> Option<String> {
        let Partition::Subject(hash) = partition else { return None };
        let mut names = shown.as_deref().into_iter().chain(self.subject());
        let name = names.find(|name| hasher.partitions(name).contains(partition)).map(String::from);
        name.or_else(|| Some(hasher.alias(shown.as_deref().unwrap_or_default(), hash)))
    }

    /// The partitions of the subject that it is pinned to.
    pub(crate) fn partitions(&self, hasher: Hasher) -> Option<Partitions> {
        Some(match self.pin.as_ref()? {
            Pin::Common => Partition::Common.into(),
            Pin::Subject(name) => hasher.partitions(name),
            Pin::Kept { hash, shown } => {
                let kept = Partition::Subject(hash.clone());
                let by_name = hasher.partitions(shown);
                if by_name.contains(&kept) { by_name } else { kept.into() }
            }
        })
    }
}
