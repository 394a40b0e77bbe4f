use serde_json::{Value, json};
use vetmem::{Builder, NewNote};

use crate::fixture::*;

/// The queries that do not find their note first.
fn misses(builder: Builder) -> Vec<String> {
    let vetmem = builder.open().unwrap();
    let mut misses = Vec::new();
    for (line, number) in include_str!("recall-cases.jsonl").lines().zip(0..) {
        let case = line.parse::<Value>().unwrap();
        let memory = vetmem.memory(&actor(&number.to_string()));
        for note in case["notes"].as_array().unwrap() {
            store(&memory, NewNote::new(note.as_str().unwrap()));
        }
        let query = case["query"].as_str().unwrap();
        if texts(&memory, query)[0] != case["notes"][case["first"].as_u64().unwrap() as usize] {
            misses.push(query.into());
        }
    }
    misses
}

#[test]
fn keywords_alone_find_words_in_any_script_and_inside_identifiers() {
    let blind = Embed("blind", |_: &str| Ok(vec![1.0, 0.0]));
    let fixture = Fixture::new();
    assert_eq!(misses(fixture.builder(json!({})).embedder(blind)), [""; 0]);
}

#[test]
fn the_english_model_does_not_drown_them() {
    let fixture = Fixture::new();
    assert_eq!(misses(fixture.builder(json!({}))), [""; 0]);
}

#[test]
#[ignore = "downloads 480 MB; .ci/run runs it"]
fn the_multilingual_model_answers_across_languages() {
    let fixture = Fixture::new();
    let settings = json!({ "models": { "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2" } });
    assert_eq!(misses(fixture.builder(settings.clone())), [""; 0]);
    let memory = fixture.builder(settings).open().unwrap().memory(&actor("a"));
    let notes = [
        "Dana is allergic to peanuts.",
        "The car needs new tyres.",
        "Die Rechnungen kommen für gewöhnlich im Mai.",
    ];
    notes.iter().for_each(|note| drop(store(&memory, NewNote::new(*note))));
    assert_eq!(texts(&memory, "Wer ist für Erdnüsse empfindlich?")[0], notes[0]);
    assert_eq!(texts(&memory, "汽车需要什么")[0], notes[1]);
}
