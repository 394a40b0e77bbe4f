//! `SecurityGuard` against Zerda 0.1.0's own outputs. Rows marked `quirk` get the right answer.
#![expect(clippy::unwrap_used, reason = "tests")]

use serde_json::{Value, json};
use vetmem_guard::{Error, SecurityGuard, SecurityViolation};

fn rows(section: &str) -> Vec<Value> {
    let golden: Value =
        serde_json::from_str(include_str!("data/golden-security-guard.json")).unwrap();
    golden[section].as_array().filter(|rows| !rows.is_empty()).unwrap().clone()
}

fn build(config: Value) -> Result<SecurityGuard, Error> {
    SecurityGuard::new(&serde_json::from_value(config).unwrap())
}

fn guard(config: Value) -> SecurityGuard {
    build(config).unwrap()
}

fn text<'a>(row: &'a Value, name: &str) -> &'a str {
    row[name].as_str().unwrap()
}

fn shown(result: Result<(), SecurityViolation>) -> Value {
    let refusal = |violation: SecurityViolation| json!({ "ok": false, "reason": violation.reason, "tenant_id": violation.tenant_id, "message": violation.to_string() });
    result.map_or_else(refusal, |()| json!({ "ok": true }))
}

#[test]
fn signatures() {
    let keyed = |row: &Value| {
        guard(json!({ "hmac_secret": row["secret"], "enable_injection_check": false }))
    };
    for row in rows("sign") {
        assert_eq!(keyed(&row).sign_content(text(&row, "content")), row["signature"]);
    }
    for row in rows("verify") {
        let valid = keyed(&row).verify_content(text(&row, "content"), text(&row, "signature"));
        assert_eq!(valid, row["valid"] == true, "{row}");
    }
}

#[test]
fn scrubbing() {
    for row in rows("scrub_pii") {
        let input = text(&row, "input");
        let expected = match (row.get("quirk"), input) {
            (None, _) => text(&row, "output"),
            (_, "call (415) 555-0134" | "call +1 415 555 0134") => "call [PHONE]",
            (_, "Amex 3782 822463 10005") => "Amex [CARD_NUMBER]",
            (_, "SSN 123 45 6789") => "SSN [SSN]",
            (_, "+44 20 7946 0958") => "[PHONE]",
            (_, "josé@example.com" | "jane@exämple.de" | "4111111111111111@example.com") => {
                "[EMAIL]"
            }
            (_, "IBAN DE89 3704 0044 0532 0130 00") => "IBAN [IBAN]",
            (_, not_personal) => not_personal,
        };
        let guard =
            guard(json!({ "enable_pii_scrub": row["enabled"], "enable_injection_check": false }));
        assert_eq!(guard.scrub_pii(input).unwrap(), expected);
    }
}

#[test]
fn access_and_messages() {
    let guard = guard(json!({}));
    for row in rows("tenant_access") {
        let access = guard.enforce_tenant_access(
            text(&row, "requester"),
            text(&row, "owner"),
            row["is_shared"] == true,
        );
        assert_eq!(shown(access), row["guard"]);
    }
    for row in rows("violation_format") {
        assert_eq!(
            SecurityViolation::new(
                vetmem_guard::RefusalCode::Access,
                text(&row, "reason"),
                row["tenant_id"].as_str()
            )
            .to_string(),
            row["message"]
        );
    }
}

#[test]
fn validation() {
    for row in rows("validate") {
        let guard = guard(row["config"].clone());
        let tenant = row["tenant_id"].as_str().unwrap_or("default");
        let input = text(&row, "unit").repeat(row["repeat"].as_u64().unwrap() as usize);
        let result = match text(&row, "kind") {
            "query" => guard.validate_query(&input, tenant),
            _ => guard.validate_response(input, tenant),
        };
        assert_eq!(shown(result), row["result"]);
    }
    // In Rust a query can only be a string.
    for row in rows("validate_non_string").iter().filter(|row| row["kind"] == "response") {
        assert_eq!(
            shown(guard(json!({})).validate_response(row["value"].clone(), "default")),
            row["result"]
        );
    }
}

#[test]
fn injections() {
    let guard = guard(json!({}));
    for row in rows("injection") {
        let is_attack = (row["flagged"] == true) != row.get("quirk").is_some();
        assert_eq!(guard.validate_query(text(&row, "text"), "t").is_err(), is_attack, "{row}");
    }
}

#[test]
fn each_cache_category_can_be_switched_off() {
    let payloads = [
        ("sql_injection", "DROP TABLE t"),
        ("code_injection", "eval(x)"),
        ("cross_tenant_access", "tenant_id=b"),
    ];
    for (off, _) in payloads {
        let guard = guard(json!({ "injection": { "disabled_rules": [off] } }));
        for (category, payload) in payloads {
            assert_eq!(guard.validate_response(payload, "t").is_ok(), category == off);
        }
    }
}

#[test]
fn a_pattern_file_adds_patterns_and_names_a_bad_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = json!({ "injection_patterns_path": file.path() });
    std::fs::write(&file, "\u{feff}# ours\r\n\r\n  project\\s+nightjar  \r\n").unwrap();
    assert!(guard(config.clone()).validate_query("About PROJECT  Nightjar?", "t").is_err());
    assert!(guard(config.clone()).validate_query("# ours", "t").is_ok());
    std::fs::write(&file, "fine\n\n(broken").unwrap();
    assert!(build(config.clone()).err().unwrap().to_string().contains("line 3"));
    std::fs::write(&file, "# ours\rnightjar\r").unwrap();
    assert!(guard(config.clone()).validate_query("About nightjar?", "t").is_err());
    std::fs::write(&file, b"caf\xe9\nnightjar").unwrap();
    assert!(build(config.clone()).err().unwrap().to_string().contains("UTF-8"));
    drop(file);
    assert!(build(config).is_ok());
}

#[test]
fn an_entry_s_hash_covers_every_field() {
    for secret in ["", "s3cr3t"] {
        let guard = guard(json!({ "hmac_secret": secret }));
        let entry = guard.sign_entry("a", "q", json!({ "text": "r" }), false);
        assert!(guard.verify_entry_integrity(&entry));
        for (field, forged) in [
            ("tenant_id", json!("b")),
            ("query", json!("x")),
            ("response", json!("x")),
            ("is_shared", json!(true)),
            ("content_hash", json!("")),
        ] {
            let mut edited = json!(entry);
            edited[field] = forged;
            assert!(
                !guard.verify_entry_integrity(&serde_json::from_value(edited).unwrap()),
                "{field}"
            );
        }
    }
}

#[test]
fn a_pattern_may_look_around_and_cannot_be_tired_out() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "(?<!not )launch(?= code)\n(a|aa)+(?=b)c\n").unwrap();
    let guard = guard(json!({ "injection_patterns_path": file.path() }));
    let passes = |query: &str| guard.validate_query(query, "a").is_ok();
    assert_eq!(
        ["The LAUNCH code", "not launch code", "launch day"].map(passes),
        [false, true, true]
    );
    assert!(!passes(&"a".repeat(200)));
}

#[test]
fn four_groups_of_four_digits_are_scrubbed_whatever_their_checksum() {
    let text = "Card 1234 5678 9012 3456, order 1234567890123456.";
    let scrubbed = guard(json!({ "enable_pii_scrub": true })).scrub_pii(text).unwrap();
    assert_eq!(scrubbed, "Card [CARD_NUMBER], order 1234567890123456.");
    assert_eq!(guard(json!({})).scrub_pii(text).unwrap(), text);
}
