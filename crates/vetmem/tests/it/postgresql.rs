//! Tests that need a server with pgvector, at the URL in `VETMEM_TEST_POSTGRES`.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use postgres::{Client, NoTls};
use serde_json::{Value, json};
use vetmem::{CacheQuery, NewEntry, NewNote, Query, Role};

use crate::fixture::*;
use crate::round_trip::exported_note;

/// Set to a `store.vectors`, it puts every [`Fixture`] on PostgreSQL.
pub(crate) const SWITCH: &str = "VETMEM_TEST_ON_POSTGRES";

pub(crate) fn has_pgvector() -> bool {
    std::env::var(SWITCH).is_ok_and(|vectors| vectors == "pgvector")
}

pub(crate) struct Database {
    name: String,
    pub(crate) url: String,
}

fn server() -> String {
    std::env::var("VETMEM_TEST_POSTGRES").unwrap()
}

fn on_server(statement: &str) {
    Client::connect(&format!("{}/postgres", server()), NoTls)
        .unwrap()
        .batch_execute(statement)
        .unwrap();
}

impl Database {
    pub(crate) fn new() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        on_server(&format!("CREATE DATABASE {name}"));
        Self { url: format!("{}/{name}?sslmode=disable", server()), name }
    }

    pub(crate) fn client(&self) -> Client {
        Client::connect(&self.url, NoTls).unwrap()
    }

    pub(crate) fn tables_with(&self, text: &str) -> Vec<&'static str> {
        let mut client = self.client();
        let has_it = |table: &&str| {
            let sql = format!(
                "SELECT 1 FROM {table} t WHERE strpos(lower(t::text), lower($1)) + strpos(t::text, $2) > 0"
            );
            // Bytes are shown in hex.
            !client.query(&sql, &[&text, &hex::encode(text)]).unwrap().is_empty()
        };
        ["records", "sketches", "audit", "meta"]
            .into_iter()
            .chain(has_pgvector().then_some("passages"))
            .filter(has_it)
            .collect()
    }

    fn settings(&self) -> Value {
        json!({ "store": { "url": self.url, "vectors": "pgvector" }, "security": { "hmac_secret": "shared" } })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        on_server(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn the_whole_suite_passes_here_too() {
    let with_vectors = ["cache", "growth", "integrity", "models", "recall", "signals", "snapshots"];
    for (vectors, only) in [("encrypted", &[][..]), ("pgvector", &with_vectors)] {
        let mut suite = Command::new(std::env::current_exe().unwrap());
        suite
            .env(SWITCH, vectors)
            .args(["--skip", "on_sqlite"])
            .args(only.iter().map(|module| format!("{module}::")));
        assert!(suite.status().unwrap().success());
    }
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn a_store_moves_there_and_back_whole() {
    let database = Database::new();
    let home = Fixture::new();
    let back = Fixture::new();
    let secret = json!({ "security": { "hmac_secret": "shared" } });
    let source = home.open(secret.clone());
    store(&source.memory(&actor("a")), NewNote::new(format!("walrus\0 {}", "w".repeat(20_000))));
    let _ = source.cache(&actor("b")).put(NewEntry::new("How do I pay?", "By card.")).unwrap();
    let (_, key) =
        source.create_key(&actor("a"), &vetmem::NewKey::new("bot", Role::Reader)).unwrap();
    let before = source.verify(None, None).unwrap();

    assert_eq!(source.migrate_to(&database.url).unwrap(), before);
    let statistics = "SELECT 1 FROM pg_stats WHERE tablename = 'records'";
    assert!(!database.client().query(statistics, &[]).unwrap().is_empty());
    assert!(source.migrate_to(&database.url).unwrap_err().to_string().contains("not empty"));
    let shared = home.open(database.settings());
    assert_eq!(shared.migrate_to(&format!("sqlite:{}", back.path().display())).unwrap(), before);
    for moved in [shared, back.open(secret)] {
        assert_eq!(texts(&moved.memory(&actor("a")), "walrus").len(), 1);
        assert!(
            moved
                .cache(&actor("b"))
                .get(CacheQuery::new("how do I pay"))
                .unwrap()
                .response
                .is_some()
        );
        assert!(moved.authenticate(&key).unwrap().is_some());
    }
}

/// It is imported, as a new note would also be searched for among the thousands before it.
fn at_angle(angle: f64) -> NewNote {
    exported_note(json!({ "text": format!("{angle:e}") })).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn a_small_tenant_beside_a_large_one_gets_its_full_top_k() {
    let (database, fixture) = (Database::new(), Fixture::new());
    let mut settings = database.settings();
    settings["governance"] = json!({ "memory_defense": { "enabled": false } });
    // A note's vector is the angle that its text gives, so keywords are no help.
    let by_angle = Embed("angle", |text: &str| {
        Ok(text.parse::<f32>().map(|angle| vec![angle.cos(), angle.sin()])?)
    });
    let vetmem = fixture.builder(settings).embedder(by_angle).open().unwrap();
    let [large, small] = ["large", "small"].map(|tenant| vetmem.memory(&actor(tenant)));
    for (memory, count, step) in [(&large, 5200, 0.0001), (&small, 30, 0.1)] {
        let notes = (1..=count).map(|n| at_angle(f64::from(n) * step));
        assert!(memory.remember_many(notes.collect()).iter().all(Result::is_ok));
    }
    database.client().batch_execute("ANALYZE").unwrap();

    let angles = |memory: &vetmem::Memory| -> Vec<f32> {
        let hits = memory.recall(Query::new("-0.50").k(10)).unwrap().results;
        hits.iter().map(|hit| hit.note.text.parse().unwrap()).collect()
    };
    assert_eq!(angles(&small), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]);
    assert!(angles(&large).len() == 10 && angles(&large).iter().all(|&angle| angle < 0.01));
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn long_notes_with_many_near_passages_leave_room_for_the_rest() {
    let (database, fixture) = (Database::new(), Fixture::new());
    let memory = fixture.memory(database.settings());
    for n in 0..12 {
        store(&memory, NewNote::new(format!("{n} {}", "walrus ".repeat(5000))));
    }
    for n in 0..12 {
        store(&memory, NewNote::new(format!("a walrus, and other things numbered {n}")));
    }
    let hits = found(&memory, Query::new("walrus").k(24).min_similarity(0.2));
    assert_eq!(hits.len(), 24);
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn vectors_too_wide_for_pgvector_s_index_are_indexed_as_halves() {
    let (database, fixture) = (Database::new(), Fixture::new());
    let mut settings = database.settings();
    settings["governance"] = json!({ "memory_defense": { "enabled": false } });
    let wide = Embed("wide", |text: &str| {
        let angle = text.parse::<f32>()?;
        Ok([vec![angle.cos(), angle.sin()], vec![0.0; 2046]].concat())
    });
    let memory = fixture.builder(settings).embedder(wide).open().unwrap().memory(&actor("a"));
    let notes = (1..=5100).map(|n| at_angle(f64::from(n) * 0.0005));
    assert!(memory.remember_many(notes.collect()).iter().all(Result::is_ok));
    let mut client = database.client();
    client.batch_execute("ANALYZE").unwrap();
    let indexes = "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%halfvec(2048)%'";
    assert!(!client.query(indexes, &[]).unwrap().is_empty());
    let hits = memory.recall(Query::new("-0.50").k(10)).unwrap().results;
    assert_eq!(hits.iter().filter(|hit| hit.note.text.parse::<f32>().unwrap() < 0.05).count(), 10);
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run starts it"]
fn vectors_are_sealed_unless_pgvector_is_asked_for_and_a_store_changes_either_way() {
    let (database, fixture) = (Database::new(), Fixture::new());
    let open = |vectors: &str| {
        let mut settings = database.settings();
        settings["store"]["vectors"] = vectors.into();
        fixture.open(settings)
    };
    let count = |sql: &str| database.client().query(sql, &[]).unwrap().len();
    let sealed = open("encrypted");
    store(&sealed.memory(&actor("a")), NewNote::new("The walrus is late."));
    assert_eq!(count("SELECT FROM pg_extension WHERE extname = 'vector'"), 0);
    let before = sealed.verify(None, None).unwrap();

    database
        .client()
        .batch_execute("CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
        .unwrap();
    for (vectors, tables) in [("pgvector", 1), ("encrypted", 0), ("pgvector", 1)] {
        let vetmem = open(vectors);
        assert_eq!(count("SELECT FROM pg_tables WHERE tablename = 'passages'"), tables);
        assert_eq!(vetmem.verify(None, None).unwrap(), before);
        assert_eq!(
            found(&vetmem.memory(&actor("a")), Query::new("walrus").min_similarity(0.3)).len(),
            1
        );
    }
    let stale = sealed.memory(&actor("a")).remember(NewNote::new("Tea is at four.")).unwrap_err();
    assert!(stale.to_string().contains("store.vectors"));
}
