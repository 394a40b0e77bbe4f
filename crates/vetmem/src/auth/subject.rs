//! Whom a request is about: the subject that it names, or the one that its actor is pinned to.

use super::{Pin, check_name};
use crate::crypto::{Hasher, Partition};
use crate::{Actor, Error, Result};

pub(crate) struct Subject<'a> {
    pub(crate) partition: Partition,
    /// It has yet to be screened.
    pub(crate) name: Option<&'a str>,
}

impl Actor {
    /// The subject of a write or a search. With none named and no pin, it is common.
    pub(crate) fn subject_of<'a>(
        &'a self,
        hasher: Hasher,
        named: Option<&'a str>,
    ) -> Result<Subject<'a>> {
        let pinned = self.partition(hasher);
        let Some(named) = named else {
            let name = self.subject().map(|name| hasher.without_alias(name));
            return Ok(Subject { partition: pinned.unwrap_or(Partition::Common), name });
        };
        let name = hasher.without_alias(named);
        check_name("subject", name)?;
        let partition = hasher.partition(Some(named));
        if pinned.is_some_and(|pinned| pinned != partition) {
            return Err(Error::Forbidden("the caller is pinned to another subject".into()));
        }
        Ok(Subject { partition, name: Some(name) })
    }

    /// A name that leads to the same subject on import: the one asked for, or else an alias.
    pub(crate) fn name_for_export(
        &self,
        hasher: Hasher,
        partition: &Partition,
        shown: Option<String>,
    ) -> Option<String> {
        let Partition::Subject(hash) = partition else { return None };
        let shown = self.subject().map(String::from).or(shown)?;
        Some(if hasher.subject(&shown) == *hash { shown } else { hasher.alias(&shown, hash) })
    }

    /// The partition that it is pinned to.
    pub(crate) fn partition(&self, hasher: Hasher) -> Option<Partition> {
        Some(match self.pin.as_ref()? {
            Pin::Common => Partition::Common,
            Pin::Subject(name) => hasher.partition(Some(name)),
            Pin::Kept { hash, .. } => Partition::Subject(hash.clone()),
        })
    }
}
