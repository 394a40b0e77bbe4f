//! A store's keys. One random root key gives the others, and a secret wraps it. Each is wiped
//! from memory when it is dropped.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, Payload};
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::{Error, Result};

pub(crate) const KEY_FILE: &str = "vetmem.key";

const KEY_BYTES: usize = 32;
const HASH_BYTES: usize = 16;

pub(crate) type Tag = [u8; 32];

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| Error::store(format!("no randomness: {cause}")))?;
    Ok(bytes)
}

fn random_key() -> Result<Zeroizing<[u8; KEY_BYTES]>> {
    random().map(Zeroizing::new)
}

/// Stands for a value in an indexed column: it can be matched, and not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct KeyedHash(String);

impl KeyedHash {
    /// One that was made earlier, and kept as text.
    pub(crate) fn from_hex(hex: impl Into<String>) -> Self {
        Self(hex.into())
    }

    /// One that a caller gives back, if it has the form of one.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        (text.len() == 2 * HASH_BYTES && text.bytes().all(is_digit)).then(|| Self(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// HMAC-SHA256 over a list of fields, each with its length, so no two lists read the same.
#[derive(Clone)]
pub(crate) struct Signer(Hmac<Sha256>);

impl Signer {
    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    fn new(key: &[u8; 32], store_id: &str) -> Self {
        Self(Hmac::new_from_slice(key).expect("any length will do")).field(store_id)
    }

    pub(crate) fn field(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.update(&(bytes.as_ref().len() as u64).to_le_bytes());
        self.0.update(bytes.as_ref());
        self
    }

    pub(crate) fn number(self, number: i64) -> Self {
        self.field(number.to_le_bytes())
    }

    pub(crate) fn tag(self) -> Tag {
        self.0.finalize().into_bytes().into()
    }

    /// Half of the tag.
    pub(crate) fn hash(self) -> KeyedHash {
        KeyedHash(hex::encode(&self.tag()[..HASH_BYTES]))
    }

    pub(crate) fn short(self) -> u64 {
        let [a, b, c, d, e, f, g, h, ..] = self.tag();
        u64::from_le_bytes([a, b, c, d, e, f, g, h])
    }

    /// Compares in constant time.
    pub(crate) fn matches(self, tag: &[u8]) -> bool {
        self.0.verify_slice(tag).is_ok()
    }

    /// Whether the tag starts with `start`, in constant time.
    pub(crate) fn starts_with(self, start: &[u8]) -> bool {
        self.0.verify_truncated_left(start).is_ok()
    }
}

#[derive(Clone)]
pub(crate) struct Keyring {
    pub(crate) store_id: String,
    record: Signer,
    format_1_seal: Signer,
    audit: Signer,
    lookup: Signer,
}

impl Keyring {
    /// `material` is the root key, and then a second one for records alone if that was renewed.
    fn derive(store_id: &str, material: &[u8]) -> Self {
        let (root, renewed) = material.split_at(material.len().min(KEY_BYTES));
        let signer = |key, label| Signer::new(&expand(key, None, label), store_id);
        let seal_key = if renewed.is_empty() { root } else { renewed };
        Self {
            store_id: store_id.into(),
            record: signer(seal_key, "vetmem record"),
            format_1_seal: signer(seal_key, "vetmem seal"),
            audit: signer(root, "vetmem audit"),
            lookup: signer(root, "vetmem lookup"),
        }
    }

    /// Derives each record's own key.
    pub(crate) fn record(&self) -> Signer {
        self.record.clone()
    }

    pub(crate) fn format_1_seal(&self) -> Signer {
        self.format_1_seal.clone()
    }

    pub(crate) fn audit(&self) -> Signer {
        self.audit.clone()
    }

    /// Hashes a value so that it can be matched but not guessed, nor compared across tenants.
    pub(crate) fn lookup(&self, tenant: &str, purpose: &str) -> Signer {
        self.lookup.clone().field(tenant).field(purpose)
    }
}

#[expect(clippy::expect_used, reason = "32 bytes are within HKDF's limit")]
fn expand(material: &[u8], salt: Option<&[u8]>, label: &str) -> Zeroizing<[u8; 32]> {
    let mut key = Zeroizing::new([0; 32]);
    Hkdf::<Sha256>::new(salt, material).expand(label.as_bytes(), &mut *key).expect("a short key");
    key
}

/// Where the secret that wraps the root key comes from.
#[derive(Clone, Copy)]
pub(crate) struct Secrets<'a> {
    pub(crate) configured: Option<&'a str>,
    pub(crate) key_file: &'a Path,
}

/// The root key as the store keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct WrappedKey {
    store_id: String,
    by_key_file: bool,
    #[serde(with = "hex")]
    nonce: [u8; 24],
    #[serde(with = "hex")]
    ciphertext: Vec<u8>,
}

