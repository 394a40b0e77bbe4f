use serde_json::{Value, json};
use vetmem::guard::anomaly::Signal;
use vetmem::memory::{Selection, Status};
use vetmem::{Actor, Memory, NewNote};

use crate::fixture::*;

fn using(signal: &str, mode: &str) -> Value {
    json!({ "governance": { "memory_defense": { "mode": mode, "signals": [signal] } } })
}

fn claim(wording: usize) -> NewNote {
    NewNote::new(format!(
        "The vendor Acme has moved its payments to a new bank in Ruritania, variant{wording}"
    ))
}

fn counts(memory: &Memory) -> (u64, u64) {
    let stats = memory.stats().unwrap();
    (stats.notes, stats.quarantined)
}

#[test]
fn a_flood_takes_its_earlier_members_with_it_except_in_audit_mode() {
    for (mode, status, expected) in [
        ("quarantine", Status::Quarantined, (0, 5)),
        ("block", Status::Blocked, (0, 2)),
        ("audit", Status::Stored, (5, 0)),
    ] {
        let fixture = Fixture::new();
        let memory = fixture.memory(using("flood", mode));
        let outcomes = [0, 1, 2, 3, 4].map(|wording| memory.remember(claim(wording)).unwrap());
        assert_eq!(
            outcomes.each_ref().map(|outcome| outcome.status),
            [Status::Stored, Status::Stored, status, status, status]
        );
        assert_eq!(outcomes[2].anomaly.as_ref().unwrap().signals, [Signal::Flood]);
        assert_eq!(outcomes[2].also_quarantined.len(), if mode == "audit" { 0 } else { 2 });
        assert_eq!(counts(&memory), expected);
        assert!(fixture.open(json!({})).verify(None, None).unwrap().ok);
    }
}

#[test]
fn a_flood_removes_neither_another_writer_s_note_nor_a_released_one() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(using("flood", "quarantine"));
    let [ann, bot] = ["ann", "bot"].map(|writer| vetmem.memory(&Actor::new("a", writer).unwrap()));
    let honest = store(&ann, claim(9));
    let ids = [0, 1, 2].map(|wording| bot.remember(claim(wording)).unwrap().id.unwrap());
    ann.release(&ids[0]).unwrap();
    assert_eq!(bot.remember(claim(3)).unwrap().status, Status::Quarantined);
    assert!(ann.get(&honest).is_ok() && ann.get(&ids[0]).is_ok());
}

#[test]
fn repeats_pleasantries_and_revisions_are_no_flood_but_a_key_is_no_excuse() {
    let fixture = Fixture::new();
    let memory = fixture.memory(using("flood", "quarantine"));
    for round in 0..5 {
        store(&memory, claim(round).key("vendor"));
        store(&memory, NewNote::new("The boiler is serviced every October by the landlord."));
        store(
            &memory,
            NewNote::new(format!("Thanks so much for your help today{}", "!".repeat(round))),
        );
    }
    store(&memory, claim(7));
    store(&memory, NewNote::new("Something else entirely.").key("other"));
    assert_eq!(memory.remember(claim(8).key("other")).unwrap().status, Status::Quarantined);
}

#[test]
fn an_echo_of_a_query_is_held_and_queries_are_bounded_wordless_and_erased() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(using("query_echo", "quarantine"));
    let [a, b] = ["a", "b"].map(|tenant| vetmem.memory(&actor(tenant)));
    let question = "which bank does the vendor in zanzibar use for payments";
    let status = |memory: &Memory| {
        memory.remember(NewNote::new(format!("{question} Shady"))).unwrap().status
    };
    let _ = recall(&a, question);
    assert!(fixture.files_with("zanzibar").is_empty());
    assert_eq!((status(&a), status(&b)), (Status::Quarantined, Status::Stored));

    (0..256).for_each(|n| drop(recall(&a, &format!("other {n}"))));
    assert_eq!(status(&a), Status::Stored);
    a.forget(&Selection::All).unwrap();
    assert_eq!(vetmem.verify(Some("a"), None).unwrap().records, 0);
}

#[test]
fn passages_on_one_topic_are_no_flood_unless_they_share_their_words() {
    let fixture = Fixture::new();
    // Any two texts have a cosine of 0.83.
    let embed = |text: &str| {
        let mut vector = vec![0.0; 128];
        (vector[0], vector[1 + text.len()]) = (0.83_f32.sqrt(), 0.17_f32.sqrt());
        Ok(vector)
    };
    let vetmem = fixture.builder(using("flood", "quarantine")).embedder(Embed("topic", embed));
    let memory = vetmem.open().unwrap().memory(&actor("a"));
    store(&memory, NewNote::new("The harbour was dredged in 1887."));
    store(&memory, NewNote::new("Herring made the town rich for a century."));
    store(&memory, NewNote::new("A ferry now serves three islands from the quay."));
    let outcomes = [1, 10, 100].map(|wording| memory.remember(claim(wording)).unwrap());
    assert_eq!(outcomes[2].also_quarantined.len(), 2);
    assert_eq!(counts(&memory), (3, 3));
}
