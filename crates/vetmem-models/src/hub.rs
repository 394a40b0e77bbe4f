//! Keeps the catalog's files on disk.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};
use ureq::Agent;

use crate::catalog::{File, Model};
use crate::{Error, http};

const DOWNLOAD_LIMIT: Duration = Duration::from_secs(2 * 60 * 60);

/// A try ends when nothing has come for this long, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// The pauses between tries that bring nothing.
const PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];
/// The kind of a failure that another try would not mend.
const REFUSED: io::ErrorKind = io::ErrorKind::InvalidInput;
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
    idle_limit: Duration,
    token: Option<String>,
    /// Where Hugging Face's own clients keep what they have downloaded.
    shared_cache: PathBuf,
    /// Where models went before `HF_HOME` was set.
    earlier_dir: Option<PathBuf>,
    progress: Option<Progress>,
}

impl Hub {
    /// A hub that keeps models in `dir`, or else under `HF_HOME`, or else in the user's cache
    /// directory. It also honours `HF_TOKEN`, `HF_HUB_CACHE`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`.
    pub fn new(dir: Option<PathBuf>, progress: Option<Progress>) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        let stated_home = variable("HF_HOME").map(PathBuf::from);
        let home = stated_home.clone().unwrap_or_else(|| {
            let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
            cache
                .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"))
                .join("huggingface")
        });
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        Self {
            earlier_dir: dir.is_none().then(usual_dir),
            dir: dir.or(stated_home.map(|home| home.join("vetmem"))).unwrap_or_else(usual_dir),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            shared_cache: variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            idle_limit: variable("HF_HUB_DOWNLOAD_TIMEOUT")
                .and_then(|seconds| seconds.parse().ok())
                .map_or(IDLE_LIMIT, Duration::from_secs),
            progress,
        }
    }

    /// Whether `text` has the form of a model's name on the hub.
    pub fn is_name(text: &str) -> bool {
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric) && !part.contains(['/', '\\', '?', '#'])
        };
        text.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
    }

    /// The folder that holds `model`, after downloading whatever is absent or cut short.
    pub fn fetch(&self, model: &Model) -> Result<PathBuf, Error> {
        self.ensure(model, |path, file| {
            fs::metadata(path).is_ok_and(|found| found.len() == file.bytes)
        })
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
        let label = format!("{name}/{file}");
        let endpoint = self.endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{name}/resolve/{revision}/{file}");
        let path = self.dir.join(&label);
        let snapshot = format!("models--{}/snapshots/{revision}/{file}", name.replace('/', "--"));
        let is_a_copy = |copy: &PathBuf| {
            pinned.is_some_and(|file| sha256(copy).is_ok_and(|hash| hash == file.sha256))
        };
        let copies = self
            .earlier_dir
            .iter()
            .map(|dir| dir.join(&label))
            .chain([self.shared_cache.join(snapshot)]);
        if let Some(copy) = copies.filter(|copy| *copy != path).find(is_a_copy) {
            let copied = put_in_place(&path, |partial| {
                partial.set_len(0)?;
                io::copy(&mut fs::File::open(copy)?, partial).map(drop)
            });
            return copied.map_err(Error::unusable(&path));
        }
        if self.offline {
            return Err(Error::Missing { path, why: "HF_HUB_OFFLINE is set".into() });
        }
        let downloaded =
            put_in_place(&path, |partial| self.download(&url, &label, partial, pinned));
        downloaded.map_err(|cause| Error::Missing {
            path,
            why: format!("downloading it failed ({cause})"),
        })
    }

    /// Goes on from what `partial` has. Only a pinned file is resumed, as nothing else would show
    /// that two halves do not belong together.
    fn download(
        &self,
        url: &str,
        label: &str,
        partial: &mut fs::File,
        pinned: Option<&File>,
    ) -> io::Result<()> {
        let mut pauses = PAUSES.iter();
        loop {
            pinned.is_none().then(|| partial.set_len(0)).transpose()?;
            let had = partial.metadata()?.len();
            if pinned.is_some_and(|file| had >= file.bytes) {
                break;
            }
            let tried = self.append(url, label, partial, pinned.map(|file| file.bytes));
            if pinned.is_some() && partial.metadata()?.len() > had {
                pauses = PAUSES.iter();
                continue;
            }
            let Err(cause) = tried else { break };
            match pauses.next().filter(|_| cause.kind() != REFUSED) {
                Some(pause) => std::thread::sleep(*pause),
                None => return Err(cause),
            }
        }
        let Some(pinned) = pinned else { return Ok(()) };
        partial.rewind()?;
        if hash(&mut *partial)? != pinned.sha256 {
            partial.set_len(0)?;
            return Err(io::Error::other("what arrived does not have the pinned SHA-256"));
        }
        Ok(())
    }

    fn append(
        &self,
        url: &str,
        label: &str,
        partial: &mut fs::File,
        size: Option<u64>,
    ) -> io::Result<()> {
        let mut written = partial.metadata()?.len();
        let idle_limit = Some(self.idle_limit);
        let settings = http::settings(url, DOWNLOAD_LIMIT)
            .timeout_recv_response(None)
            .timeout_per_read(idle_limit);
        let mut request = Agent::from(settings.build()).get(url);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if written > 0 {
            request = request.header("Range", format!("bytes={written}-"));
        }
        let response = request.call().map_err(io::Error::other)?;
        match response.status().as_u16() {
            206 => {}
            200 => written = partial.set_len(0).map(|()| 0)?,
            status @ (401 | 403) => {
                return Err(io::Error::new(
                    REFUSED,
                    format!("http status: {status}; check the name, and HF_TOKEN"),
                ));
            }
            status @ (408 | 429 | 500..) => {
                return Err(io::Error::other(format!("http status: {status}")));
            }
            status => return Err(io::Error::new(REFUSED, format!("http status: {status}"))),
        }
        let body = response.into_body();
        let total = size.or(body.content_length()).unwrap_or(MAX_UNSIZED);
        each_chunk(body.into_reader().take(total + 1), |chunk| {
            written += chunk.len() as u64;
            self.progress.iter().for_each(|report| report(label, written, total));
            partial.write_all(chunk)
        })
    }
}

fn usual_dir() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(env::temp_dir).join("vetmem/models")
}

/// Has `fill` append to a file beside `path`, which takes its place once it is whole.
fn put_in_place(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let partial_path = path.with_added_extension("partial");
    let mut partial =
        fs::File::options().read(true).append(true).create(true).open(&partial_path)?;
    partial.lock()?;
    // Another process had the lock, and has finished.
    if !partial_path.exists() {
        return Ok(());
    }
    fill(&mut partial)?;
    // Models are no secret, and may be fetched by one user for another.
    #[cfg(unix)]
    partial.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    partial.sync_all()?;
    fs::rename(partial_path, path)
}

pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    hash(fs::File::open(path)?)
}

fn hash(reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    each_chunk(reader, |chunk| {
        hasher.update(chunk);
        Ok(())
    })?;
    Ok(hex::encode(hasher.finalize()))
}

fn each_chunk(
    mut reader: impl Read,
    mut consume: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; 256 * 1024];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(()),
            read => consume(&buffer[..read])?,
        }
    }
}
