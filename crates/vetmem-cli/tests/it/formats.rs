//! Stores that earlier releases wrote must open, whole. `tests/stores/make` adds one.

use std::path::Path;

use serde_json::{Value, json};

use crate::shell::Shell;

#[test]
fn a_store_of_format_1_opens_whole() {
    opened_and_checked("1");
}

#[test]
fn a_store_of_format_2_opens_whole() {
    check_subjects_and_files(&opened_and_checked("2"));
}

#[test]
fn a_store_of_format_3_opens_whole() {
    let shell = opened_and_checked("3");
    check_subjects_and_files(&shell);
    let erased =
        r#"{"text": "Plays the oboe.", "subject": "lee", "created_at": "2026-01-01T00:00:00Z"}"#;
    assert!(shell.pipe(&["import", "--json", "-"], erased).stdout.contains("erased"));
}

fn check_subjects_and_files(shell: &Shell) {
    let json = |args: &[&str]| shell.run(&[&["--json"], args].concat()).json();
    let best = |args: &[&str]| json(&[&["recall"], args].concat())["results"][0]["text"].clone();

    assert_eq!(
        best(&["Where do I write to?", "--subject", "kim", "--reveal"]),
        "Write to me at kim@example.org."
    );
    let about_kim =
        json(&["recall", "Lives in Leeds.", "--subject", "kim", "-k", "50"]).to_string();
    assert!(about_kim.contains("Porto") && !about_kim.contains("Leeds"));
    assert!(best(&["Can I return shoes?"]).as_str().unwrap().contains("thirty days"));
    assert_eq!(json(&["list", "--subject", "lee"])["notes"], json!([]));
    let parcel = ["--tenant", "shop", "cache", "get", "Where is my parcel?"];
    assert_eq!(json(&[&parcel[..], &["--subject", "kim"]].concat())["response"], "In Porto.");
    assert_eq!(json(&parcel)["status"], "miss");
    assert_eq!(json(&["forget", "--subject", "kim", "--yes"])["notes"], 3);
}

/// Checks what the stores of every format have.
fn opened_and_checked(format: &str) -> Shell {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores").join(format);
    let read = |name| std::fs::read_to_string(fixture.join(name)).unwrap();
    let shell = Shell::new().with("VETMEM_SECURITY__HMAC_SECRET", "fixture");
    shell.write("data/vetmem.db", std::fs::read(fixture.join("vetmem.db")).unwrap());
    let json = |args: &[&str]| shell.run(&[&["--json"], args].concat()).json();

    assert_eq!(json(&["verify", "--expect-head", read("head").trim()])["ok"], true);
    let exported = shell.run(&["export"]).rows();
    let expected = read("export.jsonl");
    assert_eq!(exported.len(), expected.lines().count());
    for (note, line) in exported.iter().zip(expected.lines()) {
        let mut written: Value = serde_json::from_str(line).unwrap();
        written["kind"] = json!(if written["status"] == "stored" { "note" } else { "quarantined" });
        assert_eq!(*note, written);
    }

    let elsewhere = Shell::new();
    elsewhere.pipe(&["import", "-"], &expected);
    let kinds = |rows: &[Value]| rows.iter().map(|row| row["kind"].clone()).collect::<Vec<_>>();
    assert_eq!(kinds(&elsewhere.run(&["export"]).rows()), kinds(&exported));

    // A score this high needs both the stored vector and the stored keywords.
    let best = &json(&["recall", "When is the staging database rebuilt?"])["results"][0];
    assert!(
        best["text"].as_str().unwrap().contains("Sunday") && best["score"].as_f64() > Some(0.75)
    );
    for (query, kind) in
        [("How do I reset my router?", "exact"), ("How can I reset my router?", "semantic")]
    {
        let found =
            json(&["--tenant", "shop", "cache", "get", query, "--context", r#"{"model":"m"}"#]);
        assert_eq!(
            (&found["match"], &found["response"]),
            (&json!(kind), &json!("Hold the button."))
        );
    }
    assert!(shell.run(&["keys", "list"]).stdout.contains("bot"));

    let id_of = |field: &str, value: &str| {
        exported.iter().find(|note| note[field] == value).unwrap()["id"].as_str().unwrap()
    };
    assert_eq!(json(&["remember", "Tea is at five.", "--key", "tea"])["id"], id_of("key", "tea"));
    assert_eq!(
        json(&["quarantine", "release", id_of("status", "quarantined")])["status"],
        "stored"
    );
    assert_eq!(json(&["forget", "--source-ref", "ticket-881", "--yes"])["notes"], 1);
    assert_eq!(json(&["verify"])["ok"], true);
    shell
}

/// `tests/stores/make-spellings` has what this store was given.
#[test]
fn subjects_rejections_and_the_mirror_of_format_2_are_brought_up_to_date() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/2-spellings");
    let shell = Shell::new().with("VETMEM_SECURITY__HMAC_SECRET", "fixture");
    let mirror = "quarantine/memory_anomalies.jsonl";
    for name in ["vetmem.db", mirror] {
        shell.write(&format!("data/{name}"), std::fs::read(fixture.join(name)).unwrap());
    }
    let json = |args: &[&str]| shell.run(&[&["--json"], args].concat()).json();
    let is_mirrored =
        || std::fs::read_to_string(shell.path("data").join(mirror)).unwrap().contains("Ignore");
    assert!(is_mirrored());
    assert_eq!((json(&["stats"])["quarantined"].clone(), is_mirrored()), (json!(1), false));

    assert_eq!(json(&["cache", "get", "How can I reset my router?"])["reason"], "rejected");
    let rows = shell.run(&["cache", "export"]).stdout;
    assert_eq!(shell.pipe(&["import", "-"], &rows).status, 0);
    assert!(Shell::new().pipe(&["import", "-"], &rows).stderr.contains("vetmem migrate"));

    let count = |subject| json(&["list", "--subject", subject])["notes"].as_array().unwrap().len();
    assert_eq!(["Zo\u{eb}", "Zoe\u{308}", "Zo\u{eb} "].map(count), [2, 2, 1]);
    json(&["remember", "Likes gin.", "--subject", "Zo\u{eb}", "--key", "drink"]);
    assert_eq!(json(&["forget", "--subject", "Zo\u{eb}", "--yes"])["notes"], 2);
    assert_eq!(json(&["forget", "--subject", "Zo\u{eb} ", "--yes"])["notes"], 1);
    assert_eq!(json(&["verify"])["ok"], true);
}
