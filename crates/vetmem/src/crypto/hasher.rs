//! The keyed hashes by which one tenant's records are found. Stored records depend on every
//! purpose and encoding here.

use unicode_normalization::UnicodeNormalization;

use super::{KeyedHash, Keyring, Partition, Partitions, Signer};

/// Joins a redacted key, source or subject to its hash, in an alias.
const ALIAS_MARK: &str = "#k";

/// The hex digits that end an alias, and show that this store made it for this tenant.
const PROOF_DIGITS: usize = 16;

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

    /// For the values that were redacted from a text.
    pub(crate) fn values(self) -> Signer {
        self.signer("values")
    }

    pub(crate) fn key(self, key: &str) -> KeyedHash {
        self.of_name("key", key)
    }

    pub(crate) fn source(self, source_ref: &str) -> KeyedHash {
        self.of_name("source", source_ref)
    }

    /// Names that are equal in NFC are one subject.
    pub(crate) fn subject(self, subject: &str) -> KeyedHash {
        self.of_name("subject", &subject.nfc().collect::<String>())
    }

    fn of_name(self, purpose: &str, name: &str) -> KeyedHash {
        match self.split_alias(name) {
            Some((_, hash)) => hash,
            None => self.signer(purpose).field(name).hash(),
        }
    }

    /// What stands for a name whose original was redacted, wherever one is asked for.
    pub(crate) fn alias(self, shown: &str, hash: &KeyedHash) -> String {
        format!("{shown}{ALIAS_MARK}{}{:016x}", hash.as_str(), self.proof(hash))
    }

    /// The part of a name that is shown.
    pub(crate) fn without_alias(self, name: &str) -> &str {
        self.split_alias(name).map_or(name, |(shown, _)| shown)
    }

    /// A name that only looks like an alias is a name like any other.
    pub(crate) fn split_alias(self, name: &str) -> Option<(&str, KeyedHash)> {
        let (shown, digits) = name.rsplit_once(ALIAS_MARK)?;
        let (hash, proof) = digits.split_at_checked(digits.len().checked_sub(PROOF_DIGITS)?)?;
        let hash = KeyedHash::parse(hash)?;
        (u64::from_str_radix(proof, 16) == Ok(self.proof(&hash))).then_some((shown, hash))
    }

    /// Whether another store or tenant made this alias, so that its original means nothing here.
    pub(crate) fn is_foreign_alias(self, name: &str) -> bool {
        let digits = name.rsplit_once(ALIAS_MARK).map_or("", |(_, digits)| digits);
        let is_alias =
            digits.len() >= PROOF_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_alias && self.split_alias(name).is_none()
    }

    fn proof(self, hash: &KeyedHash) -> u64 {
        self.signer("alias").field(hash.as_str()).short()
    }

    /// Two names that were redacted to the same text would merge on import, so each gets an alias.
    pub(crate) fn keep_distinct(
        self,
        shown: &mut Option<String>,
        of_original: Option<&KeyedHash>,
        hash: fn(Self, &str) -> KeyedHash,
    ) {
        if let (Some(shown), Some(of_original)) = (shown, of_original)
            && hash(self, shown) != *of_original
        {
            *shown = self.alias(shown, of_original);
        }
    }

    pub(crate) fn partition(self, subject: Option<&str>) -> Partition {
        subject.map_or(Partition::Common, |subject| Partition::Subject(self.subject(subject)))
    }

    pub(crate) fn partitions(self, subject: &str) -> Partitions {
        let mut partitions = Partitions::from(self.partition(Some(subject)));
        for spelling in spellings(subject).into_iter().filter(|_| !subject.is_ascii()) {
            let earlier = Partition::Subject(self.of_name("subject", &spelling));
            if !partitions.contains(&earlier) {
                partitions.earlier.push(earlier);
            }
        }
        partitions
    }

    /// Of a note's id in the store that exported it.
    pub(crate) fn exported_id(self, id: &str) -> KeyedHash {
        self.signer("exported id").field(id).hash()
    }

    /// What finds the passages of the file whose path has this label.
    pub(crate) fn file(self, path: u64) -> KeyedHash {
        self.signer("file").field(path.to_le_bytes()).hash()
    }
}

/// A name as it was given, composed and decomposed.
pub(crate) fn spellings(name: &str) -> [String; 3] {
    [name.into(), name.nfc().collect(), name.nfd().collect()]
}
