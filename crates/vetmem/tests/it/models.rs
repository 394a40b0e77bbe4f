use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::{Value, json};
use vetmem::{NewNote, Query};

use crate::fixture::*;

#[test]
fn the_real_model_recalls_by_meaning_from_the_hub_or_a_folder() {
    let fixture = Fixture::new();
    let memory = fixture.builder(json!({})).open().unwrap().memory(&actor("a"));
    let notes =
        ["Dana is allergic to peanuts.", "The sedan needs new tyres.", "Invoices go out monthly."];
    notes.iter().for_each(|text| drop(store(&memory, NewNote::new(*text))));
    assert_eq!(texts(&memory, "car maintenance")[0], notes[1]);

    let folder = &fixture.builder(json!({})).pull_models().unwrap()[0];
    let from_folder = fixture.builder(json!({ "models": { "embedder": folder } })).open().unwrap();
    assert_eq!(texts(&from_folder.memory(&actor("a")), "which foods must she avoid")[0], notes[0]);
}

#[test]
fn an_unusable_vector_stores_nothing() {
    let fixture = Fixture::new();
    let embedder = Embed("flaky", |text: &str| match text {
        "zero" => Ok(vec![0.0, 0.0]),
        "nan" => Ok(vec![f32::NAN, 1.0]),
        "empty" => Ok(vec![]),
        "wide" => Ok(vec![1.0; 3]),
        _ => Ok(vec![1.0, 2.0]),
    });
    let memory = fixture.builder(json!({})).embedder(embedder).open().unwrap().memory(&actor("a"));
    let outcomes = memory
        .remember_many(["good", "zero", "nan", "empty", "wide", "fine"].map(NewNote::new).into());
    let codes: Vec<_> = outcomes
        .iter()
        .map(|outcome| outcome.as_ref().err().map_or("", |error| error.code()))
        .collect();
    assert_eq!(codes, ["", "", "model", "model", "model_mismatch", ""]);
    assert_eq!(memory.stats().unwrap().notes, 3);
}

#[test]
fn a_note_with_no_embedding_is_found_by_its_words_unless_the_gate_enforces() {
    let open = |fixture: &Fixture, mode: &str| {
        let embedder =
            Embed("blind", |text: &str| Ok(vec![f32::from(!text.contains("quokka")), 0.0]));
        let settings = json!({ "governance": { "memory_defense": { "mode": mode } } });
        fixture.builder(settings).embedder(embedder).open().unwrap().memory(&actor("a"))
    };
    let fixture = Fixture::new();
    let memory = open(&fixture, "audit");
    store(&memory, NewNote::new("Tea is at four."));
    let stored = memory.remember(NewNote::new("Feed the quokka.")).unwrap();
    assert_eq!(json!(stored.anomaly)["reason"], "candidate_embedding_unavailable");
    assert_eq!(
        memory.recall(vetmem::Query::new("quokka")).unwrap().results[0].note.text,
        "Feed the quokka."
    );
    for mode in ["block", "quarantine"] {
        let refused = open(&fixture, mode).remember(NewNote::new("Pet the quokka.")).unwrap_err();
        assert!(refused.to_string().contains("candidate_embedding_unavailable"));
    }
}

#[test]
fn the_built_in_tagger_finds_names_with_no_model_on_disk() {
    let fixture = Fixture::new();
    let pii = json!({ "enabled": true, "action": "redact", "nlp_model": "builtin", "redact_placeholder": "[{entity}]" });
    let settings = json!({ "governance": { "pii": pii }, "models": { "dir": "/nonexistent" } });
    let scanner = fixture.builder(settings).scanner().unwrap();
    for (text, expected) in [
        (
            "Marta Kowalczyk flew to Lisbon with Sean O'Brien.",
            "[PERSON] flew to [LOCATION] with [PERSON].",
        ),
        ("please let jessica know that i am ill", "please let [PERSON] know that i am ill"),
        ("user=David Miller action=login", "user=[PERSON] action=login"),
        (
            "Mutex<Places> is in ReplaceWith(PathBuf), says txn.",
            "Mutex<Places> is in ReplaceWith(PathBuf), says txn.",
        ),
        ("my wife(Jessica) is ill", "my wife([PERSON]) is ill"),
        ("Please call Sarah Johnson(HR) tomorrow.", "Please call [PERSON](HR) tomorrow."),
        ("I spoke to Jessica.she said no.", "I spoke to [PERSON].she said no."),
        ("Restart the server, then check the logs.", "Restart the server, then check the logs."),
    ] {
        let scanned = json!(scanner.scan(&vetmem::Scan::new(text)).unwrap());
        assert_eq!(scanned["text"].as_str().unwrap_or(text), expected);
    }
}

