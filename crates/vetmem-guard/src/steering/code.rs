//! The codes by which a user confirms a held call. A code is a keyed hash, so nothing is kept.

use hmac::Mac;

use crate::mac::{self, HmacSha256};

/// Crockford's base 32, which has no letter that passes for a digit.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH: usize = 8;

/// Makes the codes of one tenant and subject.
#[derive(Clone)]
pub struct CodeKey(HmacSha256);

impl CodeKey {
    /// A key that follows from `secret`, which must cover the tenant and the subject.
    pub fn new(secret: &[u8]) -> Self {
        Self(mac::keyed(secret))
    }

    pub(super) fn code<'a>(&self, fields: impl Iterator<Item = &'a [u8]>) -> String {
        let mut mac = self.0.clone();
        for field in fields {
            mac.update(&(field.len() as u64).to_le_bytes());
            mac.update(field);
        }
        let tag = mac.finalize().into_bytes();
        tag.iter().take(LENGTH).map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
    }
}

impl std::fmt::Debug for CodeKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CodeKey").finish_non_exhaustive()
    }
}

/// Whether `text` has `code` as a word, in either case.
pub(super) fn has_code(text: &str, code: &str) -> bool {
    text.split(|sign: char| !sign.is_ascii_alphanumeric())
        .any(|word| word.eq_ignore_ascii_case(code))
}
