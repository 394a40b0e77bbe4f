//! The encryption of one record.
//!
//! Each revision gets a random secret. Its AES-256-GCM key is derived from that secret, the
//! store's key, the tenant and the revision, so the secret alone opens nothing, and without the
//! secret not even the root key does. The key encrypts each [`Part`] once, and GCM's tag is the
//! seal.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

use super::ids::Revision;
use crate::crypto::Keyring;
use crate::{Error, Result};

pub(super) const SECRET_BYTES: usize = 32;

/// The parts are apart so that a search reads no text.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Content = 0,
    Vectors = 1,
    Sketch = 2,
}

impl Part {
    fn nonce(self) -> Nonce {
        Nonce::assume_unique_for_key([self as u8; NONCE_LEN])
    }
}

pub(super) struct RecordKey(LessSafeKey);

impl RecordKey {
    pub(super) fn derive(
        keys: &Keyring,
        tenant: &str,
        revision: Revision,
        secret: &[u8],
    ) -> Result<Self> {
        let key =
            Zeroizing::new(keys.record().field(tenant).number(revision.0).field(secret).tag());
        Ok(Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &*key).map_err(Error::store)?)))
    }

    /// Encrypts `plain`, and binds it to the readable bytes `bound_to`.
    pub(super) fn seal(&self, part: Part, bound_to: &[u8], mut plain: Vec<u8>) -> Result<Vec<u8>> {
        let sealed = self.0.seal_in_place_append_tag(part.nonce(), Aad::from(bound_to), &mut plain);
        sealed.map(|()| plain).map_err(Error::store)
    }

    /// What was sealed, unless it or what it is bound to has changed.
    pub(super) fn open(&self, part: Part, bound_to: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let mut plain = sealed.to_vec();
        let opened = self.0.open_in_place(part.nonce(), Aad::from(bound_to), &mut plain);
        let length = opened.ok()?.len();
        plain.truncate(length);
        Some(plain)
    }
}