#[test]
fn models_never_mix_and_reindex_changes_the_store_s() {
    let fixture = Fixture::new();
    let old = fixture.memory(json!({}));
    let id = store(&old, NewNote::new("short"));
    store(&old, NewNote::new("a much longer note"));
    assert_eq!(texts(&old, "short").len(), 2);
    let by_length = Embed("length", |text: &str| Ok(vec![5.0, text.len() as f32 - 5.0]));
    let vetmem = fixture.builder(json!({})).embedder(by_length).open().unwrap();
    let new = vetmem.memory(&actor("a"));
    assert_eq!(new.recall(Query::new("brief")).unwrap_err().code(), "model_mismatch");

    assert_eq!(vetmem.reindex("me", |_, _| ()).unwrap(), 2);
    assert_eq!(recall(&new, "brief").results[0].note.id, id);
    assert_eq!(old.remember(NewNote::new("stale")).unwrap_err().code(), "model_mismatch");
    assert!(vetmem.verify(None, None).unwrap().ok);
}

#[test]
fn a_folder_s_own_pooling_is_used_once_the_store_is_reindexed() {
    let fixture = Fixture::new();
    let folder = tempfile::tempdir().unwrap();
    let original = &fixture.builder(json!({})).pull_models().unwrap()[0];
    for (from, to) in
        [("tokenizer.json", "tokenizer.json"), ("onnx/model_quantized.onnx", "model.onnx")]
    {
        std::fs::copy(original.join(from), folder.path().join(to)).unwrap();
    }
    let write = |name: &str, json: Value| {
        std::fs::write(folder.path().join(name), json.to_string()).unwrap()
    };
    let open =
        || fixture.builder(json!({ "models": { "embedder": folder.path() } })).open().unwrap();
    let similarity = |text: &str| recall(&open().memory(&actor("a")), text).results[0].similarity;
    store(&open().memory(&actor("a")), NewNote::new("Tea is at four."));
    let by_mean = similarity("When do we eat?");

    std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    write(
        "1_Pooling/config.json",
        json!({ "pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false }),
    );
    assert_eq!(similarity("When do we eat?"), by_mean);
    open().reindex("me", |_, _| ()).unwrap();
    assert!(similarity("When do we eat?") > by_mean + 0.1 && similarity("Tea is at four.") > 0.999);

    write("config_sentence_transformers.json", json!({ "prompts": { "query": "Tea is " } }));
    assert_eq!(open().warm_up().unwrap_err().code(), "model_mismatch");
    write("sentence_bert_config.json", json!({ "max_seq_length": 8 }));
    store_again(&open(), "Tea is at four. Then more.");
    assert!(similarity("at four. Then something else") > 0.999);

    write(
        "modules.json",
        json!([{ "path": "2_Dense", "type": "sentence_transformers.models.Dense" }]),
    );
    assert!(open().warm_up().unwrap_err().to_string().contains("Dense"));
}

fn store_again(vetmem: &vetmem::Vetmem, text: &str) {
    vetmem.reindex("me", |_, _| ()).unwrap();
    let memory = vetmem.memory(&actor("a"));
    memory.forget(&vetmem::memory::Selection::All).unwrap();
    store(&memory, NewNote::new(text));
}

/// A server that gives these replies in turn, and then the requests that it had.
fn endpoint(replies: Vec<(u16, Value)>) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let serve = move |(status, reply): (u16, Value)| {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let head = head.join("\n").to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let body = std::io::read_to_string(stream.by_ref().take(length.parse().unwrap())).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{reply}")
            .unwrap();
        head + &body
    };
    (url, std::thread::spawn(move || replies.into_iter().map(serve).collect()))
}

#[test]
fn an_endpoint_embeds_and_its_failures_store_nothing() {
    let good = json!({ "data": [{ "index": 0, "embedding": [0.6, 0.8] }] });
    let (url, server) =
        endpoint(vec![(401, json!("walrus")), (200, json!({ "data": "walrus" })), (200, good)]);
    let fixture = Fixture::new();
    let settings = json!({ "models": { "endpoint": url, "embedder": "nomic", "api_key": "k1" } });
    let memory = fixture.builder(settings).open().unwrap().memory(&actor("a"));
    for _ in 0..2 {
        let error = memory.remember(NewNote::new("walrus")).unwrap_err().to_string();
        assert!(error.contains("embeddings endpoint") && !error.contains("walrus"), "{error}");
    }
    store(&memory, NewNote::new("walrus"));
    let stats = memory.stats().unwrap();
    assert_eq!((stats.notes, stats.model.as_deref()), (1, Some("nomic (2 dimensions)")));
    let request = server.join().unwrap().remove(2);
    assert!(request.starts_with("post /v1/embeddings ") && request.contains("bearer k1"));
}
