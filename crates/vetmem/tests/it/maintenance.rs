use std::fs;

use serde_json::json;
use vetmem::{NewNote, Role};

use crate::fixture::*;

#[test]
fn rotating_changes_the_secret_and_renewing_stops_stale_writers() {
    let fixture = Fixture::new();
    let with = |secret: &str| json!({ "security": { "hmac_secret": secret } });
    let process = fixture.open(with("first"));
    let running = process.memory(&actor("a"));
    let (_, key) =
        process.create_key(&actor("a"), &vetmem::NewKey::new("dana", Role::Reader)).unwrap();
    store(&running, NewNote::new("Tea is at four.").key("tea"));

    fixture.open(with("first")).rotate_secret(Some("second"), false).unwrap();
    assert_eq!(fixture.builder(with("first")).open().unwrap_err().code(), "wrong_secret");
    store(&running, NewNote::new("Lunch is at noon."));

    fixture.open(with("second")).rotate_secret(Some("third"), true).unwrap();
    assert_eq!(running.remember(NewNote::new("Stale.")).unwrap_err().code(), "wrong_secret");
    assert_eq!(process.ping().unwrap_err().code(), "wrong_secret");
    assert_eq!(process.authenticate(&key).unwrap_err().code(), "wrong_secret");
    let reopened = fixture.open(with("third"));
    store(&reopened.memory(&actor("a")), NewNote::new("Tea is at five.").key("tea"));
    assert_eq!(
        texts(&reopened.memory(&actor("a")), "tea"),
        ["Tea is at five.", "Lunch is at noon."]
    );
    assert!(reopened.verify(None, None).unwrap().ok);
}

#[test]
fn on_sqlite_a_rotation_cut_short_before_its_rename_still_opens() {
    let fixture = Fixture::new();
    let [key, next] = ["vetmem.key", "vetmem.key.next"].map(|name| fixture.path().join(name));
    store(&fixture.memory(json!({})), NewNote::new("Tea is at four."));
    for _ in 0..2 {
        let old = fs::read(&key).unwrap();
        fixture.open(json!({})).rotate_secret(None, true).unwrap();
        assert_ne!(fs::read(&key).unwrap(), old);
        fs::rename(&key, &next).unwrap();
        fs::write(&key, old).unwrap();
        assert_eq!(texts(&fixture.memory(json!({})), "tea").len(), 1);
    }
}

#[test]
fn on_sqlite_a_backup_of_a_live_store_opens_with_its_key() {
    let (live, restored) = (Fixture::new(), Fixture::new());
    let vetmem = live.open(json!({}));
    store(&vetmem.memory(&actor("a")), NewNote::new("Tea is at four."));
    let copy = restored.path().join("vetmem.db");
    let key_file = vetmem.back_up(&copy).unwrap().unwrap();
    assert_eq!(vetmem.back_up(&copy).unwrap_err().code(), "io");
    fs::copy(key_file, restored.path().join("vetmem.key")).unwrap();
    assert_eq!(
        restored.open(json!({})).verify(None, None).unwrap(),
        vetmem.verify(None, None).unwrap()
    );
}
