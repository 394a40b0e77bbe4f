//! Erased means gone, and stays so.

use std::time::Duration;

use serde_json::{Value, json};
use vetmem::cache::{GetStatus, Invalidation};
use vetmem::memory::{Selection, Status};
use vetmem::ops::{self, AnyOperation, Caller};
use vetmem::{
    Actor, CacheQuery, Ingest, NestedSubject, NewEntry, NewNote, Query, Role, Timestamp,
    parse_request,
};

use crate::fixture::*;
use crate::moves::{codes, export, import, restore};

fn writer(name: &str) -> Actor {
    Actor::new("a", name).unwrap().with_role(Role::Writer)
}

#[test]
fn an_unknown_field_is_refused_with_the_nearest() {
    for (field, nearest) in [
        ("user_id", "subject"),
        ("Subject", "subject"),
        ("sourceRef", "source_ref"),
        ("Tenant", "tenant"),
    ] {
        let error = parse_request::<NewNote>(json!({ "text": "Tea.", field: "ivo" })).unwrap_err();
        assert!(error.to_string().contains(&format!("the nearest is `{nearest}`")), "{error}");
    }
}

#[test]
fn a_null_or_empty_selector_is_an_error() {
    let fixture = Fixture::new();
    let caller = Caller::in_process(fixture.open(json!({})), actor("a"));
    let memory = caller.vetmem.memory(&caller.actor);
    store(&memory, NewNote::new("Tea.").subject("ivo"));
    for value in [Value::Null, json!("")] {
        for field in ["source_ref", "key", "id", "writer", "dry_run", "token"] {
            let request = json!({ "subject": "ivo", field: value });
            assert_eq!(
                ops::erasure::FORGET_MANY.call(&caller, request).unwrap_err().code(),
                "invalid_input"
            );
        }
        assert!(
            ops::erasure::FORGET_MANY
                .call(&caller, json!({ "subject": value, "all": true }))
                .is_err()
        );
        assert!(
            ops::cache::CACHE_INVALIDATE
                .call(&caller, json!({ "subject": value, "all": true }))
                .is_err()
        );
        assert!(ops::transfer::EXPORT.call(&caller, json!({ "subject": value })).is_err());
    }
    assert_eq!(memory.stats().unwrap().notes, 1);
}

#[test]
fn an_answer_is_its_writer_s() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let [ann, bob] = ["ann", "bob"].map(|name| vetmem.cache(&writer(name)));
    let id = ann.put(NewEntry::new("When is tea?", "At four.")).unwrap().id.unwrap();
    assert_eq!(bob.put(NewEntry::new("When is tea?", "Never.")).unwrap_err().code(), "forbidden");
    for which in [Invalidation::Id(id), Invalidation::Query("When is tea?".into())] {
        assert_eq!(bob.invalidate(&which).unwrap_err().code(), "forbidden");
    }
    assert_eq!(bob.reject(CacheQuery::new("When is tea?")).unwrap_err().code(), "forbidden");
    assert_eq!(bob.get(CacheQuery::new("When is tea?")).unwrap().response.unwrap(), "At four.");
    for cache in [ann, vetmem.cache(&actor("a"))] {
        assert!(cache.put(NewEntry::new("When is tea?", "At five.")).unwrap().id.is_some());
    }
}

#[test]
fn a_subject_is_one_in_every_unicode_form() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    store(&memory, NewNote::new("Likes tea.").subject("Zo\u{eb}").key("drink"));
    store(&memory, NewNote::new("Likes gin.").subject("Zoe\u{308}").key("drink"));
    assert_eq!(found(&memory, Query::new("likes").subject("Zo\u{eb}"))[0].note.text, "Likes gin.");
    for spaced in ["Zo\u{eb} ", "\u{a0}Zo\u{eb}"] {
        assert!(
            memory
                .remember(NewNote::new("Tea.").subject(spaced))
                .unwrap_err()
                .to_string()
                .contains("white space")
        );
    }
    assert_eq!(memory.forget(&Selection::Subject("zo\u{eb}".into())).unwrap().notes, 0);
    assert_eq!(memory.forget(&Selection::Subject("Zoe\u{308}".into())).unwrap().notes, 1);
}

#[test]
fn forgetting_a_note_takes_its_hidden_copies_and_no_other_note() {
    let fixture = Fixture::new();
    let memory = fixture.memory(redacting());
    let about = |address: &str| NewNote::new(format!("Write to {address}."));
    let id = store(&memory, about("kim@example.org"));
    store(&memory, about("kim@example.org"));
    store(&memory, about("lee@example.org"));
    store(&memory, about("kim@example.org").subject("kim"));
    store(&memory, about("kim@example.org").domain("school"));
    assert_eq!(memory.forget(&Selection::Id(id)).unwrap().notes, 2);
    assert_eq!(memory.stats().unwrap().notes, 3);
}

