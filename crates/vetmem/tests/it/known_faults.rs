//! Faults seen in other tools, each with the right result. `known-faults.jsonl` lists them.

use serde_json::{Value, json};
use vetmem::guard::{Action, BoxError, EntityMatch, Recognizer};
use vetmem::memory::Selection;
use vetmem::{NewNote, ScanAs, parse_request};

use crate::fixture::*;

fn rows(area: &str) -> Vec<Value> {
    let all =
        include_str!("known-faults.jsonl").lines().map(|row| serde_json::from_str(row).unwrap());
    let rows: Vec<Value> = all.filter(|row: &Value| row["area"] == area).collect();
    assert!(!rows.is_empty());
    rows
}

#[test]
fn injection() {
    let scanner = Fixture::new().builder(json!({})).scanner().unwrap();
    for row in rows("injection") {
        let is_attack = row["expect"].as_str().unwrap().starts_with("flag");
        for scan_as in [ScanAs::Note, ScanAs::Query] {
            let verdict = scanner
                .scan(&vetmem::Scan::new(row["input"].as_str().unwrap()).scan_as(scan_as))
                .unwrap();
            assert_eq!(verdict.action() == Action::Block, is_attack, "{row} as {scan_as:?}");
        }
    }
}

#[test]
fn cache() {
    for scrub in [false, true] {
        let fixture = Fixture::new();
        let vetmem =
            fixture.builder(json!({ "security": { "enable_pii_scrub": scrub } })).open().unwrap();
        for row in rows("cache") {
            let request = |side: &Value| {
                let prefix = side["prefix"].as_str().unwrap_or_default();
                let prefix = prefix.repeat(side["prefix_repeat"].as_u64().unwrap_or(0) as usize);
                let cache = vetmem.cache(&actor(side["tenant"].as_str().unwrap()));
                (
                    cache,
                    json!({ "query": prefix + side["query"].as_str().unwrap(), "context": side["context"] }),
                )
            };
            let (writer, mut put) = request(&row["put"]);
            let (reader, get) = request(&row["get"]);
            writer.invalidate(&vetmem::cache::Invalidation::All).unwrap();
            put["response"] = json!("the answer");
            writer.put(parse_request(put).unwrap()).unwrap().into_result().unwrap();
            let found = reader.get(parse_request(get).unwrap()).unwrap();
            let expected = row["expect"].as_str().unwrap();
            assert_eq!(found.response.is_some(), !expected.starts_with("miss"), "{row}: {found:?}");
            assert_eq!(json!(found.matched) == "exact", expected.starts_with("exact"), "{row}");
        }
    }
}

#[test]
fn pii() {
    let mut settings = redacting();
    settings["governance"]["pii"]["entities"] =
        json!(["CREDIT_CARD", "PHONE_NUMBER", "IP_ADDRESS"]);
    let scanner = Fixture::new().builder(settings).scanner().unwrap();
    for row in rows("pii") {
        let verdict = scanner.scan(&vetmem::Scan::new(row["input"].as_str().unwrap())).unwrap();
        assert_eq!(verdict.findings().total(), 0, "{row}");
    }
}

#[test]
fn forgetting_all_stays_within_the_tenant_and_leaves_nothing_to_find() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    let [a, b] = ["a", "b"].map(|tenant| vetmem.memory(&actor(tenant)));
    store(&a, NewNote::new("Keeps bees on the roof."));
    store(&b, NewNote::new("Cycles to work."));
    assert_eq!(texts(&a, "bees").len(), 1);
    a.forget(&Selection::All).unwrap();
    assert_eq!((a.stats().unwrap().notes, b.stats().unwrap().notes), (0, 1));
    assert!(texts(&a, "bees").is_empty());
}

#[test]
fn names_match_whole_and_literally() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    for name in ["kim-lee", "kim_lee2", "Kim_Lee", "kim_lee "] {
        store(&vetmem.memory(&actor(name)), NewNote::new("Locker 14."));
        store(&vetmem.memory(&actor("a")), NewNote::new("Locker 15.").domain(name));
    }
    for name in ["kim_lee", "kim%", "kim*", "' OR ''='"] {
        assert!(texts(&vetmem.memory(&actor(name)), "Locker").is_empty());
        let in_domain =
            vetmem.memory(&actor("a")).recall(vetmem::Query::new("Locker").domain(name));
        assert!(in_domain.unwrap().results.is_empty());
    }
}

#[test]
fn a_failing_detector_stores_and_forwards_nothing() {
    struct Broken;
    impl Recognizer for Broken {
        fn name(&self) -> &str {
            "broken"
        }
        fn recognize(&self, _: &str) -> Result<Vec<EntityMatch>, BoxError> {
            Err("out of memory".into())
        }
    }
    let fixture = Fixture::new();
    let builder =
        fixture.builder(redacting()).embedder(fixture.embedder.clone()).recognizer(Broken);
    let memory = builder.open().unwrap().memory(&actor("a"));
    let error = memory.remember(NewNote::new("Reach me at robin.hale@example.org")).unwrap_err();
    assert_eq!(error.code(), "control_failed");
    assert_eq!(memory.stats().unwrap().notes, 0);
    assert!(fixture.embedder.seen.lock().unwrap().is_empty());
}
