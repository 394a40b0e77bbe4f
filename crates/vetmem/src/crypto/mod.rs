//! A store's keys, the keyed hashes by which its records are found, and encrypted spools.

mod hasher;
mod keyring;
mod partition;
mod spool;

pub(crate) use self::hasher::{Hasher, spellings};
pub(crate) use self::keyring::{
    KEY_FILE, KeyedHash, Keyring, Secrets, Signer, Tag, WrappedKey, finish_key_file, next_key_file,
    random, stage_key_file,
};
pub(crate) use self::partition::{Partition, Partitions};
pub(crate) use self::spool::Spool;
