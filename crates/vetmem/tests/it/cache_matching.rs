//! Which questions share an answer.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use vetmem::cache::{Check, Match, Miss};
use vetmem::{Cache, CacheQuery, NewEntry};

use crate::cache::{ASKED, REWORDED, get, put};
use crate::fixture::*;

fn mode(name: &str) -> Value {
    json!({ "cache": { "match": name } })
}

fn hits(cache: &Cache, cached: &str, asked: &str) -> bool {
    let context = json!([cached, asked]);
    put(cache, NewEntry::new(cached, "answer").context(context.clone()));
    cache.get(CacheQuery::new(asked).context(context)).unwrap().response.is_some()
}

/// To this model every question is every other, so that the checks alone decide.
fn blind(fixture: &Fixture, settings: Value) -> Cache {
    let model = Embed("blind", |_: &str| Ok(vec![1.0, 0.0]));
    fixture.builder(settings).embedder(model).open().unwrap().cache(&actor("a"))
}

#[test]
fn everyday_questions_hit_only_when_they_ask_the_same() {
    let fixture = Fixture::new();
    let cache = fixture.builder(json!({})).open().unwrap().cache(&actor("a"));
    let is_wrong = |line: &&str| {
        let (label, pair) = line.split_once(' ').unwrap();
        let (a, b) = pair.split_once(" | ").unwrap();
        hits(&cache, a, b) != (label == "=")
    };
    let lines = include_str!("questions.txt").lines().filter(|line| !line.starts_with('#'));
    assert_eq!(lines.filter(is_wrong).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_reported_near_miss_hits_and_only_a_misspelt_name_misses() {
    let fixture = Fixture::new();
    let cache = fixture.builder(json!({})).open().unwrap().cache(&actor("a"));
    let cases =
        include_str!("cache-cases.jsonl").lines().map(|line| line.parse::<Value>().unwrap());
    let is_wrong = |case: &Value| {
        case["same"] != hits(&cache, case["a"].as_str().unwrap(), case["b"].as_str().unwrap())
    };
    let wrong: Vec<_> = cases.filter(is_wrong).map(|case| case["b"].clone()).collect();
    assert_eq!(wrong, ["Do you ship to Canda?"]);
}

#[test]
fn a_change_in_any_slot_or_a_swap_of_names_never_hits() {
    const SLOTS: [&[&str]; 8] = [
        &["Can", "Should", "Did", "Will", "Must", "Would", "Might", "Do"],
        &["I", "you", "we", "they", "he", "she"],
        &["send", "lend", "spend", "sell", "mail", "owe", "sent"],
        &["5", "6", "50", "5.0", "-5", "fifteen", "half a"],
        &["mW", "MW", "mg", "kg", "miles", "mile", "USD"],
        &["of wool", "of wood", "of wood wool", "of cold wool", "without wool"],
        &[
            "from Ann to Bob",
            "from Bob to Ann",
            "to Ann from Bo",
            "for Ann and Bob",
            "for Bob and Ann",
        ],
        &["", " today", " on Monday", " in Paris", " again", " in 2019"],
    ];
    let fixture = Fixture::new();
    let cache = blind(&fixture, json!({}));
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let question = |choices: [usize; 8]| {
        let [modal, person, verb, number, unit, stuff, names, when] =
            std::array::from_fn(|slot| SLOTS[slot][choices[slot] % SLOTS[slot].len()]);
        format!("{modal} {person} {verb} {number} {unit} {stuff} {names}{when}?")
    };
    let outcome = TestRunner::new(config).run(
        &(0..8_usize, prop::array::uniform9(0..99_usize)),
        |(slot, picks)| {
            let mut choices: [usize; 8] = std::array::from_fn(|at| picks[at]);
            let cached = question(choices);
            choices[slot] += 1 + picks[8] % (SLOTS[slot].len() - 1);
            prop_assert!(!hits(&cache, &cached, &question(choices)));
            let polite = format!("Hello, {cached} Thanks!");
            prop_assert!(hits(&cache, &cached, &polite), "{polite}");
            Ok(())
        },
    );
    outcome.unwrap();
}

#[test]
fn each_mode_matches_as_far_as_it_says() {
    for (name, expected) in [
        ("exact", [false, false]),
        ("strict", [true, false]),
        ("consensus", [true, false]),
        ("loose", [true, true]),
    ] {
        let fixture = Fixture::new();
        let cache = fixture.open(mode(name)).cache(&actor("a"));
        put(&cache, NewEntry::new(ASKED, "Hold the button."));
        assert_eq!(cache.get(CacheQuery::new(ASKED)).unwrap().matched, Some(Match::Exact));
        let others = [REWORDED, "How do I reset my wireless router password?"];
        assert_eq!(others.map(|query| get(&cache, query).is_ok()), expected);
        assert_eq!(fixture.embedder.seen.lock().unwrap().is_empty(), name == "exact");
    }
}

#[test]
fn loose_keeps_the_vetoes_in_any_script() {
    for (cached, asked, check) in [
        ("从北京到上海的火车几点出发？", "从上海到北京的火车几点出发？", Check::SwappedArguments),
        ("東京から大阪までいくらですか", "大阪から東京までいくらですか", Check::SwappedArguments),
        ("Flights from Oslo to Rome", "Flights to Oslo from Rome", Check::SwappedArguments),
        ("我可以退货吗", "我不可以退货吗", Check::Negation),
        ("Kann ich mit Karte zahlen?", "Kann ich ohne Karte zahlen?", Check::Negation),
        ("Turn it on", "Turn it off", Check::Opposites),
        ("What is my balance?", "What is his balance?", Check::Opposites),
        ("Did I pay?", "Can I pay?", Check::Opposites),
        ("What is 5 mW?", "What is 5 MW?", Check::Names),
        ("What is ++i?", "What is i++?", Check::Names),
        ("What is 2+2?", "What is 2*2?", Check::Operators),
        ("What is 15% of 240?", "What is 15% of 260?", Check::Numbers),
        ("When did it sink?", "Why did it sink?", Check::QuestionType),
    ] {
        let fixture = Fixture::new();
        let cache = blind(&fixture, mode("loose"));
        put(&cache, NewEntry::new(cached, "answer"));
        assert_eq!(get(&cache, asked), Err(Miss::Differs(check)), "{asked}");
    }
}

#[test]
fn courtesies_and_closing_punctuation_need_no_model() {
    let fixture = Fixture::new();
    let cache = fixture.open(json!({})).cache(&actor("a"));
    put(&cache, NewEntry::new(ASKED, "Hold the button."));
    fixture.embedder.seen.lock().unwrap().clear();
    let hit =
        cache.get(CacheQuery::new("Hi there, how do I reset my router password please")).unwrap();
    assert_eq!((hit.matched, hit.matched_query.as_deref()), (Some(Match::Semantic), Some(ASKED)));
    assert!(fixture.embedder.seen.lock().unwrap().is_empty());
}

#[test]
fn consensus_needs_four_different_questions_with_one_answer() {
    let fixture = Fixture::new();
    let cache = blind(&fixture, mode("consensus"));
    let asked = "My card has gone missing";
    for repeat in
        ["I lost my card", "Hi, I lost my card.", "i lost my card!", "I Lost My Card, thanks :)"]
    {
        put(&cache, NewEntry::new(repeat, "lost_card"));
    }
    for other in ["My card was mislaid", "Where did my card go?"] {
        put(&cache, NewEntry::new(other, "lost_card"));
    }
    assert!(get(&cache, asked).is_err());
    put(&cache, NewEntry::new("The card is nowhere", "lost_card"));
    assert_eq!(cache.get(CacheQuery::new(asked)).unwrap().matched, Some(Match::Consensus));
    assert!(get(&cache, "My card has not gone missing").is_err());

    cache.reject(CacheQuery::new(asked)).unwrap();
    assert_eq!(get(&cache, asked), Err(Miss::Rejected));
    assert_eq!(get(&cache, "My card has really gone mising"), Err(Miss::Rejected));
}

#[test]
fn a_consensus_does_not_reach_to_another_drug_or_patient() {
    let fixture = Fixture::new();
    let cache = blind(&fixture, mode("consensus"));
    for verb in ["take", "swallow", "have", "use"] {
        put(&cache, NewEntry::new(format!("How much ibuprofen can I {verb}?"), "400 mg"));
    }
    assert!(get(&cache, "How much ibuprofen am I allowed?").is_ok());
    assert!(get(&cache, "How much ibuprofen can my toddler take?").is_err());
}

#[test]
fn one_dissenter_among_the_nearest_stops_a_consensus() {
    let fixture = Fixture::new();
    let cache = fixture.open(mode("consensus")).cache(&actor("a"));
    let ask = |last: &str| format!("bank card payment fee abroad {last}");
    for last in ["one thing", "another matter", "further item", "extra detail"] {
        put(&cache, NewEntry::new(ask(last), "fees"));
    }
    assert_eq!(get(&cache, &ask("query")), Ok(json!("fees")));
    put(&cache, NewEntry::new(ask("query refund"), "refunds"));
    assert!(get(&cache, &ask("query")).is_err());
}
