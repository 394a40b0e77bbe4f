//! The documented quarantine file: one line of JSON for each note that the anomaly gate holds. It is a copy for other
//! tools to read, and vetmem takes nothing back from it.
//!
//! It follows the commit. A change is staged inside the transaction, so that a file which cannot
//! be written stops the write, and is published afterwards. In between, the lock file names the
//! tenant, so that whoever comes after a crash knows to rewrite that tenant's lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use vetmem_guard::anomaly::Mode;

use super::lines::{self, Places};
use super::lock::{Lock, Owner, lock_path, parse_owners};
use crate::crypto::random;
use crate::engine::Engine;
use crate::memory::body::Body;
use crate::runtime::files;
use crate::store::{Kind, Mirrored, Record, Select, Session, Stored};
use crate::{Error, NestedSubject, Result};

pub(crate) struct Mirror {
    /// The one written to, and then the default, which may hold notes from before it was set.
    paths: Vec<PathBuf>,
    engine: Arc<Engine>,
    places: Mutex<Places>,
}

#[derive(Deserialize)]
struct Line {
    #[serde(flatten)]
    owner: Owner,
    note_id: String,
    #[serde(default)]
    source_ref: String,
    raw_content: Option<String>,
}

/// Changes that wait for a commit, and hold their files' locks.
#[derive(Default)]
#[must_use]
pub(crate) struct Staged(Vec<Pending>);

struct Pending {
    lock: Lock,
    owner: Owner,
    change: Change,
}

enum Change {
    Append(File, String),
    Blank(File, Range<u64>),
    ReplaceWith(PathBuf),
}

impl Mirror {
    /// A shared store has no default: one replica's `forget` could not reach another's file.
    pub(crate) fn new(data_dir: &Path, engine: Arc<Engine>) -> Self {
        let config = &engine.config;
        let configured = config.governance.memory_defense.quarantine_path.clone();
        let default =
            config.store.url.is_none().then(|| data_dir.join("quarantine/memory_anomalies.jsonl"));
        let mut paths = Vec::from_iter([configured].into_iter().chain(default));
        paths.retain(|path| !path.as_os_str().is_empty());
        Self { paths, engine, places: Mutex::default() }
    }

    /// Rewrites the lines of each tenant whose last change was not published.
    pub(crate) fn recover(&self) -> Result<()> {
        let store = &self.engine.store;
        let rewrite =
            |tenant: &String| store.write(tenant, |txn| self.stage_rewrite(txn, tenant))?.publish();
        store.if_mirror_is_outdated(|| {
            let tenants = store.read()?.tenants_with_quarantined()?;
            tenants.iter().try_for_each(rewrite)
        })?;
        self.tenants_behind().iter().try_for_each(rewrite)
    }

    /// The most that the tenant's settings let the file show.
    pub(crate) fn allowed_for(&self, tenant: &str) -> Mirrored {
        let defense = &self.engine.scanner.for_tenant(tenant).policy.governance.memory_defense;
        if defense.quarantine_raw_content { Mirrored::Whole } else { Mirrored::WithoutContent }
    }

    /// The lesser of what was allowed when the note was held, and what is now.
    fn shown_of(&self, Record { header, facts, .. }: &Record) -> Mirrored {
        let is_by_gate = facts.anomaly.as_ref().is_some_and(|gate| gate.action == Mode::Quarantine);
        let then =
            facts.mirrored.unwrap_or(if is_by_gate { Mirrored::Whole } else { Mirrored::Nothing });
        then.min(self.allowed_for(&header.tenant))
    }

    fn store_id(&self) -> &str {
        &self.engine.store.keys.store_id
    }

    pub(crate) fn is_behind(&self, tenant: &str) -> bool {
        self.tenants_behind().contains(tenant)
    }

    fn tenants_behind(&self) -> HashSet<String> {
        let marks = self.paths.iter().filter_map(|path| fs::read(lock_path(path)).ok());
        let owners = marks.flat_map(|marks| parse_owners(&marks));
        owners.filter(|owner| owner.store == self.store_id()).map(|owner| owner.tenant).collect()
    }

