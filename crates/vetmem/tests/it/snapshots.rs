//! Reads while the store changes under them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;
use vetmem::memory::NoteFilter;
use vetmem::{CacheQuery, NewEntry, NewNote, Page, Query};

use crate::fixture::*;

#[test]
fn every_read_sees_one_moment_while_notes_are_rewritten_by_key() {
    const KEYS: usize = 12;
    let fixture = Fixture::new();
    let writer = fixture.memory(json!({}));
    let reader = fixture.memory(json!({}));
    let write =
        |n: usize| store(&writer, NewNote::new(format!("draft {n}")).key(format!("k{}", n % KEYS)));
    (0..KEYS).for_each(|n| drop(write(n)));
    let reading = fixture.open(json!({}));
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    assert_eq!(found(&reader, Query::new("draft").k(50)).len(), KEYS);
                    assert_eq!(reading.export(&actor("a")).unwrap().count(), KEYS);
                    let listed = reader.list(&NoteFilter::default(), Page::all()).unwrap();
                    assert_eq!(listed.notes.len(), KEYS);
                }
            });
        }
        // One key mostly, so that revisions come and go between two looks of the index.
        (1..300).for_each(|n| drop(write(n * KEYS + usize::from(n % 7 == 0) * n)));
        done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn an_export_is_of_the_moment_when_it_began_and_keeps_no_erasure_waiting() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    store(&memory, NewNote::new("one").key("a"));
    let id = store(&memory, NewNote::new("two"));
    let export = fixture.open(json!({})).export(&actor("a")).unwrap();
    store(&memory, NewNote::new("three").key("a"));
    memory.forget(&vetmem::memory::Selection::Id(id)).unwrap();
    assert_eq!(
        export.map(|row| row.unwrap().unwrap()["text"].clone()).collect::<Vec<_>>(),
        ["one", "two"]
    );
}

#[test]
fn a_running_process_follows_a_database_that_was_restored_and_written_again() {
    let fixture = Fixture::new();
    let running = fixture.open(json!({ "tenants": { "a": { "max_entries": 2 } } }));
    let memory = running.memory(&actor("a"));
    let cache = running.cache(&actor("a"));
    let in_domain = |domain| -> Vec<_> {
        found(&memory, Query::new("note").domain(domain))
            .into_iter()
            .map(|hit| hit.note.text)
            .collect()
    };
    store(&memory, NewNote::new("first note").domain("open"));
    let mut tables = vec!["records", "sketches", "audit"];
    tables.extend(fixture.database.is_none().then_some("secret_slots"));
    tables.extend(crate::postgresql::has_pgvector().then_some("passages"));
    let on_each = |sql: &str| tables.iter().for_each(|table| fixture.sql(&sql.replace('$', table)));
    on_each("CREATE TABLE kept_$ AS SELECT * FROM $");

    store(&memory, NewNote::new("lost note").domain("open"));
    for query in ["apples", "pears"] {
        let _ = cache.put(NewEntry::new(query, "lost")).unwrap();
        assert!(cache.get(CacheQuery::new(query)).unwrap().response.is_some());
    }
    assert_eq!(in_domain("open").len(), 2);

    on_each("DELETE FROM $; INSERT INTO $ SELECT * FROM kept_$");
    let other = fixture.memory(json!({}));
    (0..3).for_each(|n| {
        drop(store(&other, NewNote::new(format!("secret note {n}")).domain("closed")))
    });
    assert_eq!((in_domain("open"), in_domain("closed").len()), (vec!["first note".into()], 3));
    assert!(cache.get(CacheQuery::new("apples")).unwrap().response.is_none());
    // The revisions that the lost entries had are notes now, and must not be evicted for room.
    let _ = cache.put(NewEntry::new("plums", "new")).unwrap();
    assert_eq!(memory.stats().unwrap().notes, 4);
}
