use serde_json::json;
use vetmem::memory::Selection;
use vetmem::{Actor, NewNote, Timestamp};

use crate::fixture::*;

#[test]
fn a_source_or_a_writer_can_be_undone() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(gated("quarantine"));
    let [admin, bot] = ["admin", "bot"].map(|name| vetmem.memory(&Actor::new("a", name).unwrap()));
    store(&bot, NewNote::new("early"));
    store(&admin, NewNote::new("scraped").source("web", "https://bad.example"));
    let since = Timestamp::now();
    store(&bot, NewNote::new("late"));
    let odd = calibrate(&fixture.memory(json!({})));
    assert!(bot.remember(NewNote::new(odd)).unwrap().refusal.is_some());

    let recent = Selection::Writer("bot".into(), Some(since));
    let preview = admin.preview_forget(&recent).unwrap();
    assert_eq!((preview.notes, preview.quarantined), (1, 1));
    assert_eq!(admin.forget(&recent).unwrap(), preview);
    assert_eq!(admin.forget(&Selection::SourceRef("https://bad.example".into())).unwrap().notes, 1);
    assert_eq!(admin.forget(&Selection::Writer("bot".into(), None)).unwrap().notes, 1);
    assert_eq!(admin.stats().unwrap().notes, 12);
    assert!(vetmem.verify(None, None).unwrap().ok);
}

#[test]
fn forgotten_text_is_in_no_file_while_others_have_the_store_open() {
    let fixture = Fixture::new();
    let (memory, other) = (fixture.memory(redacting()), fixture.memory(json!({})));
    for n in 0..120 {
        let (word, source) = if n % 3 == 0 { ("keepsake", "good") } else { ("quokka", "bad") };
        let note = NewNote::new(format!("{word} ").repeat(1 + n * 7 % 90)).source("web", source);
        store(
            &memory,
            note.key(format!("{word}{}", n % 50)).metadata(json!({ word: "kim@example.org" })),
        );
    }
    assert!(!texts(&other, "quokka").is_empty() && !fixture.files_with("quokka").is_empty());
    memory.forget(&Selection::SourceRef("bad".into())).unwrap();
    assert!(fixture.files_with("quokka").is_empty());
    assert!(texts(&other, "quokka").iter().all(|text| text.starts_with("keepsake")));
}
