//! Keeps the catalog's files on disk.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::catalog::{File, Model};
use crate::{Error, http};

const DOWNLOAD_LIMIT: Duration = Duration::from_secs(2 * 60 * 60);

/// The most that is taken of a file whose size is not known.
const MAX_UNSIZED: u64 = 2 << 30;

/// Told a file's name, the bytes so far and the bytes in all, as it downloads.
pub type Progress = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;

/// A folder of models, filled from the hub on demand.
#[derive(Clone)]
pub struct Hub {
    dir: PathBuf,
    endpoint: String,
    offline: bool,
    progress: Option<Progress>,
}

impl Hub {
    /// A hub that keeps models in `dir`, or else in the user's cache directory. It honours
    /// `HF_ENDPOINT` and `HF_HUB_OFFLINE`.
    pub fn new(dir: Option<PathBuf>, progress: Option<Progress>) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        let cache = || dirs::cache_dir().unwrap_or_else(env::temp_dir).join("vetmem/models");
        Self {
            dir: dir.unwrap_or_else(cache),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            progress,
        }
    }

    /// The folder that holds `model`, after downloading whatever is absent or cut short.
    pub fn fetch(&self, model: &Model) -> Result<PathBuf, Error> {
        self.ensure(model, |path, file| fs::metadata(path).is_ok_and(|it| it.len() == file.bytes))
    }

    /// As [`Hub::fetch`], but reads the files already there and replaces any that has changed.
    pub fn fetch_verified(&self, model: &Model) -> Result<PathBuf, Error> {
        self.ensure(model, |path, file| sha256(path).is_ok_and(|hash| hash == file.sha256))
    }

    /// The folder of a model that the catalog lacks, from its main branch and so unchecked.
    pub fn fetch_unpinned(&self, name: &str, files: &[&str]) -> Result<PathBuf, Error> {
        let folder = self.dir.join(name);
        for file in files.iter().filter(|file| !folder.join(file).is_file()) {
            self.obtain(name, "main", file, None)?;
        }
        Ok(folder)
    }

    fn ensure(&self, model: &Model, is_good: fn(&Path, &File) -> bool) -> Result<PathBuf, Error> {
        let folder = self.dir.join(model.name);
        for file in model.files.iter().filter(|file| !is_good(&folder.join(file.path), file)) {
            self.obtain(model.name, model.revision, file.path, Some(file))?;
        }
        Ok(folder)
    }

    fn obtain(
        &self,
        name: &str,
        revision: &str,
        file: &str,
        pinned: Option<&File>,
    ) -> Result<(), Error> {
        let (label, endpoint) = (format!("{name}/{file}"), self.endpoint.trim_end_matches('/'));
        let (url, path) =
            (format!("{endpoint}/{name}/resolve/{revision}/{file}"), self.dir.join(&label));
        if self.offline {
            return Err(Error::Missing { path, why: "HF_HUB_OFFLINE is set".into() });
        }
        let downloaded = self.download(&url, &label, &path, pinned);
        downloaded.map_err(|cause| Error::Missing {
            path,
            why: format!("downloading it failed ({cause})"),
        })
    }

    fn download(
        &self,
        url: &str,
        label: &str,
        path: &Path,
        pinned: Option<&File>,
    ) -> io::Result<()> {
        let folder = path.parent().unwrap_or(&self.dir);
        fs::create_dir_all(folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;

        let body =
            http::agent(DOWNLOAD_LIMIT).get(url).call().map_err(io::Error::other)?.into_body();
        let total = pinned.map(|file| file.bytes).or(body.content_length()).unwrap_or(MAX_UNSIZED);
        let mut written = 0;
        let hash = hash_while(body.into_reader().take(total + 1), |chunk| {
            written += chunk.len() as u64;
            self.progress.iter().for_each(|report| report(label, written, total));
            partial.write_all(chunk)
        })?;
        if pinned.is_some_and(|file| hash != file.sha256) {
            return Err(io::Error::other("what arrived does not have the pinned SHA-256"));
        }
        // Models are no secret, and may be fetched by one user for another.
        #[cfg(unix)]
        partial.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        partial.as_file().sync_all()?;
        partial.persist(path)?;
        Ok(())
    }
}

pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    hash_while(fs::File::open(path)?, |_| Ok(()))
}

fn hash_while(
    mut reader: impl Read,
    mut consume: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 256 * 1024]);
    loop {
        let read = reader.read(&mut buffer)?;
        if read == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(&buffer[..read]);
        consume(&buffer[..read])?;
    }
}