    /// Gets ready to add the notes that this transaction has put in quarantine.
    pub(crate) fn stage_additions(
        &self,
        session: &mut Session,
        tenant: &str,
        held: &[Record],
    ) -> Result<Staged> {
        let Some(path) = self
            .paths
            .first()
            .filter(|_| held.iter().any(|note| self.shown_of(note) != Mirrored::Nothing))
        else {
            return Ok(Staged::default());
        };
        let owner = self.owner(tenant);
        let failed = Error::io(path);
        path.parent().into_iter().try_for_each(files::create_private_folder).map_err(&failed)?;
        let mut lock = Lock::take(path).map_err(&failed)?;
        let file = files::private().append(true).open(path).map_err(&failed)?;
        let change = if lock.mark(&owner).map_err(&failed)? {
            self.draft(session, &owner, path)?
        } else {
            Change::Append(file, held.iter().map(|note| self.line(note)).collect::<Result<_>>()?)
        };
        Ok(Staged(vec![Pending { lock, owner, change }]))
    }

    /// Gets ready to take out the line of one note, which this transaction has taken out of quarantine.
    pub(crate) fn stage_removal(&self, session: &mut Session, note: &Record) -> Result<Staged> {
        let tenant = &note.header.tenant;
        let existing: Vec<&PathBuf> = self.paths.iter().filter(|path| path.is_file()).collect();
        let ([path], false) = (&existing[..], self.is_behind(tenant)) else {
            return self.stage_rewrite(session, tenant);
        };
        if self.shown_of(note) == Mirrored::Nothing {
            return Ok(Staged::default());
        }
        let (owner, failed) = (self.owner(tenant), Error::io(path));
        let mut lock = Lock::take(path).map_err(&failed)?;
        let file = File::options().read(true).write(true).open(path).map_err(&failed)?;
        let opening =
            json!({ "store": owner.store, "tenant": tenant, "note_id": note.id() }).to_string();
        let line = self
            .places
            .lock()
            .find(&file, opening.trim_end_matches('}').as_bytes())
            .map_err(&failed)?;
        let change = match (lock.mark(&owner).map_err(&failed)?, line) {
            (false, Some(line)) => Change::Blank(file, line),
            _ => self.draft(session, &owner, path)?,
        };
        Ok(Staged(vec![Pending { lock, owner, change }]))
    }

    /// Gets ready to make the tenant's lines those of the notes that `session` sees in quarantine.
    pub(crate) fn stage_rewrite(&self, session: &mut Session, tenant: &str) -> Result<Staged> {
        let mut staged = Staged::default();
        for path in self.paths.iter().filter(|path| path.is_file()) {
            if staged.0.iter().any(|earlier| is_same_file(&earlier.lock.mirror, path)) {
                continue;
            }
            let owner = self.owner(tenant);
            let mut lock = Lock::take(path).map_err(Error::io(path))?;
            lock.mark(&owner).map_err(Error::io(path))?;
            let change = self.draft(session, &owner, path)?;
            staged.0.push(Pending { lock, owner, change });
        }
        Ok(staged)
    }

