//! Work that must not grow with the store.

use serde_json::{Value, json};
use vetmem::memory::Selection;
use vetmem::{CacheQuery, NewEntry, NewKey, NewNote, Query, Role, Vetmem};

use crate::fixture::*;

fn filled(fixture: &Fixture) -> Vetmem {
    let vetmem = fixture.open(json!({ "governance": { "memory_defense": { "enabled": false } } }));
    let notes = (0..450).map(|number| {
        NewNote::new(format!("walrus {number}")).subject(format!("s{}", number % 50))
    });
    assert!(vetmem.memory(&actor("a")).remember_many(notes.collect()).iter().all(Result::is_ok));
    store(&vetmem.memory(&actor("b")), NewNote::new("A seal stays."));
    vetmem
}

#[test]
fn a_large_tenant_is_erased_whole() {
    let fixture = Fixture::new();
    let vetmem = filled(&fixture);
    assert_eq!(vetmem.memory(&actor("a")).forget(&Selection::All).unwrap().notes, 450);
    let verified = vetmem.verify(None, None).unwrap();
    assert!(verified.ok && verified.records == 1 && fixture.files_with("walrus").is_empty());
}

#[test]
fn an_erasure_that_is_cut_short_hides_everything_and_a_sweep_finishes_it() {
    let fixture = Fixture::new();
    let vetmem = filled(&fixture);
    let (memory, cache) = (vetmem.memory(&actor("a")), vetmem.cache(&actor("a")));
    let (_, key) = vetmem.create_key(&actor("a"), &NewKey::new("bot", Role::Reader)).unwrap();
    let _ = cache.put(NewEntry::new("Who is late?", "The walrus.")).unwrap();
    let is_cached = || cache.get(CacheQuery::new("Who is late?")).unwrap().response.is_some();
    let oldest = || found(&memory, Query::new("walrus").subject("s0"));
    let id = oldest().pop().unwrap().note.id;
    assert!(is_cached());

    // The second step fails, as it does not get to the end of the trail.
    let stop = memory.stats().unwrap().audit_events + 300;
    let (trap, untrap) = match fixture.database {
        Some(_) => (
            format!("ALTER TABLE audit ADD CONSTRAINT trap CHECK (seq < {stop})"),
            "ALTER TABLE audit DROP CONSTRAINT trap",
        ),
        None => (
            format!(
                "CREATE TRIGGER trap BEFORE INSERT ON audit WHEN new.seq >= {stop} BEGIN SELECT raise(ABORT, 'trap'); END"
            ),
            "DROP TRIGGER trap",
        ),
    };
    fixture.sql(&trap);
    assert!(memory.forget(&Selection::All).is_err());
    fixture.sql(untrap);

    assert!(oldest().is_empty() && memory.get(&id).is_err() && !is_cached());
    assert_eq!(memory.stats().unwrap().notes, 0);
    let halfway = vetmem.verify(None, None).unwrap();
    assert!(halfway.ok && halfway.records > 200);
    store(&memory, NewNote::new("Written since."));

    assert_eq!(vetmem.back_up(&fixture.path().join("copy")).unwrap_err().code(), "conflict");
    assert!(vetmem.has_expired_records().unwrap());
    vetmem.sweep("sweeper").unwrap();
    assert!(fixture.files_with("walrus").is_empty() && vetmem.verify(None, None).unwrap().ok);
    assert_eq!(texts(&memory, "since"), ["Written since."]);
    assert!(vetmem.authenticate(&key).unwrap().is_some());
}

#[test]
fn a_decided_note_leaves_the_quarantine_s_file_which_stays_json_lines() {
    let fixture = Fixture::new();
    let settings = json!({ "governance": { "memory_defense": { "mode": "quarantine", "signals": ["flood"] } } });
    let replicas = [fixture.memory(settings.clone()), fixture.memory(settings)];
    let path = fixture.path().join("quarantine/memory_anomalies.jsonl");
    let listed = || -> Vec<String> {
        let id = |line: &str| {
            serde_json::from_str::<Value>(line).unwrap()["note_id"].as_str().unwrap().into()
        };
        std::fs::read_to_string(&path).unwrap().lines().map(id).collect()
    };
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..3 {
        for number in 0..8 {
            let text = format!(
                "the walrus of acme is now paid at another bank in the far north {round} {number}"
            );
            let _ = replicas[0].remember(NewNote::new(text).subject(round.to_string())).unwrap();
        }
        let mut waiting = listed();
        assert_eq!(waiting.len(), 8);
        while !waiting.is_empty() {
            let (id, memory) =
                (waiting.remove(random.usize(..waiting.len())), &replicas[random.usize(..2)]);
            if random.bool() {
                memory.reject(&id).map(drop)
            } else {
                memory.release(&id).map(drop)
            }
            .unwrap();
            assert_eq!(listed(), waiting);
        }
    }
}
