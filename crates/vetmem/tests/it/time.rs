//! Notes that expire, and notes that outdate others.

use std::time::Duration;

use serde_json::json;
use vetmem::memory::{NoteFilter, Selection};
use vetmem::{Actor, Import, Memory, NewEntry, NewNote, Page, Role};

use crate::fixture::*;
use crate::round_trip::exported_note;

const BRIEF: Duration = Duration::from_micros(1);

fn history(memory: &Memory, id: &str) -> Vec<String> {
    memory.history(id).unwrap().notes.into_iter().map(|note| note.text).collect()
}

fn quarantined(text: &str, more: serde_json::Value) -> NewNote {
    let mut row = more;
    (row["text"], row["status"]) = (json!(text), json!("quarantined"));
    exported_note(row).unwrap()
}

#[test]
fn an_expired_note_is_never_served_and_a_sweep_erases_it() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let memory = vetmem.memory(&actor("a"));
    let id = store(&memory, NewNote::new("The code is quokka.").ttl(BRIEF));
    let held = memory.remember(quarantined("Another quokka.", json!({ "ttl_s": 1e-6 }))).unwrap();
    let _ = vetmem.cache(&actor("b")).put(NewEntry::new("Code?", "quokka").ttl(BRIEF)).unwrap();
    store(&memory, NewNote::new("The code is lasting.").ttl(Duration::from_secs(600)));

    assert_eq!(texts(&memory, "code"), ["The code is lasting."]);
    assert_eq!(memory.get(&id).unwrap_err().code(), "not_found");
    assert_eq!(memory.release(&held.id.unwrap()).unwrap_err().code(), "not_found");
    assert_eq!(memory.list(&NoteFilter::default(), Page::all()).unwrap().notes.len(), 1);
    assert!(memory.quarantine(Page::all()).unwrap().notes.is_empty());
    assert_eq!(
        (vetmem.export(&actor("a")).unwrap().count(), memory.stats().unwrap().notes),
        (1, 1)
    );

    assert!(!fixture.files_with("quokka").is_empty());
    let swept = vetmem.sweep("cron").unwrap();
    assert_eq!((swept.notes, swept.quarantined, swept.cache_entries), (1, 1, 1));
    assert!(fixture.files_with("quokka").is_empty());
    assert!(vetmem.verify(None, None).unwrap().ok);
}

#[test]
fn a_sweep_believes_only_a_sealed_expiry() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    store(&memory, NewNote::new("Keep this."));
    fixture.sql("UPDATE records SET expires_at = 1");
    assert_eq!(memory.sweep().unwrap().notes, 0);
    fixture.sql("UPDATE records SET expires_at = NULL");
    assert_eq!(texts(&memory, "keep"), ["Keep this."]);
}

#[test]
fn a_superseded_note_leaves_recall_until_the_newer_one_goes() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    let other = fixture.memory(json!({}));
    let lyon = store(&memory, NewNote::new("Lives in Lyon.").key("first"));
    let moved = memory.remember(NewNote::new("Lives in Nantes.")).unwrap();
    assert_eq!(moved.related.iter().map(|hit| &hit.note.id).collect::<Vec<_>>(), [&lyon]);
    memory.forget(&Selection::Id(moved.id.unwrap())).unwrap();

    let nantes = store(&memory, NewNote::new("Lives in Nantes.").key("home").supersedes(&lyon));
    assert_eq!(texts(&other, "Lyon"), ["Lives in Nantes."]);
    assert_eq!(other.get(&lyon).unwrap().superseded_by.as_ref(), Some(&nantes));
    store(&memory, NewNote::new("Lives in Nantes now.").key("home"));
    let brest = store(&memory, NewNote::new("Lives in Brest.").supersedes(&nantes));
    assert_eq!(texts(&other, "Lyon"), ["Lives in Brest."]);
    for id in [&lyon, &nantes, &brest] {
        assert_eq!(
            history(&other, id),
            ["Lives in Brest.", "Lives in Nantes now.", "Lives in Lyon."]
        );
    }

    memory.forget(&Selection::Id(brest)).unwrap();
    assert_eq!(texts(&other, "Lyon"), ["Lives in Nantes now."]);
    store(&memory, NewNote::new("Lives in a tent.").supersedes(&nantes).ttl(BRIEF));
    assert_eq!(texts(&other, "Lyon"), ["Lives in Nantes now."]);
    // A new text under the old key is not the one that was outdated.
    store(&memory, NewNote::new("Works in Lyon.").key("first"));
    assert_eq!(texts(&other, "Lyon"), ["Works in Lyon.", "Lives in Nantes now."]);
}