#[test]
fn the_middle_of_a_chain_can_go_or_expire() {
    for expires in [false, true] {
        let fixture = Fixture::new();
        let memory = fixture.memory(json!({}));
        let lyon = store(&memory, NewNote::new("Lives in Lyon."));
        let mut nice = NewNote::new("Lives in Nice.").supersedes(&lyon);
        nice.ttl_s = expires.then_some(1.5);
        let nice = store(&memory, nice);
        let metz = store(&memory, NewNote::new("Lives in Metz.").supersedes(&nice));
        if expires {
            std::thread::sleep(Duration::from_millis(1500));
        } else {
            memory.forget(&Selection::Id(nice)).unwrap();
        }
        for _ in 0..2 {
            assert_eq!(texts(&memory, "lives"), ["Lives in Metz."]);
            assert_eq!(memory.get(&lyon).unwrap().superseded_by.as_ref(), Some(&metz));
            memory.sweep().unwrap();
        }
    }
}

#[test]
fn a_nested_subject_takes_those_under_it_along() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    for labels in [&["users", "ann"][..], &["users", "ann", "trips"], &["users", "anna"]] {
        let nested = actor("a").nested_in(NestedSubject::new(labels.iter().copied()));
        store(&vetmem.memory(&nested), NewNote::new("Likes tea."));
    }
    let memory = vetmem.memory(&actor("a"));
    store(
        &memory,
        NewNote::new("A plain subject.").subject(NestedSubject::new(["users", "ann", "x"]).name()),
    );
    let ann = NestedSubject::new(["users", "ann"]);
    let mut rows = export(&vetmem, &actor("a").pinned_to(ann.name()).unwrap());
    assert_eq!(memory.forget(&Selection::Subject(ann.name().into())).unwrap().notes, 2);

    // The store has never seen these rows, and knows only that they are Ann's and old.
    rows.iter_mut()
        .for_each(|row| (row["id"], row["text"]) = (json!("other"), json!("Likes gin.")));
    assert_eq!(codes(import(&vetmem, &rows)), ["erased"; 2]);
}

#[test]
fn an_answer_that_an_erasure_has_overtaken_is_not_cached() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let is_cached = |subject: &str, asked_at| {
        let mut entry = NewEntry::new("Where is my parcel?", "In Porto.").subject(subject);
        entry.asked_at = Some(asked_at);
        vetmem.cache(&actor("a")).put(entry).unwrap().id.is_some()
    };
    let memory = vetmem.memory(&actor("a"));
    let before = Timestamp::now();
    memory.forget(&Selection::Subject("ivo".into())).unwrap();
    assert_eq!(
        [is_cached("ivo", before), is_cached("ann", before), is_cached("ivo", Timestamp::now())],
        [false, true, true]
    );
    memory.forget(&Selection::Writer("nobody".into(), None)).unwrap();
    assert_eq!([is_cached("ann", before), is_cached("ann", Timestamp::now())], [false, true]);
}

#[test]
fn forgetting_a_writer_leaves_its_rejections() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let _ = vetmem.cache(&actor("a")).put(NewEntry::new("How do I reset it?", "Hold it.")).unwrap();
    let reworded = CacheQuery::new("How can I reset it?");
    vetmem.cache(&writer("bot")).reject(reworded.clone()).unwrap();
    vetmem.memory(&actor("a")).forget(&Selection::Writer("bot".into(), None)).unwrap();
    assert_eq!(vetmem.cache(&actor("a")).get(reworded).unwrap().status, GetStatus::Miss);
}

#[test]
fn an_import_leaves_out_what_was_erased_until_it_is_asked_for() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(redacting());
    let memory = vetmem.memory(&actor("a"));
    let id = store(&memory, NewNote::new("Write to kim@example.org."));
    store(&memory, NewNote::new("Likes tea.").subject("ivo").key("drink"));
    store(&memory, NewNote::new("Write to lee@example.org."));
    let old = export(&vetmem, &actor("a"));
    memory.forget(&Selection::Id(id)).unwrap();
    memory.forget(&Selection::Subject("ivo".into())).unwrap();
    store(&memory, NewNote::new("Likes tea.").subject("ivo"));
    let new = export(&vetmem, &actor("a"));

    memory.forget(&Selection::All).unwrap();
    assert_eq!(codes(import(&vetmem, &old)), ["erased", "erased", "stored"]);
    assert_eq!(codes(import(&vetmem, &new)), ["unchanged", "stored"]);
    assert_eq!(codes(restore(&vetmem, &old)), ["stored", "stored", "unchanged"]);
    assert!(vetmem.verify(None, None).unwrap().ok);
}