impl WrappedKey {
    /// The key of a new store. With no configured secret, this makes the key file too.
    pub(crate) fn generate(secrets: Secrets) -> Result<Self> {
        Self::wrap(hex::encode(random::<16>()?), &*random_key()?, secrets)
    }

    /// The same store's key under other secrets.
    pub(crate) fn again(
        self,
        mut material: Zeroizing<Vec<u8>>,
        renew_seal_key: bool,
        secrets: Secrets,
    ) -> Result<Self> {
        if renew_seal_key {
            material = Zeroizing::new([&material[..KEY_BYTES], &*random_key()?].concat());
        }
        Self::wrap(self.store_id, &material, secrets)
    }

    fn wrap(store_id: String, material: &[u8], secrets: Secrets) -> Result<Self> {
        let secret = match secrets.configured {
            Some(secret) => Zeroizing::new(secret.into()),
            None => ensure_key_file(secrets.key_file)?,
        };
        let nonce = random()?;
        let plain = Payload { msg: material, aad: store_id.as_bytes() };
        let ciphertext =
            cipher(&secret, &nonce).encrypt(&nonce.into(), plain).map_err(Error::store)?;
        Ok(Self { store_id, by_key_file: secrets.configured.is_none(), nonce, ciphertext })
    }

    pub(crate) fn open(&self, secrets: Secrets) -> Result<Keyring> {
        Ok(Keyring::derive(&self.store_id, &self.decrypt(secrets)?))
    }

    pub(crate) fn decrypt(&self, secrets: Secrets) -> Result<Zeroizing<Vec<u8>>> {
        // A rotation may have been killed between its commit and its rename.
        let next = Secrets { key_file: &next_key_file(secrets.key_file), ..secrets };
        self.decrypt_with(secrets).or_else(|error| self.decrypt_with(next).map_err(|_| error))
    }

    fn decrypt_with(&self, secrets: Secrets) -> Result<Zeroizing<Vec<u8>>> {
        let file = secrets.key_file.display();
        let wrong = |why: String| Error::WrongSecret(format!("cannot open the store: {why}"));
        let secret = match secrets.configured {
            Some(secret) => Zeroizing::new(secret.into()),
            None if self.by_key_file => read_key_file(secrets.key_file)
                .map_err(|cause| wrong(format!("its key file {file} cannot be read: {cause}")))?,
            None => {
                return Err(wrong(
                    "it needs the security.hmac_secret that it was made with".into(),
                ));
            }
        };
        let wrapped = Payload { msg: &self.ciphertext, aad: self.store_id.as_bytes() };
        let material =
            cipher(&secret, &self.nonce).decrypt(&self.nonce.into(), wrapped).map_err(|_| {
                wrong(match (secrets.configured, self.by_key_file) {
                    (None, _) => format!("{file} is not its key file"),
                    (_, false) => "security.hmac_secret is not its secret".into(),
                    (_, true) => {
                        format!("its secret is the key file {file}; unset security.hmac_secret, or see `vetmem rotate-secret`")
                    }
                })
            })?;
        Ok(Zeroizing::new(material))
    }
}

fn cipher(secret: &str, salt: &[u8]) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&*expand(secret.as_bytes(), Some(salt), "vetmem wrap")).into())
}

/// Where a rotation keeps the new key file until the store has committed to it.
pub(crate) fn next_key_file(path: &Path) -> PathBuf {
    path.with_added_extension("next")
}

/// Clears up after a rotation that was killed: its file is either the store's key by now, or junk.
pub(crate) fn stage_key_file(path: &Path, current: &WrappedKey) -> Result<()> {
    let next = next_key_file(path);
    if current.decrypt_with(Secrets { configured: None, key_file: &next }).is_ok() {
        finish_key_file(path)
    } else if next.exists() {
        std::fs::remove_file(&next).map_err(Error::io(&next))
    } else {
        Ok(())
    }
}

pub(crate) fn finish_key_file(path: &Path) -> Result<()> {
    let renamed = std::fs::rename(next_key_file(path), path);
    renamed
        .and_then(|()| crate::runtime::files::sync_folder(path.parent().unwrap_or(path)))
        .map_err(Error::io(path))
}

fn read_key_file(path: &Path) -> io::Result<Zeroizing<String>> {
    let text = Zeroizing::new(vetmem_guard::read_text(path)?);
    Ok(Zeroizing::new(text.trim().into()))
}

/// Callers hold the store's write lock, so two of them cannot race.
fn ensure_key_file(path: &Path) -> Result<Zeroizing<String>> {
    let secret = Zeroizing::new(hex::encode(random_key()?.as_slice()));
    let create = || -> io::Result<Zeroizing<String>> {
        if path.exists() {
            return read_key_file(path);
        }
        let folder = path.parent().unwrap_or(path);
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", *secret)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        crate::runtime::files::sync_folder(folder)?;
        Ok(secret)
    };
    create().map_err(Error::io(path))
}
