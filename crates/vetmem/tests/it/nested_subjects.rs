use serde_json::json;
use vetmem::memory::NoteFilter;
use vetmem::{Import, NestedSubject, NewNote, Page, Vetmem};

use crate::fixture::*;

fn under(vetmem: &Vetmem, tenant: &str, labels: &[&str]) -> Vec<String> {
    let memory = vetmem.memory(&actor(tenant).nested_in(NestedSubject::new(labels.to_vec())));
    let mut recalled = texts(&memory, "note");
    recalled.sort();
    recalled
}

fn planted(vetmem: &Vetmem) {
    for labels in [&["users", "ann"][..], &["users", "ann", "trips"], &["users", "anna"]] {
        let memory = vetmem.memory(&actor("a").nested_in(NestedSubject::new(labels.to_vec())));
        store(&memory, NewNote::new(format!("note {}", labels.join(" "))));
    }
}

#[test]
fn a_nested_actor_reads_its_subject_and_those_under_it() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    planted(&vetmem);
    store(&vetmem.memory(&actor("a")), NewNote::new("note for all"));

    assert_eq!(under(&vetmem, "a", &["users", "ann"]), ["note users ann", "note users ann trips"]);
    assert_eq!(under(&vetmem, "a", &[]).len(), 3);
    let trips = NestedSubject::new(["users", "ann", "trips"]);
    let listed =
        vetmem.memory(&actor("a").nested_in(trips)).list(&NoteFilter::default(), Page::all());
    let [note] = &listed.unwrap().notes[..] else { unreachable!("there is one") };
    assert_eq!(note.subject.as_deref(), Some(r#"langgraph:["users","ann","trips"]"#));
}

#[test]
fn no_spelling_of_a_request_nests_its_note() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let memory = vetmem.memory(&actor("a"));
    let ann = NestedSubject::new(["users", "ann"]);
    store(&memory, NewNote::new("note by subject").subject(ann.name()));
    store(&memory, NewNote::new("note by domain").domain(ann.name()));
    let marked = NewNote::new("note by mark").domain(ann.name()).source("langgraph", "");
    assert_eq!(memory.remember(marked).unwrap_err().code(), "forbidden");
    let both = NewNote::new("note by both").subject(ann.name()).domain(ann.name());

    assert_eq!(memory.remember(both).unwrap_err().code(), "forbidden");
    assert!(under(&vetmem, "a", &["users"]).is_empty());
}

#[test]
fn an_import_nests_what_was_nested() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    planted(&vetmem);
    let domain = NestedSubject::new(["users", "bo"]);
    let of_format_1 =
        json!({ "text": "note bo", "domain": domain.name(), "source_type": "langgraph" });
    let rows = vetmem.export(&actor("a")).unwrap().flatten().flatten().chain([of_format_1]);
    let outcomes =
        vetmem.import(&actor("b"), rows.map(|row| Import::from_export(row).unwrap()).collect());

    assert!(outcomes.iter().all(Result::is_ok));
    assert_eq!(under(&vetmem, "b", &["users", "ann"]).len(), 2);
    assert_eq!(under(&vetmem, "b", &["users", "bo"]), ["note bo"]);
}