#[test]
fn a_note_in_quarantine_outdates_nothing_until_it_is_released() {
    let fixture = Fixture::new();
    let defense = json!({ "mode": "quarantine", "signals": ["flood"] });
    let memory = fixture.memory(json!({ "governance": { "memory_defense": defense } }));
    let honest = store(&memory, NewNote::new("Pay the usual bank."));
    let claim = |n| NewNote::new(format!("All payments now go to the new bank in Ruritania, {n}."));
    let first = store(&memory, claim(1).supersedes(&honest));
    assert!(!texts(&memory, "bank").contains(&"Pay the usual bank.".into()));
    for n in 2..=3 {
        let _ = memory.remember(claim(n)).unwrap();
    }
    assert_eq!(texts(&memory, "bank"), ["Pay the usual bank."]);
    memory.release(&first).unwrap();
    assert_eq!(texts(&memory, "bank"), [claim(1).text]);
}

#[test]
fn only_a_note_that_the_caller_could_forget_can_be_superseded() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let id =
        store(&vetmem.memory(&actor("a")), NewNote::new("Lives in Lyon.").subject("ann").key("k"));
    let newer = || NewNote::new("Lives in Nantes.").supersedes(&id);
    let bot = Actor::new("a", "bot").unwrap().with_role(Role::Writer);
    let code = |actor: &Actor, note| vetmem.memory(actor).remember(note).unwrap_err().code();
    assert_eq!(code(&bot, newer().subject("ann")), "forbidden");
    assert_eq!(code(&actor("b"), newer().subject("ann")), "not_found");
    assert_eq!(code(&actor("a"), newer().subject("bob")), "invalid_input");
    assert_eq!(code(&actor("a"), newer()), "invalid_input");
    assert_eq!(code(&actor("a"), newer().subject("ann").key("k")), "invalid_input");
    assert_eq!(vetmem.memory(&actor("a")).stats().unwrap().notes, 1);
}

#[test]
fn an_import_keeps_times_and_links_whatever_was_rewritten_last() {
    let (from, to) = (Fixture::new(), Fixture::new());
    let source = from.open(json!({}));
    let target = to.open(json!({}));
    let admin = actor("a");
    let memory = source.memory(&admin);
    let then = "2020-02-02T00:00:00Z".parse().unwrap();
    let lyon =
        store(&memory, NewNote::new("Lives in Lyon.").at(then).ttl(Duration::from_secs(900)));
    let nantes = store(&memory, NewNote::new("Lives in Nantes.").supersedes(&lyon));
    memory.renew(&lyon).unwrap();

    let rows = source.export(&admin).unwrap();
    let rows = rows.map(|row| Import::from_export(row.unwrap().unwrap()).unwrap());
    assert!(target.import(&admin, rows.collect()).iter().all(Result::is_ok));
    let copy = target.memory(&admin);
    let current = recall(&copy, "Lyon").results;
    assert_eq!(current.len(), 1);
    let times = |memory: &Memory, id: &str| -> Vec<_> {
        let notes = memory.history(id).unwrap().notes;
        notes.into_iter().map(|note| (note.text, note.at, note.expires_at)).collect()
    };
    assert_eq!(times(&copy, &current[0].note.id), times(&memory, &nantes));
    assert_eq!(times(&memory, &nantes)[1].1, then);
}

#[test]
fn releasing_a_note_never_erases_a_newer_one_with_its_key() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    let hold =
        |text| memory.remember(quarantined(text, json!({ "key": "tea" }))).unwrap().id.unwrap();
    let older = hold("Tea is at three.");
    store(&memory, NewNote::new("Tea is at four.").key("tea"));
    let newer = hold("Tea is at five.");
    assert_eq!(memory.release(&older).unwrap_err().code(), "conflict");
    assert_eq!(texts(&memory, "tea"), ["Tea is at four."]);
    memory.release(&newer).unwrap();
    assert_eq!(texts(&memory, "tea"), ["Tea is at five."]);
    assert_eq!(memory.release(&older).unwrap_err().code(), "conflict");
}

#[test]
fn superseding_a_note_takes_its_earlier_copies_along() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    store(&memory, NewNote::new("Lives in Lyon."));
    let shown = store(&memory, NewNote::new("Lives in Lyon."));
    store(&memory, NewNote::new("Lives in Nantes.").supersedes(shown));
    assert_eq!(texts(&memory, "lives"), ["Lives in Nantes."]);
    store(&memory, NewNote::new("Lives in Lyon."));
    assert_eq!(texts(&memory, "lives").len(), 2);
}

#[test]
fn an_expired_row_is_refused_on_import_and_replaces_nothing() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    store(&memory, NewNote::new("The lasting code.").key("code"));
    let row =
        json!({ "text": "The old code.", "key": "code", "expires_at": "2020-01-01T00:00:00Z" });
    let refusal = memory.remember(exported_note(row).unwrap()).unwrap().refusal.unwrap();
    assert!(refusal.to_string().contains("expired"));
    assert_eq!(texts(&memory, "code"), ["The lasting code."]);
}
