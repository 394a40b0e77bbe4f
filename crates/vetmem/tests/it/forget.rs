use std::collections::HashSet;

use serde_json::json;
use vetmem::memory::Selection;
use vetmem::{Actor, NewEntry, NewKey, NewNote, Role, Timestamp};

use crate::fixture::*;

#[test]
fn a_source_or_a_writer_can_be_undone() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(gated("quarantine"));
    let [admin, bot] = ["admin", "bot"].map(|name| vetmem.memory(&Actor::new("a", name).unwrap()));
    store(&bot, NewNote::new("early"));
    store(&admin, NewNote::new("scraped").source("web", "https://bad.example"));
    let since = Timestamp::now();
    store(&bot, NewNote::new("late"));
    let odd = calibrate(&fixture.memory(json!({})));
    assert!(bot.remember(NewNote::new(odd)).unwrap().refusal.is_some());

    let recent = Selection::Writer("bot".into(), Some(since));
    let preview = admin.preview(&recent).unwrap().records;
    assert_eq!((preview.notes, preview.quarantined), (1, 1));
    assert_eq!(admin.forget(&recent).unwrap(), preview);
    assert_eq!(admin.forget(&Selection::SourceRef("https://bad.example".into())).unwrap().notes, 1);
    assert_eq!(admin.forget(&Selection::Writer("bot".into(), None)).unwrap().notes, 1);
    assert_eq!(admin.stats().unwrap().notes, 12);
    assert!(vetmem.verify(None, None).unwrap().ok);
}

#[test]
fn forgotten_text_is_in_no_file_while_others_have_the_store_open() {
    let fixture = Fixture::new();
    let memory = fixture.memory(redacting());
    let other = fixture.memory(json!({}));
    for n in 0..120 {
        let (word, source) = if n % 3 == 0 { ("keepsake", "good") } else { ("quokka", "bad") };
        let note = NewNote::new(format!("{word} ").repeat(1 + n * 7 % 90)).source("web", source);
        store(
            &memory,
            note.key(format!("{word}{}", n % 50)).metadata(json!({ word: "kim@example.org" })),
        );
    }
    assert!(!texts(&other, "quokka").is_empty() && !fixture.files_with("quokka").is_empty());
    memory.forget(&Selection::SourceRef("bad".into())).unwrap();
    assert!(fixture.files_with("quokka").is_empty());
    assert!(texts(&other, "quokka").iter().all(|text| text.starts_with("keepsake")));
}

#[test]
fn nothing_that_a_caller_wrote_is_readable_at_rest() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let note = NewNote::new("quokka text").subject("quokka subject").domain("quokka domain");
    let note = note.key("quokka key").source("quokka type", "quokka source");
    store(&vetmem.memory(&actor("a")), note.metadata(json!({ "quokka": "metadata" })));
    let entry = NewEntry::new("quokka query", "quokka response").subject("quokka subject");
    let _ = vetmem.cache(&actor("a")).put(entry.context(json!("quokka context"))).unwrap();
    vetmem.create_key(&actor("a"), &NewKey::new("bot", Role::Reader).subject("quokka")).unwrap();
    assert_eq!(
        (fixture.files_with("quokka").len(), fixture.readable_files_with("quokka").len()),
        (3, 0)
    );
}

#[test]
fn on_sqlite_no_copy_of_a_forgotten_record_s_secret_is_left() {
    let (live, restored) = (Fixture::new(), Fixture::new());
    let settings = json!({ "governance": { "memory_defense": { "enabled": false } } });
    let mut all_secrets = HashSet::new();
    // Enough rounds for pages to split, and for slots to be used again.
    let mut churn = |fixture: &Fixture, memory: &vetmem::Memory| {
        for round in 0..4 {
            let note = |n| NewNote::new(format!("note {n}")).subject(format!("s{}", n % 5));
            assert!(memory.remember_many((0..120).map(note).collect()).iter().all(Result::is_ok));
            all_secrets.extend(fixture.sealed_rows().into_iter().map(|row| row.secret));
            memory.forget(&Selection::Subject(format!("s{round}"))).unwrap();

            all_secrets.extend(fixture.sealed_rows().into_iter().map(|row| row.secret));
            let bytes = fixture.database_bytes();
            let on_disk: HashSet<_> =
                bytes.windows(32).filter(|window| all_secrets.contains(*window)).collect();
            let rows = fixture.sealed_rows();
            assert_eq!(on_disk, rows.iter().map(|row| &row.secret[..]).collect());
        }
    };
    let vetmem = live.open(settings.clone());
    churn(&live, &vetmem.memory(&actor("a")));
    let key_file = vetmem.back_up(&restored.path().join("vetmem.db")).unwrap().unwrap();
    std::fs::copy(key_file, restored.path().join("vetmem.key")).unwrap();
    churn(&restored, &restored.memory(settings));
}

#[test]
fn the_quarantine_s_file_catches_up_after_a_crash_between_the_commit_and_its_line() {
    let fixture = Fixture::new();
    let odd = calibrate(&fixture.memory(json!({})));
    let hold = |word: &str| {
        fixture
            .memory(gated("quarantine"))
            .remember(NewNote::new(format!("{odd} {word}")))
            .unwrap()
            .id
            .unwrap()
    };
    let mirror = fixture.path().join("quarantine/memory_anomalies.jsonl");
    let gone = hold("quokka");
    let stale = std::fs::read_to_string(&mirror).unwrap();
    fixture.memory(json!({})).reject(&gone).unwrap();
    hold("walrus");

    // A line of the file names its store and tenant, as the mark of an unpublished change does.
    std::fs::write(&mirror, &stale).unwrap();
    std::fs::write(mirror.with_added_extension("lock"), &stale).unwrap();
    fixture.open(json!({}));
    assert_eq!(fixture.readable_files_with("walrus"), [mirror]);
    assert!(fixture.files_with("quokka").is_empty());
}
