//! The documented quarantine file: one line of JSON for each note held. It is a copy for other
//! tools to read, and vetmem takes nothing back from it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::note::Body;
use crate::keyring::random;
use crate::store::Record;
use crate::{Config, Error, Result, files};

pub(crate) struct Mirror {
    /// The one written to, and then the default, which may hold notes from before it was set.
    paths: Vec<PathBuf>,
    store_id: String,
}

#[derive(Deserialize)]
struct Owner {
    store: String,
    tenant: String,
    note_id: String,
}

impl Mirror {
    /// A shared store has no default: one replica's `forget` could not reach another's file.
    pub(crate) fn new(data_dir: &Path, config: &Config, store_id: &str) -> Self {
        let configured = config.governance.memory_defense.quarantine_path.clone();
        let default =
            config.store.url.is_none().then(|| data_dir.join("quarantine/memory_anomalies.jsonl"));
        let mut paths = Vec::from_iter([configured].into_iter().chain(default));
        paths.retain(|path| !path.as_os_str().is_empty());
        Self { paths, store_id: store_id.into() }
    }

    pub(super) fn append(&self, record: &Record) -> Result<()> {
        let Some(path) = self.paths.first() else { return Ok(()) };
        let body: Body = record.body()?;
        let mut line = json!({
            "store": self.store_id,
            "tenant": record.tenant,
            "note_id": record.id,
            "timestamp": jiff::Timestamp::now(),
            "request_id": hex::encode(random::<16>()?),
            "domain": record.scope,
            "source_type": body.source_type,
            "source_ref": body.source_ref.unwrap_or_default(),
            "decision": serde_json::from_str::<Value>(&record.decision).ok(),
        });
        if let Some(text) = body.text {
            line["raw_content"] = text.into();
        }
        let append = || {
            path.parent().into_iter().try_for_each(files::create_private_folder)?;
            let _lock = lock(path)?;
            let mut file = files::private().append(true).open(path)?;
            let length = file.metadata()?.len();
            let written =
                file.write_all(format!("{line}\n").as_bytes()).and_then(|()| file.sync_data());
            // Half a line would swallow the next one.
            written.inspect_err(|_| drop(file.set_len(length)))
        };
        append().map_err(Error::io(path))
    }

    /// Rewrites the file without those of `tenant`'s lines that `keep` turns down.
    pub(super) fn retain(
        &self,
        tenant: &str,
        mut keep: impl FnMut(&str) -> Result<bool>,
    ) -> Result<()> {
        let start_of_ours = format!("{{\"store\":\"{}\"", self.store_id);
        for path in self.paths.iter().filter(|path| path.is_file()) {
            let failed = Error::io(path);
            let _lock = lock(path).map_err(&failed)?;
            // A fixed name, so that the next rewrite clears up after one that was killed.
            let draft = path.with_added_extension("tmp");
            let mut kept =
                BufWriter::new(files::private().truncate(true).open(&draft).map_err(&failed)?);
            for line in BufReader::new(File::open(path).map_err(&failed)?).split(b'\n') {
                let line = line.map_err(&failed)?;
                let stays = match serde_json::from_slice::<Owner>(&line) {
                    Ok(owner) => {
                        owner.store != self.store_id
                            || owner.tenant != tenant
                            || keep(&owner.note_id)?
                    }
                    // Another program's lines stay. One of ours that a crash cut short goes.
                    Err(_) => !line.starts_with(start_of_ours.as_bytes()),
                };
                if stays {
                    kept.write_all(&line).and_then(|()| kept.write_all(b"\n")).map_err(&failed)?;
                }
            }
            kept.flush().and_then(|()| kept.get_ref().sync_data()).map_err(&failed)?;
            fs::rename(&draft, path).map_err(&failed)?;
            path.parent().into_iter().try_for_each(files::sync_folder).map_err(&failed)?;
        }
        Ok(())
    }
}

/// The lock is on a file of its own, as a rewrite swaps the mirror for another.
fn lock(path: &Path) -> io::Result<File> {
    let file = files::private().open(path.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}
