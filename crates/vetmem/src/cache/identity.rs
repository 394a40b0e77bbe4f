//! The keyed hashes that say which question an entry answers, and in what context.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use vetmem_guard::Screened;

use super::question;
use crate::crypto::{Hasher, KeyedHash, Partition};

/// Stands for a context in any store. It is not keyed, so it is kept only encrypted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ContextDigest(#[serde(with = "hex")] [u8; 32]);

/// A context as JSON with its keys in order.
pub(super) struct Context(String);

impl Context {
    pub(super) fn new(context: Option<&Value>) -> Self {
        let mut context = context.cloned().unwrap_or_default();
        context.sort_all_objects();
        Self(context.to_string())
    }

    pub(super) fn digest(&self) -> ContextDigest {
        ContextDigest(Sha256::digest(&self.0).into())
    }

    /// The scope of the entries that are put in this context.
    pub(super) fn scope(&self, hasher: Hasher, partition: &Partition) -> KeyedHash {
        match partition {
            Partition::Common => hasher.signer("context").field(&self.0).hash(),
            Partition::Subject(_) => self.digest().scope(hasher, partition),
        }
    }

    /// That, and then the scope of the imported ones if it is another.
    pub(super) fn scopes(&self, hasher: Hasher, partition: &Partition) -> Vec<KeyedHash> {
        let mut scopes =
            vec![self.scope(hasher, partition), self.digest().scope(hasher, partition)];
        scopes.dedup();
        scopes
    }
}

impl ContextDigest {
    /// An export has only the digest, so the scope of an imported entry must follow from that.
    pub(super) fn scope(&self, hasher: Hasher, partition: &Partition) -> KeyedHash {
        let none = Context::new(None);
        match partition {
            Partition::Common if *self == none.digest() => none.scope(hasher, partition),
            _ => hasher.signer("context digest").field(self.0).hash(),
        }
    }
}

/// Of a scrubbed query without its courtesies, with the values that were scrubbed from it.
pub(super) fn of_plain(hasher: Hasher, scrubbed: &str, values: &KeyedHash) -> KeyedHash {
    hasher.signer("plain query").field(question::plain(scrubbed)).field(values.as_str()).hash()
}

/// Of two queries, in either order.
pub(super) fn of_pair(hasher: Hasher, mut pair: [&str; 2]) -> KeyedHash {
    pair.sort_unstable();
    hasher.signer("pair").field(pair[0]).field(pair[1]).hash()
}

/// Of the query as asked, so that two that scrub to the same text stay apart. Case and inner
/// spacing are kept, as in code they matter.
pub(super) fn of_query(hasher: Hasher, query: &str) -> KeyedHash {
    hasher.signer("query").field(query.trim().nfc().collect::<String>()).hash()
}

/// Of the values that scrubbing took out of `original`, in order.
pub(super) fn of_values(hasher: Hasher, original: &str, scrubbed: &Screened) -> KeyedHash {
    let values = scrubbed.removed().iter().filter_map(|span| original.get(span.clone()));
    values.fold(hasher.values(), |signer, value| signer.field(value)).hash()
}

/// What [`of_values`] becomes when a query that was scrubbed to `kept` is scrubbed again. If both
/// took something out, it matches no question, as the order of the values is lost.
pub(super) fn with_more_values(
    hasher: Hasher,
    earlier: &KeyedHash,
    kept: &str,
    scrubbed: &Screened,
) -> KeyedHash {
    let more = of_values(hasher, kept, scrubbed);
    match *earlier == hasher.values().hash() {
        true => more,
        false if scrubbed.removed().is_empty() => earlier.clone(),
        false => hasher.values().field(earlier.as_str()).field(more.as_str()).hash(),
    }
}
