use serde_json::{Value, json};
use vetmem::memory::NoteFilter;
use vetmem::{NewNote, Page, Query, parse_request};

use crate::fixture::*;

#[test]
fn each_field_and_operator_selects_what_it_says() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    let notes = json!([
        { "text": "a", "at": "2024-06-01", "source_type": "web",
          "metadata": { "plan": "pro", "seats": 9, "owner": { "team": "red" }, "due": "2025-01-01T00:30:00+01:00" } },
        { "text": "b", "at": "2025-01-01T00:00:00Z",
          "metadata": { "plan": "free", "seats": 10.0, "due": "2025-01-01", "id": 9_007_199_254_740_993_u64 } },
        { "text": "c", "metadata": { "seats": "many", "a.b": true, "id": 9_007_199_254_740_992_u64 } },
    ]);
    for note in notes.as_array().unwrap() {
        store(&memory, parse_request(note.clone()).unwrap());
    }
    let cases = [
        (json!({}), "abc"),
        (json!({ "metadata.plan": "pro" }), "a"),
        (json!({ "metadata.plan": { "$ne": "pro" } }), "bc"),
        (json!({ "metadata.plan": null }), "c"),
        (json!({ "metadata.plan": { "$in": ["free", "pro"] } }), "ab"),
        (json!({ "metadata.seats": 10 }), "b"),
        (json!({ "metadata.seats": { "$gt": 9 } }), "b"),
        (json!({ "metadata.seats": { "$gte": 9, "$lte": 9.5 } }), "a"),
        (json!({ "metadata.id": 9_007_199_254_740_993_u64 }), "b"),
        (json!({ "metadata.owner.team": "red" }), "a"),
        (json!({ "metadata.owner": { "team": "red" } }), "a"),
        (json!({ "metadata.a.b": true }), "c"),
        (json!({ "metadata.due": { "$lt": "2025-01-01" } }), "a"),
        (json!({ "at": { "$lt": "2025-01-01" } }), "a"),
        (json!({ "at": "2025-01-01T01:00:00+01:00" }), "b"),
        (json!({ "at": { "$gte": "2025-01-01" }, "metadata.plan": "pro" }), ""),
        (json!({ "source_type": "web", "writer": "tester" }), "a"),
        (json!({ "trust": { "$gte": "unknown" } }), "abc"),
        (json!({ "trust": { "$lt": "unknown" } }), ""),
    ];
    let joined = |mut texts: Vec<String>| {
        texts.sort();
        texts.concat()
    };
    for (filter, expected) in cases {
        let hits = found(&memory, Query::new("x").filter(filter.clone()));
        assert_eq!(
            joined(hits.into_iter().map(|hit| hit.note.text).collect()),
            expected,
            "{filter}"
        );
        let mut wanted = NoteFilter::default();
        wanted.filter = Some(filter);
        let listed = memory.list(&wanted, Page::default()).unwrap().notes;
        assert_eq!(joined(listed.into_iter().map(|note| note.text).collect()), expected);
    }
}

#[test]
fn a_filter_that_could_never_match_is_an_error_that_names_the_cause() {
    let fixture = Fixture::new();
    let memory = fixture.memory(json!({}));
    let cases = [
        (json!([]), "a JSON object"),
        (json!({ "plan": "pro" }), "unknown field `plan`"),
        (json!({ "metadata.n": { "$regex": "x" } }), "unknown operator `$regex`"),
        (json!({ "metadata.n": { "$in": 3 } }), "$in takes a list"),
        (json!({ "metadata.n": { "$gt": [] } }), "take a number"),
        (json!({ "at": { "$lt": "last week" } }), "expected a date"),
        (json!({ "trust": "high" }), "expected untrusted"),
    ];
    for (filter, cause) in cases {
        let error = memory.recall(Query::new("x").filter(filter)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn if_k_notes_match_the_best_k_come_back_however_far_down_they_rank() {
    let fixture = Fixture::new();
    let by_angle = Embed("angle", |text: &str| {
        Ok(text.parse::<f32>().map(|angle| vec![angle.cos(), angle.sin()])?)
    });
    let settings = json!({ "governance": { "memory_defense": { "enabled": false } } });
    let memory = fixture.builder(settings).embedder(by_angle).open().unwrap().memory(&actor("a"));
    let note = |n: u32| {
        let metadata = json!({ "n": n, "rare": n > 250 && n.is_multiple_of(10) });
        NewNote::new(format!("{n}e-2")).metadata(metadata)
    };
    assert!(memory.remember_many((1..=310).map(note).collect()).iter().all(Result::is_ok));
    let numbers = |query: Query| -> Vec<Value> {
        found(&memory, query)
            .into_iter()
            .map(|hit| hit.note.metadata.unwrap()["n"].take())
            .collect()
    };
    let rare = json!({ "metadata.rare": true });
    assert_eq!(numbers(Query::new("0.0").k(3).filter(rare.clone())), [260, 270, 280]);
    assert_eq!(numbers(Query::new("0.0").k(9).min_similarity(0.035_f32.cos())), [1, 2, 3]);

    let mut wanted = NoteFilter::default();
    wanted.filter = Some(rare);
    let first = memory.list(&wanted, Page::new(4, None)).unwrap();
    let rest = memory.list(&wanted, Page::new(2, first.next)).unwrap();
    assert_eq!((first.notes.len(), rest.notes.len(), rest.next), (4, 2, None));
}

#[test]
fn a_filter_cannot_confirm_what_today_s_rules_redact() {
    let fixture = Fixture::new();
    let note = NewNote::new("A contact.").metadata(json!({ "mail": "kim@example.org" }));
    store(&fixture.memory(json!({})), note);
    let guess = || Query::new("contact").filter(json!({ "metadata.mail": "kim@example.org" }));
    assert_eq!(found(&fixture.memory(json!({})), guess()).len(), 1);
    assert!(found(&fixture.memory(redacting()), guess()).is_empty());
}
