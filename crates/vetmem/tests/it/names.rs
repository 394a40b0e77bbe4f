use serde_json::{Value, json};

use crate::fixture::*;

fn pii(mut settings: Value) -> Value {
    settings["enabled"] = true.into();
    json!({ "governance": { "pii": settings } })
}

#[test]
fn a_missing_model_stops_redacting_and_blocking_but_not_logging() {
    let start = |settings| Fixture::new().builder(pii(settings)).scanner().map(drop);
    start(json!({ "nlp_model": "/absent", "action": "log" })).unwrap();
    start(json!({ "nlp_model": "/absent", "action": "block", "entities": ["EMAIL_ADDRESS"] }))
        .unwrap();
    for action in ["redact", "block"] {
        let error = start(json!({ "nlp_model": "/absent", "action": action })).unwrap_err();
        assert!(error.to_string().contains("/absent/model.safetensors"));
    }
    assert_eq!(
        start(json!({ "nlp_model": "none", "entities": ["PERSON"] })).unwrap_err().code(),
        "config"
    );
}

#[test]
#[ignore = "downloads 433 MB; .ci/run runs it"]
fn the_real_model_finds_names_anywhere_in_a_long_note() {
    let scanner = Fixture::new().builder(pii(json!({ "action": "redact" }))).scanner().unwrap();
    let redact = |text: &str| {
        scanner.scan(&vetmem::Scan::new(text)).unwrap().into_parts().1.unwrap().into_inner()
    };
    for length in [0, 20, 21, 150] {
        let filler = "the café was quiet and nothing happened. ".repeat(length);
        let redacted = redact(&format!("{filler}Then Ingrid Solberg of Siemens flew to Nairobi."));
        assert_eq!(redacted, format!("{filler}Then [REDACTED] of [REDACTED] flew to [REDACTED]."));
        assert_eq!(redact(&redacted), redacted);
    }
    let padding = " ".repeat(300_000);
    let long = format!("Nothing happened.{padding}Then Ingrid Solberg called.");
    assert_eq!(redact(&long), format!("Nothing happened.{padding}Then [REDACTED] called."));

    // Many notes at once, all waiting for the model to load.
    let fixture = Fixture::new();
    let memory = fixture.memory(pii(json!({ "action": "redact" })));
    let outcomes = memory.remember_many(vec![vetmem::NewNote::new("Ingrid Solberg called."); 16]);
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().redacted));
}
