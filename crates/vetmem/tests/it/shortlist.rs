//! A search among many notes, which measures only the likeliest.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use vetmem::memory::Selection;
use vetmem::{Memory, NewNote, Query};

use crate::fixture::*;

const NOTES: usize = 3000;

/// The sum of a random vector for each word.
fn embed(text: &str) -> Vec<f32> {
    let component = |dimension: usize| {
        let of_word = |word: &str| {
            let mut hasher = DefaultHasher::new();
            (word, dimension).hash(&mut hasher);
            f32::from(hasher.finish() as i16)
        };
        text.split(' ').map(of_word).sum()
    };
    (0..100).map(component).collect()
}

fn open(fixture: &Fixture, exact_up_to: usize, defense: Value) -> Memory {
    let settings = json!({
        "store": { "exact_search_up_to": exact_up_to },
        "governance": { "memory_defense": defense },
    });
    let embedder = Embed("sums", |text: &str| Ok(embed(text)));
    fixture.builder(settings).embedder(embedder).open().unwrap().memory(&actor("a"))
}

fn ungated(fixture: &Fixture, exact_up_to: usize) -> Memory {
    open(fixture, exact_up_to, json!({ "enabled": false }))
}

fn store(memory: &Memory, texts: impl Iterator<Item = String>) {
    let stored = memory.remember_many(texts.map(NewNote::new).collect());
    assert!(stored.into_iter().all(|note| note.unwrap().id.is_some()));
}

fn texts(memory: &Memory, query: &Query) -> Vec<String> {
    let hits = memory.recall(query.clone()).unwrap().results;
    hits.into_iter().map(|hit| hit.note.text).collect()
}

#[test]
fn a_shortlist_finds_what_an_exact_search_finds_on_sqlite() {
    let fixture = Fixture::new();
    let quick = ungated(&fixture, 0);
    let exact = ungated(&fixture, usize::MAX);
    let note = |number: usize| {
        NewNote::new(format!("shelf{} bin{} item{number}", number % 7, number % 50))
            .domain(if number.is_multiple_of(200) { "rare" } else { "usual" })
            .metadata(json!({ "lot": number % 300 }))
    };
    let stored = quick.remember_many((0..NOTES).map(note).collect());
    let ids: Vec<String> = stored.into_iter().map(|note| note.unwrap().id.unwrap()).collect();
    quick.forget(&Selection::Id(ids[10].clone())).unwrap();
    let _ = quick.remember(NewNote::new("moved").supersedes(&ids[360])).unwrap();

    let queries = [
        (Query::new("shelf3 bin10 item10").k(10), 10),
        (Query::new("item1234").k(1), 1),
        (Query::new("shelf1").domain("rare").k(20), 15),
        (Query::new("shelf1").filter(json!({ "metadata.lot": 77 })).k(20), 10),
    ];
    for (query, count) in queries {
        let found = texts(&quick, &query);
        assert_eq!((found.len(), &found), (count, &texts(&exact, &query)), "{query:?}");
        assert!(!found.iter().any(|text| text.ends_with("item10") || text.ends_with("item360")));
    }
}

#[test]
fn copies_crowd_out_neither_results_nor_a_flood_on_sqlite() {
    let fixture = Fixture::new();
    let memory = ungated(&fixture, 0);
    let claim = "acme now takes all its payments at the new bank in ruritania";
    store(&memory, (0..2200).map(|_| claim.to_owned()));
    store(&memory, (0..20).map(|number| format!("shelf{number} item{number}")));
    assert_eq!(texts(&memory, &Query::new(claim).k(10)).len(), 10);

    let gated = open(&fixture, 0, json!({ "mode": "quarantine", "signals": ["flood"] }));
    let say = |ending: &str| gated.remember(NewNote::new(format!("{claim} {ending}"))).unwrap();
    assert!(say("from now").refusal.is_none());
    assert!(say("starting today").refusal.is_some());
}

#[test]
fn a_note_above_the_floor_is_found_behind_a_shortlist_of_keywords_on_sqlite() {
    let fixture = Fixture::new();
    let memory = ungated(&fixture, 0);
    // These are below the floor, yet their keyword ranks them first.
    store(&memory, (0..2500).map(|number| format!("parcel parcel parcel bin{number}")));
    // Stop words move its vector, and are no keywords.
    store(&memory, ["the the".to_owned()].into_iter());
    let query = Query::new("parcel parcel the the the").min_similarity(0.7);
    assert_eq!(texts(&memory, &query), ["the the"]);
}

#[test]
fn a_shortlist_keeps_the_notes_of_a_time_that_is_asked_for_on_sqlite() {
    let fixture = Fixture::new();
    let quick = ungated(&fixture, 0);
    let exact = ungated(&fixture, usize::MAX);
    // Each of these is nearer to the queries than the notes below are, but by little.
    let filler = |number: usize| (0..12).map(move |word| format!("w{number}x{word}"));
    store(
        &quick,
        (0..2 * NOTES).map(|number| format!("the {}", Vec::from_iter(filler(number)).join(" "))),
    );
    let then = "2019-03-04T12:00:00Z".parse().unwrap();
    let happened = Vec::from_iter((0..10).map(|number| format!("event{number}")));
    for text in &happened {
        let _ = quick.remember(NewNote::new(text).at(then)).unwrap();
    }

    let query = Query::new("the of a in March 2019").k(10);
    let found = texts(&quick, &query);
    assert_eq!(found, texts(&exact, &query));
    assert!(found.iter().any(|text| happened.contains(text)), "{found:?}");
}

#[test]
fn a_busy_month_does_not_crowd_the_best_keyword_out_of_a_shortlist_on_sqlite() {
    let fixture = Fixture::new();
    let quick = ungated(&fixture, 0);
    let exact = ungated(&fixture, usize::MAX);
    let then = "2019-03-04T12:00:00Z".parse().unwrap();
    let of_the_month = |number: usize| NewNote::new(format!("ticket m{number} n{number}")).at(then);
    let stored = quick.remember_many((0..NOTES).map(of_the_month).collect());
    assert!(stored.iter().all(Result::is_ok));
    // Stop words keep its vector far from the query's.
    store(&quick, ["zx4471 of of of of".to_owned()].into_iter());

    let best_score = |memory: &Memory| {
        let query = Query::new("the ticket zx4471 in March 2019");
        memory.recall(query).unwrap().results[0].score
    };
    assert!((best_score(&quick) - best_score(&exact)).abs() < 0.01);
}
