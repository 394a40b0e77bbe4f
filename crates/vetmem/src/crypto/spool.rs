//! Holds the rows of one snapshot while a caller reads them at its own pace, as an open snapshot
//! would keep erasures waiting. Past a few megabytes they go to a temporary file, encrypted under
//! a key that only this process has.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use chacha20poly1305::aead::Aead;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, Nonce};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use super::random;
use crate::{Error, Result};

const IN_MEMORY_BYTES: usize = 8 << 20;

pub(crate) struct Spool {
    file: BufWriter<SpooledTempFile>,
    cipher: ChaCha20Poly1305,
    lengths: Vec<usize>,
}

impl Spool {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            file: BufWriter::new(SpooledTempFile::new(IN_MEMORY_BYTES)),
            cipher: ChaCha20Poly1305::new(&random::<32>()?.into()),
            lengths: Vec::new(),
        })
    }

    pub(crate) fn push(&mut self, row: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(row).map_err(Error::store)?;
        let sealed = self.cipher.encrypt(&nonce(self.lengths.len()), json.as_slice());
        let sealed = sealed.map_err(Error::store)?;
        self.lengths.push(sealed.len());
        self.file.write_all(&sealed).map_err(failed)
    }

    pub(crate) fn into_rows<T: DeserializeOwned>(self) -> Result<impl Iterator<Item = Result<T>>> {
        let Self { file, cipher, lengths } = self;
        let mut file = file.into_inner().map_err(|error| failed(error.into_error()))?;
        file.rewind().map_err(failed)?;
        let mut file = BufReader::new(file);
        Ok(lengths.into_iter().enumerate().map(move |(number, length)| {
            let mut sealed = vec![0; length];
            file.read_exact(&mut sealed).map_err(failed)?;
            let json = cipher.decrypt(&nonce(number), sealed.as_slice()).map_err(Error::store)?;
            serde_json::from_slice(&json).map_err(Error::store)
        }))
    }
}

fn nonce(row: usize) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[..8].copy_from_slice(&(row as u64).to_le_bytes());
    nonce
}

fn failed(cause: io::Error) -> Error {
    Error::io(&tempfile::env::temp_dir())(cause)
}
