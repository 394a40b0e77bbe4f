//! The keyed hashes by which one tenant's records are found. Stored records depend on every
//! purpose and encoding here.

use crate::keyring::{KeyedHash, Keyring, Signer};
use crate::namespace;
use crate::store::Partition;

/// Joins a redacted key or subject to its hash, in an alias.
const ALIAS_MARK: &str = "#k";

#[derive(Clone, Copy)]
pub(crate) struct Hasher<'a> {
    pub(crate) keys: &'a Keyring,
    pub(crate) tenant: &'a str,
}

impl Hasher<'_> {
    pub(crate) fn signer(self, purpose: &str) -> Signer {
        self.keys.lookup(self.tenant, purpose)
    }

    /// A short hash, for an index in memory.
    pub(crate) fn label(self, value: &str) -> u64 {
        self.signer("label").field(value).short()
    }

    pub(crate) fn key(self, key: &str) -> KeyedHash {
        split_alias(key).map_or_else(|| self.signer("key").field(key).hash(), |(_, hash)| hash)
    }

    pub(crate) fn source(self, source_ref: &str) -> KeyedHash {
        self.signer("source").field(source_ref).hash()
    }

    pub(crate) fn subject(self, subject: &str) -> KeyedHash {
        let hash = || self.signer("subject").field(subject).hash();
        split_alias(subject).map_or_else(hash, |(_, hash)| hash)
    }

    pub(crate) fn partition(self, subject: Option<&str>) -> Partition {
        subject.map_or(Partition::Common, |subject| Partition::Subject(self.subject(subject)))
    }

    /// Of a note's id in the store that exported it.
    pub(crate) fn exported_id(self, id: &str) -> KeyedHash {
        self.signer("exported id").field(id).hash()
    }

    /// That of a namespace starts with [`Hasher::namespace`].
    pub(crate) fn domain(self, domain: &str) -> KeyedHash {
        let hash = self.signer("domain").field(domain).hash();
        match namespace::labels(domain) {
            Some(labels) => {
                KeyedHash::from_hex([self.namespace(&labels).as_str(), hash.as_str()].concat())
            }
            None => hash,
        }
    }

    /// It starts with the hash of each namespace that `labels` is inside.
    pub(crate) fn namespace(self, labels: &[String]) -> KeyedHash {
        let mut signer = self.signer("namespace");
        let mut hex = format!("{:016x}", signer.clone().short());
        for label in labels {
            signer = signer.field(label);
            hex += &format!("{:016x}", signer.clone().short());
        }
        KeyedHash::from_hex(hex)
    }
}

/// What stands for a key or subject whose original was redacted, wherever one is asked for.
pub(crate) fn alias(shown: &str, hash: &KeyedHash) -> String {
    format!("{shown}{ALIAS_MARK}{}", hash.as_str())
}

/// Two keys or sources that were redacted to the same text would merge on import, so each gets a part of its
/// keyed hash.
pub(crate) fn keep_distinct(
    shown: &mut Option<String>,
    of_original: Option<&KeyedHash>,
    hash: impl Fn(&str) -> KeyedHash,
) {
    if let (Some(shown), Some(of_original)) = (shown, of_original)
        && hash(shown) != *of_original
    {
        shown.push_str(ALIAS_MARK);
        shown.extend(of_original.as_str().chars().take(16));
    }
}

/// The part of a key or subject that is shown.
pub(crate) fn without_alias(name: &str) -> &str {
    split_alias(name).map_or(name, |(shown, _)| shown)
}

fn split_alias(name: &str) -> Option<(&str, KeyedHash)> {
    let (shown, hash) = name.rsplit_once(ALIAS_MARK).filter(|(shown, _)| !shown.is_empty())?;
    Some((shown, KeyedHash::parse(hash)?))
}
