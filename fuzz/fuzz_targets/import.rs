#![no_main]

use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;
use vetmem::guard::BoxError;
use vetmem::{Actor, Embedder, Memory, Vetmem};

#[path = "../../crates/vetmem/tests/it/round_trip.rs"]
mod round_trip;

struct ByLength;

impl Embedder for ByLength {
    fn id(&self) -> &str {
        "length"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        Ok(texts.iter().map(|text| vec![1.0, text.len() as f32]).collect())
    }
}

static STORE: LazyLock<(Memory, TempDir)> = LazyLock::new(|| {
    let pii = json!({ "enabled": true, "action": "redact", "nlp_model": "none" });
    let governance = json!({ "pii": pii, "memory_defense": { "enabled": false } });
    let config = serde_json::from_value(json!({ "governance": governance })).unwrap();
    let folder = TempDir::new().unwrap();
    let vetmem = Vetmem::builder().data_dir(folder.path()).config(config).embedder(ByLength);
    (vetmem.open().unwrap().memory(&Actor::new("a", "fuzzer").unwrap()), folder)
});

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if let Ok(row) = serde_json::from_slice(line) {
        round_trip::check(&STORE.0, row);
    }
});