    fn draft(&self, session: &mut Session, owner: &Owner, path: &Path) -> Result<Change> {
        let tenant = &owner.tenant;
        let failed = Error::io(path);
        let mut unlisted: HashSet<_> =
            session.all_revisions(tenant, Select::kind(Kind::Quarantined))?.into_iter().collect();
        // A fixed name, so that the next rewrite clears up after one that was killed.
        let draft = path.with_added_extension("tmp");
        let mut kept =
            BufWriter::new(files::private().truncate(true).open(&draft).map_err(&failed)?);
        let start_of_ours = format!("{{\"store\":\"{}\"", self.store_id());
        for line in BufReader::new(File::open(path).map_err(&failed)?).split(b'\n') {
            let line = line.map_err(&failed)?;
            let line = line.trim_ascii();
            let stays = match serde_json::from_slice::<Line>(line) {
                Ok(parsed) if parsed.owner == *owner => {
                    let id = Some(parsed.note_id.as_str());
                    let held = Select { id, ..Select::kind(Kind::Quarantined) };
                    // A note that was redacted since has its line written anew.
                    match session.find(tenant, held)? {
                        Some(Ok(note)) => {
                            self.agrees(&parsed, &note)? && unlisted.remove(&note.header.revision)
                        }
                        _ => false,
                    }
                }
                Ok(_) => true,
                // Another program's lines stay. One of ours that a crash cut short goes.
                Err(_) => !line.is_empty() && !line.starts_with(start_of_ours.as_bytes()),
            };
            if stays {
                kept.write_all(line).and_then(|()| kept.write_all(b"\n")).map_err(&failed)?;
            }
        }
        if self.paths.first().is_some_and(|written| written == path) {
            session.each_record(tenant, &Vec::from_iter(unlisted), |row| match row {
                Ok(note) => kept.write_all(self.line(&note)?.as_bytes()).map_err(&failed),
                Err(_) => Ok(()),
            })?;
        }
        kept.flush().and_then(|()| kept.get_ref().sync_data()).map_err(&failed)?;
        Ok(Change::ReplaceWith(draft))
    }

    fn owner(&self, tenant: &str) -> Owner {
        Owner { store: self.store_id().into(), tenant: tenant.into() }
    }

    /// What the file shows of a note's body, unless it shows nothing of the note.
    fn shown_body(&self, record: &Record) -> Result<Option<Body>> {
        let body: Body = record.body()?;
        Ok(match self.shown_of(record) {
            Mirrored::Nothing => None,
            Mirrored::Whole if body.text.is_some() => Some(body),
            // A nested subject's domain is its name.
            _ if NestedSubject::of_domain(&body.domain).is_some() => {
                Some(Body { text: None, source_ref: None, domain: String::new(), ..body })
            }
            _ => Some(Body { text: None, source_ref: None, ..body }),
        })
    }

    fn agrees(&self, line: &Line, record: &Record) -> Result<bool> {
        Ok(self.shown_body(record)?.is_some_and(|body| {
            line.raw_content == body.text && line.source_ref == body.source_ref.unwrap_or_default()
        }))
    }

    /// It is empty for a note that is not shown.
    fn line(&self, record: &Record) -> Result<String> {
        let Some(body) = self.shown_body(record)? else { return Ok(String::new()) };
        let mut line = json!({
            "store": self.store_id(),
            "tenant": record.header.tenant,
            "note_id": record.id(),
            "timestamp": jiff::Timestamp::now(),
            "request_id": hex::encode(random::<16>()?),
            "domain": body.domain,
            "source_type": body.source_type,
            "source_ref": body.source_ref.unwrap_or_default(),
            "decision": record.facts.anomaly,
        });
        if let Some(text) = body.text {
            line["raw_content"] = text.into();
        }
        Ok(format!("{line}\n"))
    }
}

impl Staged {
    /// Call this once the transaction has committed.
    pub(crate) fn publish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|pending| {
            let path = pending.lock.mirror.clone();
            pending.publish().map_err(Error::io(&path))
        })
    }

    /// For a write that is durable whatever becomes of its copy.
    pub(crate) fn publish_or_warn(self) {
        if let Err(cause) = self.publish() {
            tracing::warn!(%cause, "the quarantine's file is behind; `vetmem sweep` mends it");
        }
    }
}

impl Pending {
    fn publish(mut self) -> io::Result<()> {
        match self.change {
            Change::Append(mut file, lines) => {
                let length = file.metadata()?.len();
                let written = file.write_all(lines.as_bytes()).and_then(|()| file.sync_data());
                // Half a line would swallow the next one.
                written.inspect_err(|_| drop(file.set_len(length)))?;
            }
            Change::Blank(file, line) => lines::blank(&file, line)?,
            Change::ReplaceWith(draft) => {
                fs::rename(draft, &self.lock.mirror)?;
                self.lock.mirror.parent().into_iter().try_for_each(files::sync_folder)?;
            }
        }
        self.lock.unmark(&self.owner)
    }
}

/// One file under two names would wait for its own lock.
fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().ok() == b.canonicalize().ok()
}