#[test]
fn an_ingest_leaves_out_what_was_erased_under_any_spelling_of_its_path() {
    let (fixture, folder) = (Fixture::new(), tempfile::tempdir().unwrap());
    let (file, roundabout) = (folder.path().join("a.md"), folder.path().join(".").join("a.md"));
    std::fs::write(&file, "# Tea\n\nWrite to kim@example.org.\n").unwrap();
    let mut request = Ingest::new([&roundabout]);
    let memory = fixture.memory(redacting());
    assert_eq!(memory.ingest(&request).unwrap().passages.stored, 1);
    std::fs::remove_file(&file).unwrap();
    assert_eq!(memory.forget(&Selection::SourceRef(file.display().to_string())).unwrap().notes, 1);

    std::fs::write(&file, "# Tea\n\nWrite to kim@example.org.\n\n# Gin\n\nIt is served at six.\n")
        .unwrap();
    fixture.embedder.seen.lock().unwrap().clear();
    let memory = fixture.memory(json!({}));
    let again = memory.ingest(&request).unwrap().passages;
    assert_eq!((again.erased, again.stored), (1, 1));
    assert!(!fixture.embedder.seen.lock().unwrap().concat().contains("kim"));
    request.restore = true;
    assert_eq!(memory.ingest(&request).unwrap().passages.stored, 1);
}

#[test]
fn a_rejected_text_is_held_again_until_a_reviewer_releases_it() {
    let fixture = Fixture::new();
    let gated = fixture.memory(gated("quarantine"));
    let odd = calibrate(&gated);
    gated.reject(&gated.remember(NewNote::new(odd)).unwrap().id.unwrap()).unwrap();

    let memory = fixture.memory(json!({}));
    let again = memory.remember(NewNote::new(format!(" {}\n", odd.to_uppercase()))).unwrap();
    assert_eq!(
        (again.status, &json!(again)["code"]),
        (Status::Quarantined, &json!("rejected_before"))
    );
    memory.release(&again.id.unwrap()).unwrap();
    store(&memory, NewNote::new(odd));
}

#[test]
fn an_erased_file_stays_erased_through_an_edit_and_a_move() {
    let (from, to, folder) = (Fixture::new(), Fixture::new(), tempfile::tempdir().unwrap());
    let file = folder.path().join("a.md");
    let (request, source) =
        (Ingest::new([&file]), Selection::SourceRef(file.display().to_string()));
    let (first, second) = (from.open(redacting()), to.open(redacting()));
    std::fs::write(&file, "Write to kim@example.org on Mondays.").unwrap();
    let _ = first.memory(&actor("a")).ingest(&request).unwrap();
    let rows = export(&first, &actor("a"));

    import(&second, &rows);
    second.memory(&actor("a")).forget(&source).unwrap();
    assert_eq!(second.memory(&actor("a")).ingest(&request).unwrap().passages.erased, 1);

    std::fs::write(&file, "Write to kim@example.org on Fridays.").unwrap();
    let _ = first.memory(&actor("a")).ingest(&request).unwrap();
    first.memory(&actor("a")).forget(&source).unwrap();
    assert_eq!(codes(import(&first, &rows)), ["erased"]);
}

#[test]
fn a_chain_holds_through_an_import_with_or_without_its_middle() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let memory = vetmem.memory(&actor("a"));
    let rome = store(&memory, NewNote::new("Lives in Rome."));
    let paris = store(&memory, NewNote::new("Lives in Paris.").supersedes(&rome));
    store(&memory, NewNote::new("Lives in Oslo.").supersedes(&paris));
    let rows = export(&vetmem, &actor("a"));
    memory.forget(&Selection::Id(paris)).unwrap();
    memory.forget(&Selection::All).unwrap();
    for (bring, length) in [(import as fn(_, _) -> _, 2), (restore, 3)] {
        bring(&vetmem, &rows);
        assert_eq!(texts(&memory, "lives"), ["Lives in Oslo."]);
        let history = memory.history(&rome).unwrap().notes;
        assert_eq!((history.len(), &*history[0].text), (length, "Lives in Oslo."));
    }
}

#[test]
fn an_old_export_of_the_cache_undoes_no_correction() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let cache = vetmem.cache(&actor("a"));
    for query in ["What does tea cost?", "What does gin cost?"] {
        let _ = cache.put(NewEntry::new(query, "Nothing.")).unwrap();
    }
    let rows: Vec<_> =
        vetmem.export_cache(&actor("a")).unwrap().map(|row| row.unwrap().unwrap()).collect();
    let _ = cache.put(NewEntry::new("What does tea cost?", "Two euros.")).unwrap();
    cache.reject(CacheQuery::new("What does gin cost?")).unwrap();
    import(&vetmem, &rows);
    let answer = |query| cache.get(CacheQuery::new(query)).unwrap().response;
    assert_eq!(
        [answer("What does tea cost?"), answer("What does gin cost?")],
        [Some(json!("Two euros.")), None]
    );
}
