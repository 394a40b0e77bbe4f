//! Reads a store as someone would who has its files and its secret, with none of vetmem's code.

use aws_lc_rs::cipher::{AES_256, DecryptingKey, DecryptionContext, UnboundCipherKey};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, Payload};
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

/// A row of `records`, with its own secret.
#[derive(Clone)]
pub(crate) struct SealedRow {
    pub(crate) tenant: String,
    pub(crate) revision: i64,
    pub(crate) secret: Vec<u8>,
    pub(crate) content: Vec<u8>,
}

pub(crate) struct RootKey {
    store_id: String,
    record_key: [u8; 32],
}

fn expand(material: &[u8], salt: Option<&[u8]>, label: &str) -> [u8; 32] {
    let mut key = [0; 32];
    Hkdf::<Sha256>::new(salt, material).expand(label.as_bytes(), &mut key).unwrap();
    key
}

impl RootKey {
    pub(crate) fn unwrap(wrapped: &str, secret: &str) -> Self {
        let wrapped: Value = serde_json::from_str(wrapped).unwrap();
        let bytes = |name: &str| hex::decode(wrapped[name].as_str().unwrap()).unwrap();
        let store_id = wrapped["store_id"].as_str().unwrap().to_owned();
        let nonce: [u8; 24] = bytes("nonce").try_into().unwrap();
        let wrapping = expand(secret.as_bytes(), Some(&nonce), "vetmem wrap");
        let payload = Payload { msg: &bytes("ciphertext"), aad: store_id.as_bytes() };
        let root = XChaCha20Poly1305::new(&wrapping.into()).decrypt(&nonce.into(), payload);
        Self { record_key: expand(&root.unwrap(), None, "vetmem record"), store_id }
    }

    /// GCM is counter mode from the second block, so this needs no seal to hold.
    pub(crate) fn decrypt(&self, row: &SealedRow) -> String {
        let mut key = Hmac::<Sha256>::new_from_slice(&self.record_key).unwrap();
        let revision = row.revision.to_le_bytes();
        for field in [self.store_id.as_bytes(), row.tenant.as_bytes(), &revision, &row.secret] {
            key.update(&(field.len() as u64).to_le_bytes());
            key.update(field);
        }
        let key = UnboundCipherKey::new(&AES_256, &key.finalize().into_bytes()).unwrap();
        let mut content = row.content.clone();
        let counter = 2_u128.to_be_bytes();
        let context = DecryptionContext::Iv128(counter.into());
        DecryptingKey::ctr(key).unwrap().decrypt(&mut content, context).unwrap();
        let text = String::from_utf8_lossy(&content).into_owned();
        assert!(text.starts_with("{\"version\":"));
        text
    }
}
