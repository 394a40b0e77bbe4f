//! A store in a temporary folder, and an embedder that needs no model.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use vetmem::config::Loader;
use vetmem::guard::BoxError;
use vetmem::memory::{Hit, Recalled};
use vetmem::{Actor, Builder, Embedder, Memory, NewNote, Query, Vetmem};

use crate::postgresql::{self, Database};
use crate::root_key::{RootKey, SealedRow};

const SECRET_ON_POSTGRES: &str = "for tests";

/// Counts words into buckets, so that texts are near when they share words. It keeps what it saw.
#[derive(Clone, Default)]
pub(crate) struct WordCounts {
    pub(crate) seen: Arc<Mutex<Vec<String>>>,
}

impl Embedder for WordCounts {
    fn id(&self) -> &str {
        "word-counts"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        self.seen.lock().unwrap().extend(texts.iter().map(|text| text.to_string()));
        let embed = |text: &&str| {
            let mut vector = vec![0.001; 256];
            for word in
                text.split(|sign: char| !sign.is_alphanumeric()).filter(|word| !word.is_empty())
            {
                let mut hasher = DefaultHasher::new();
                word.to_lowercase().hash(&mut hasher);
                vector[hasher.finish() as usize % 256] += 1.0;
            }
            vector
        };
        Ok(texts.iter().map(embed).collect())
    }
}

/// An embedder made of a function.
pub(crate) struct Embed<F>(pub(crate) &'static str, pub(crate) F);

impl<F: Fn(&str) -> Result<Vec<f32>, BoxError> + Send + Sync> Embedder for Embed<F> {
    fn id(&self) -> &str {
        self.0
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        texts.iter().map(|text| self.1(text)).collect()
    }
}

pub(crate) struct Fixture {
    dir: TempDir,
    pub(crate) embedder: WordCounts,
    /// Its own database, if the suite is running on PostgreSQL.
    pub(crate) database: Option<Database>,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let database = std::env::var_os(postgresql::SWITCH).map(|_| Database::new());
        Self { dir: TempDir::new().unwrap(), embedder: WordCounts::default(), database }
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }

    /// With the real model, unless another is set.
    pub(crate) fn builder(&self, settings: Value) -> Builder {
        let mirror = self.path().join("quarantine/memory_anomalies.jsonl").display().to_string();
        let variables = self.database.iter().flat_map(|database| {
            [
                ("VETMEM_STORE__URL", database.url.clone()),
                ("VETMEM_STORE__VECTORS", std::env::var(postgresql::SWITCH).unwrap()),
                ("VETMEM_SECURITY__HMAC_SECRET", SECRET_ON_POSTGRES.into()),
                ("VETMEM_GOVERNANCE__MEMORY_DEFENSE__QUARANTINE_PATH", mirror.clone()),
            ]
        });
        let variables = variables.map(|(name, value)| (name.to_owned(), value));
        let loaded =
            Loader::new(self.path()).variables(variables).overrides(settings).load().unwrap();
        Vetmem::builder().data_dir(self.path()).config(loaded.config)
    }

    /// Each call stands for another process: nothing but the store is shared.
    pub(crate) fn open(&self, settings: Value) -> Vetmem {
        self.builder(settings).embedder(self.embedder.clone()).open().unwrap()
    }

    pub(crate) fn memory(&self, settings: Value) -> Memory {
        self.open(settings).memory(&actor("a"))
    }

    /// Changes the database behind vetmem's back.
    pub(crate) fn sql(&self, statements: &str) {
        if let Some(database) = &self.database {
            return database.client().batch_execute(statements).unwrap();
        }
        self.sqlite().execute_batch(statements).unwrap();
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path().join("vetmem.db")).unwrap()
    }

    pub(crate) fn sealed_rows(&self) -> Vec<SealedRow> {
        let select = "SELECT tenant, revision, secret, sealed_content FROM records";
        if let Some(database) = &self.database {
            let rows = database.client().query(select, &[]).unwrap();
            let read = |row: &postgres::Row| SealedRow {
                tenant: row.get("tenant"),
                revision: row.get("revision"),
                secret: row.get("secret"),
                content: row.get("sealed_content"),
            };
            return rows.iter().map(read).collect();
        }
        let read = |row: &rusqlite::Row| {
            Ok(SealedRow {
                tenant: row.get("tenant")?,
                revision: row.get("revision")?,
                secret: row.get("secret")?,
                content: row.get("sealed_content")?,
            })
        };
        let database = self.sqlite();
        let select = format!("{select} JOIN secret_slots ON slot = secret_slot");
        let mut statement = database.prepare(&select).unwrap();
        statement.query_map([], read).unwrap().map(Result::unwrap).collect()
    }

    pub(crate) fn root_key(&self) -> RootKey {
        let select = "SELECT value FROM meta WHERE name = 'root_key'";
        if let Some(database) = &self.database {
            let row = database.client().query_one(select, &[]).unwrap();
            return RootKey::unwrap(row.get("value"), SECRET_ON_POSTGRES);
        }
        let wrapped: String = self.sqlite().query_row(select, [], |row| row.get("value")).unwrap();
        let secret = std::fs::read_to_string(self.path().join("vetmem.key")).unwrap();
        RootKey::unwrap(&wrapped, secret.trim())
    }

    /// Where `text` is kept, in the clear or in a record that the root key decrypts.
    pub(crate) fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let (key, rows) = (self.root_key(), self.sealed_rows());
        let has_it =
            |row: &&SealedRow| key.decrypt(row).to_lowercase().contains(&text.to_lowercase());
        let records =
            rows.iter().filter(has_it).map(|row| format!("record {}", row.revision).into());
        records.chain(self.readable_files_with(text)).collect()
    }

    /// Every byte of the database and its log, read as [`Fixture::readable_files_with`] reads.
    pub(crate) fn database_bytes(&self) -> Vec<u8> {
        let mut cat = std::process::Command::new("sh");
        cat.args(["-c", "cat vetmem.db*"]).current_dir(self.path()).output().unwrap().stdout
    }

    /// The files of the data directory in which `text` occurs. Another process does the reading,
    /// since closing a database file would drop this one's locks on it.
    pub(crate) fn readable_files_with(&self, text: &str) -> Vec<PathBuf> {
        let mut grep = std::process::Command::new("grep");
        let found = grep.args(["-rlaiF", text]).arg(self.path()).output().unwrap();
        assert!(found.stderr.is_empty());
        let tables = self.database.iter().flat_map(|database| database.tables_with(text));
        String::from_utf8(found.stdout).unwrap().lines().chain(tables).map(PathBuf::from).collect()
    }
}

pub(crate) fn actor(tenant: &str) -> Actor {
    Actor::new(tenant, "tester").unwrap()
}

pub(crate) fn store(memory: &Memory, note: NewNote) -> String {
    memory.remember(note).unwrap().into_result().unwrap()
}

pub(crate) fn recall(memory: &Memory, query: &str) -> Recalled {
    memory.recall(Query::new(query)).unwrap()
}

pub(crate) fn found(memory: &Memory, query: Query) -> Vec<Hit> {
    memory.recall(query).unwrap().results
}

pub(crate) fn texts(memory: &Memory, query: &str) -> Vec<String> {
    recall(memory, query).results.into_iter().map(|hit| hit.note.text).collect()
}

pub(crate) fn redacting() -> Value {
    json!({ "governance": { "pii": { "enabled": true, "action": "redact", "nlp_model": "none" } } })
}

/// Settings under which the gate scores once it has the notes of [`calibrate`].
pub(crate) fn gated(mode: &str) -> Value {
    let defense = json!({ "mode": mode, "signals": ["memsad"], "min_calibration_notes": 12, "max_reference_notes": 12 });
    json!({ "governance": { "memory_defense": defense } })
}

const FRUITS: &str = "apple pear plum fig lime peach mango melon grape lemon cherry quince";

/// Stores twelve notes that have nothing in common, and gives a text that is like them all.
pub(crate) fn calibrate(memory: &Memory) -> &'static str {
    for (index, fruit) in FRUITS.split(' ').enumerate() {
        store(memory, NewNote::new(format!("{fruit} crate{index} shelf{index} aisle{index}")));
    }
    "apple pear plum fig lime peach mango melon grape lemon cherry quince zanzibar"
}
