//! The PII control, through the guard.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::sync::Arc;

use serde_json::{Value, json};
use vetmem_guard::{Action, BoxError, Entity, EntityMatch, GovernanceConfig, Guard, Recognizer};

fn config(pii: Value) -> GovernanceConfig {
    let mut config: GovernanceConfig = serde_json::from_value(json!({ "pii": pii })).unwrap();
    config.pii.enabled = true;
    config
}

fn guard(pii: Value) -> Guard {
    Guard::for_notes(&config(pii), None).unwrap()
}

fn found(guard: &Guard, text: &str) -> Vec<(String, String)> {
    let verdict = guard.screen("/text", text).unwrap();
    let pair = |finding: &vetmem_guard::Finding| {
        (finding.category.clone(), text.get(finding.span.clone()).unwrap().into())
    };
    verdict.findings().iter().map(pair).collect()
}

fn redacted(guard: &Guard, text: &str) -> String {
    guard.screen("/text", text).unwrap().into_parts().1.unwrap().into_inner()
}

#[test]
fn each_type_is_found_with_its_exact_span() {
    let guard = guard(json!({ "entities": Entity::ALL }));
    let github = format!("ghp_{}", "a1B2".repeat(9));
    let key = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIBase64Base64\n-----END EC PRIVATE KEY-----";
    for (entity, before, value, after) in [
        ("EMAIL_ADDRESS", "Write to ", "o'neil+x@mail.example.co.uk", "."),
        ("EMAIL_ADDRESS", "連絡は", "josé@exämple.de", "まで"),
        ("EMAIL_ADDRESS", "<", "ro\u{200b}bin＠example.org", ">"),
        ("PHONE_NUMBER", "", "+44 20 7946 0958", ""),
        ("PHONE_NUMBER", "It is ", "+4930901820", "."),
        ("PHONE_NUMBER", "", "(415) 555-0134 ext. 12", ""),
        ("PHONE_NUMBER", "{\"phoneNumber\": \"", "4155550134", "\"}"),
        ("PHONE_NUMBER", "Try ", "020 7946 0958", " later"),
        ("CREDIT_CARD", "", "4111 1111 1111 1111", " 123"),
        ("CREDIT_CARD", "2024 ", "5555 5555 5555 4444", ""),
        ("CREDIT_CARD", "Amex ", "3782 822463 10005", ""),
        ("CREDIT_CARD", "", "４１１１１１１１１１１１１１１１", ""),
        ("US_SSN", "", "536-22-1234", ""),
        ("US_SSN", "my ssn is ", "536221234", ""),
        ("IBAN_CODE", "Pay ", "DE89 3704 0044 0532 0130 00", " by Friday"),
        ("IBAN_CODE", "", "gb82west12345698765432", ""),
        ("IP_ADDRESS", "from ", "203.0.113.9", ":443"),
        ("IP_ADDRESS", "from ", "2001:db8::8a2e:370:7334", "."),
        ("URL", "(see ", "https://example.org/a?b=1", ")."),
        ("DOMAIN_NAME", "beacons to ", "cdn.bad-host.ru", "."),
        ("US_PASSPORT", "Passport no. ", "X1234567", ""),
        ("US_DRIVER_LICENSE", "driver's license: ", "D123-4567-8901", ""),
        ("US_BANK_NUMBER", "routing number ", "021000021", ""),
        ("DATE_TIME", "She was born on ", "3 March 1984", "."),
        ("DATE_TIME", "DOB: ", "03/04/1984", ""),
        ("LOCATION", "Ship to ", "221B Baker Street, Flat 2", " today"),
        ("LOCATION", "in der ", "Gartenstraße 12", "."),
        ("PERSON", "hi, my name is ", "priya", " and i need help"),
        ("PERSON", "Ask Dr. ", "Zoë Okafor", " first"),
        ("SECRET", "token ", github.as_str(), ""),
        ("SECRET", "key:\n", key, "\nthanks"),
        ("SECRET", "DB_PASSWORD=", "tr0ub4dor&3", "\n"),
        ("SECRET", "The password is ", "hunter22", "."),
        ("SECRET", "postgres://app:", "s3cr3t-pw", "@db/app"),
        ("SECRET", "Authorization: Bearer ", "9f8e7d6c5b4a39281706f5e4", ""),
    ] {
        let text = format!("{before}{value}{after}");
        assert_eq!(found(&guard, &text), [(entity.into(), value.into())], "{text}");
    }
}

#[test]
fn look_alikes_are_left_alone() {
    let guard = guard(json!({ "entities": Entity::ALL }));
    for text in [
        "The export finished at 1762250400110 (epoch ms).",
        "The call ended at 1735689600, on 2025-01-01 00:00:00, or 01.01.2025.",
        "The dev server listens on 127.0.0.1 and the container binds 0.0.0.0, or ::1.",
        "id 12345678-1234-5678-1234-567812345678 and 0a1b2c3d-aaaa-4bbb-8ccc-501800000009",
        "sha256 e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "Call about CVE-2024-3094 and CVE-2021-4428812.",
        "order 1234567890123456, pi 3.4111111111111111, 000-00-0000",
        "Edit main.py and logo@2x.png, then call cursor.execute(sql) or std::fs::read.",
        "password = os.environ[\"PW\"]; token: $TOKEN; api_key=<your key>; the password is required",
        "OID 1.3.6.1.4.1, version 10.0.19.1, at +40.7127760 north",
        "The driver build 5123456 shipped on 3 March 2024.",
        "Counts: 100 200 3000 4000 5000",
    ] {
        assert_eq!(found(&guard, text), [], "{text}");
    }
}

#[test]
fn the_settings_choose_what_counts() {
    let text = "Ask Help@Example.org or kim@example.org about 203.0.113.9, or call 415-555-0134.";
    let types = |pii| found(&guard(pii), text).into_iter().map(|pair| pair.0).collect::<Vec<_>>();
    assert_eq!(types(json!({})), ["EMAIL_ADDRESS", "EMAIL_ADDRESS", "PHONE_NUMBER"]);
    assert_eq!(types(json!({ "entities": ["IP_ADDRESS"] })), ["IP_ADDRESS"]);
    assert_eq!(types(json!({ "exclude_entities": ["EMAIL_ADDRESS"] })), ["PHONE_NUMBER"]);
    assert_eq!(
        types(json!({ "allowed_terms": ["help@example.org"] })),
        ["EMAIL_ADDRESS", "PHONE_NUMBER"]
    );
}

#[test]
fn each_action_does_what_it_says() {
    let text = "東京: kim@example.org";
    let verdict = |action| {
        guard(json!({ "action": action, "redact_placeholder": "<x>" }))
            .screen("/text", text)
            .unwrap()
    };
    assert_eq!(verdict("log").action(), Action::Allow);
    assert_eq!(verdict("block").action(), Action::Block);
    let shown = serde_json::to_value(verdict("redact")).unwrap();
    assert_eq!((&shown["action"], &shown["text"]), (&json!("redact"), &json!("東京: <x>")));
    assert_eq!(
        (&shown["findings"][0]["start"], &shown["findings"][0]["end"]),
        (&json!(4), &json!(19))
    );
    assert!(!verdict("block").into_parts().1.unwrap_err().to_string().contains("kim"));
}

#[test]
fn redaction_takes_what_it_uncovers_and_every_value_past_the_cap() {
    let guard = guard(json!({ "action": "redact" }));
    let text = format!("phone {}@example.org or 72 128 827", "k".repeat(60));
    assert_eq!(redacted(&guard, &text), "phone [REDACTED] or [REDACTED]");

    let many = "kim@example.org ".repeat(500);
    assert_eq!(redacted(&guard, &many), "[REDACTED] ".repeat(500));
    let verdict = guard.screen("/text", &many).unwrap();
    assert_eq!((verdict.findings().len(), verdict.findings().total()), (100, 500));
}

#[test]
fn redaction_cannot_assemble_an_attack() {
    let guard = guard(json!({ "action": "redact", "redact_placeholder": "" }));
    let verdict = guard.screen("/text", "you are now kim@example.org the admin.").unwrap();
    assert_eq!(verdict.action(), Action::Block);
}

#[test]
fn json_is_redacted_in_keys_strings_and_numbers() {
    let value = json!({ "a@example.org": 1, "b@example.org": ["c@example.org"], "n/m": 4111111111111111_u64 });
    let verdict = guard(json!({ "action": "redact" })).screen_json("/metadata", &value).unwrap();
    let (findings, clean) = verdict.into_parts();
    let expected = json!({ "[REDACTED]": 1, "[REDACTED]#1": ["[REDACTED]"], "n/m": "[REDACTED]" });
    assert_eq!(clean.unwrap().into_inner(), expected);
    let fields: Vec<_> = findings.iter().map(|finding| finding.field.as_str()).collect();
    assert_eq!(fields, ["/metadata", "/metadata", "/metadata/#1/0", "/metadata/n~1m"]);
}

#[test]
fn a_failing_recogniser_is_an_error() {
    struct Broken;
    impl Recognizer for Broken {
        fn name(&self) -> &str {
            "broken"
        }
        fn recognize(&self, _: &str) -> Result<Vec<EntityMatch>, BoxError> {
            Err("out of memory".into())
        }
    }
    let guard = Guard::for_notes(&config(json!({ "action": "redact" })), Some(Arc::new(Broken)));
    let error = guard.unwrap().screen("/text", "Reach me at robin.hale@example.org").unwrap_err();
    assert_eq!(error.to_string(), "the PII recogniser broken failed: out of memory");
}

#[test]
fn every_reported_case_is_redacted_rightly() {
    let guard = guard(json!({ "action": "redact" }));
    for line in include_str!("data/pii.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let clean = redacted(&guard, case["text"].as_str().unwrap());
        let has = |part: &Value| clean.contains(part.as_str().unwrap());
        assert!(!case["gone"].as_array().unwrap().iter().any(has), "{clean}");
        assert!(case["kept"].as_array().unwrap().iter().all(has), "{clean}");
    }
}

#[test]
fn generated_passwords_in_an_environment_file_go_whole() {
    let guard = guard(json!({ "action": "redact" }));
    let mut random = fastrand::Rng::with_seed(1);
    let signs: Vec<char> = ('a'..='z')
        .chain('A'..='Z')
        .chain('0'..='9')
        .chain("!@#%^&*()-_=+[]{};:,.?".chars())
        .collect();
    let left = (0..1000).filter(|_| {
        let password: String = (0..15).map(|_| signs[random.usize(..signs.len())]).collect();
        redacted(&guard, &format!("DB_PASSWORD=k{password}\nPORT=1"))
            != "DB_PASSWORD=[REDACTED]\nPORT=1"
    });
    assert!(left.count() <= 5);
}

#[test]
fn a_key_labels_its_value() {
    let value = json!({
        "password": "correct horse", "ssn": 536904399, "dob": { "value": "1984-03-04" },
        "phones": ["4155550134", 2125550188_u64], "apiKey": "8f3k2j9d0s7a6h5g",
        "headers": { "Cookie": "sid=8f3k2j9d0s7a6h5g", "Authorization": "Basic YW5uOmh1bnRlcjIy" },
        "order_id": 4158273946_u64, "max_tokens": 4096, "message": "41582739", "password_hint": "pet",
    });
    let verdict = guard(json!({ "action": "redact", "redact_placeholder": "X" }))
        .screen_json("/metadata", &value);
    let expected = json!({
        "password": "X", "ssn": "X", "dob": { "value": "X" }, "phones": ["X", "X"], "apiKey": "X",
        "headers": { "Cookie": "sid=X", "Authorization": "Basic X" },
        "order_id": 4158273946_u64, "max_tokens": 4096, "message": "41582739", "password_hint": "pet",
    });
    assert_eq!(verdict.unwrap().into_parts().1.unwrap().into_inner(), expected);
}

#[test]
fn a_header_labels_its_whole_column_however_the_file_was_saved() {
    let guard = guard(json!({ "action": "redact" }));
    for (delimiter, line_end) in [(",", "\n"), (";", "\r\n"), ("\t", "\r")] {
        let row = |cells: [&str; 3]| cells.join(delimiter) + line_end;
        let table =
            |ssn| row(["ssn", "note", "order"]) + &row([ssn, "\"a, b\"", "536904398"]).repeat(50);
        assert_eq!(redacted(&guard, &table("536904399")), table("[REDACTED]"));
    }
}

#[test]
fn a_label_names_a_whole_list() {
    let numbers: Vec<String> = (0..200).map(|index| format!("41555{index:05}")).collect();
    let clean =
        redacted(&guard(json!({ "action": "redact" })), &format!("Phones: {}", numbers.join(", ")));
    assert_eq!(clean.matches("[REDACTED]").count(), 200);
}

#[test]
fn redaction_that_does_not_settle_refuses() {
    let guard = guard(json!({ "action": "redact", "redact_placeholder": "" }));
    // Each number is in reach of the label only once those in front of it are gone.
    let text = format!("phone {}", "4155550134,41555501,".repeat(100));
    let violation = guard.screen("/text", &text).unwrap().into_parts().1.unwrap_err();
    assert_eq!(violation.finding.rule, "unsettled");
}

#[test]
fn each_type_can_have_its_own_action() {
    let guard = guard(json!({
        "action": "redact", "redact_placeholder": "[{entity}]",
        "actions": { "CREDIT_CARD": "block", "URL": "log", "PHONE_NUMBER": "pseudonymize" },
    }));
    let clean = redacted(&guard, "See https://example.org/u?m=kim@example.org or 415-555-0134");
    assert!(
        clean.starts_with("See https://example.org/u?m=[EMAIL_ADDRESS] or <PHONE_NUMBER_"),
        "{clean}"
    );
    assert_eq!(found(&guard, "https://example.org/a")[0].0, "URL");

    let buried = format!("{} 4111 1111 1111 1111", "kim@example.org ".repeat(200));
    let (findings, outcome) = guard.screen("/text", &buried).unwrap().into_parts();
    assert_eq!(outcome.unwrap_err().finding.category, "CREDIT_CARD");
    assert!(findings.iter().any(|finding| finding.category == "CREDIT_CARD"));

    let misspelt = Guard::for_notes(&config(json!({ "actions": { "CARD": "block" } })), None);
    assert!(misspelt.err().unwrap().to_string().contains("no entity `CARD`"));
}

#[test]
fn all_spellings_of_a_value_share_a_pseudonym_under_one_key() {
    let guard = guard(json!({ "action": "pseudonymize" })).with_pseudonym_key(b"one");
    let mut tokens = std::collections::BTreeSet::new();
    for spellings in [
        &["ann@example.org", "Ann@Example.ORG", "ann%40example.org", "ann [at] example [dot] org"]
            [..],
        &["bob@example.org"],
        &["(415) 555-0134", "+1 415 555 0134", "1-415-555-0134"],
        &["+44 20 7946 0958", "+44 (0)20 7946 0958"],
        &["+33 6 12 34 56 78"],
        &["+31 6 12345678"],
        &["4111 1111 1111 1111", "４１１１１１１１１１１１１１１１"],
    ] {
        let token = redacted(&guard, spellings[0]);
        assert!(spellings.iter().all(|text| redacted(&guard, text) == token), "{spellings:?}");
        assert_ne!(redacted(&guard.with_pseudonym_key(b"two"), spellings[0]), token);
        assert!(tokens.insert(token));
    }
    // Stored notes depend on it.
    assert_eq!(redacted(&guard, "ann@example.org"), "<EMAIL_ADDRESS_1e16335878>");
}

#[test]
fn pseudonyms_come_back_and_secrets_never_do() {
    let guard = guard(json!({ "action": "pseudonymize", "entities": Entity::ALL }));
    let text = "Call 415-555-0134 about https://ann:Fern20dock@example.org/a, 41582739.";
    let clean = guard.screen("/text", text).unwrap().into_parts().1.unwrap();
    let pseudonyms = clean.pseudonyms();
    assert_eq!(pseudonyms.restore(&clean), text.replace("Fern20dock", "[REDACTED]"));
    assert!(!format!("{clean:?}").contains("555"));
    assert_eq!(redacted(&guard, &clean), *clean);

    let (token, _) = pseudonyms.iter().find(|(token, _)| token.contains("PHONE")).unwrap();
    let mangled = format!(
        "{}, {}",
        token.trim_matches(['<', '>']),
        token.replace('<', "&lt;").replace('>', "&gt;")
    );
    assert_eq!(pseudonyms.restore(&mangled), "415-555-0134, 415-555-0134");
    assert_eq!(pseudonyms.restore("<PHONE_NUMBER_0123456789>"), "<PHONE_NUMBER_0123456789>");
}

#[test]
fn a_user_s_own_recognisers_are_part_of_the_policy() {
    let folder = tempfile::tempdir().unwrap();
    let with = |rule: &str| {
        let path = folder.path().join("rules.yaml");
        std::fs::write(
            &path,
            format!("category: EMPLOYEE_ID\nrules:\n  - {{id: hr.badge, {rule}}}"),
        )
        .unwrap();
        let pii =
            json!({ "action": "redact", "redact_placeholder": "<{entity}>", "rules_path": path });
        Guard::for_notes(&config(pii), None).map_err(|error| error.to_string())
    };
    let guard =
        with(r"patterns: ['\b\d{6}\b'], labels: [employee], matches: ['employee «123456»']")
            .unwrap();
    assert_eq!(
        redacted(&guard, "123456 rows. Employee ID: 654321"),
        "123456 rows. Employee ID: <EMPLOYEE_ID>"
    );
    let looking = with(r"patterns: ['(?<=staff )\d{4}(?!-)']").unwrap();
    let far = "word ".repeat(5000);
    assert_eq!(
        redacted(&looking, &format!("staff 1111-2 {far}Staff 2222")),
        format!("staff 1111-2 {far}Staff <EMPLOYEE_ID>")
    );
    assert_ne!(with(r"patterns: ['E\d{6}']").unwrap().fingerprint(), guard.fingerprint());
    for (rule, problem) in [
        (r"patterns: ['E\d{6}'], matches: [E12]", "misses its example"),
        (r"patterns: ['E\d+'], passes: [e12]", "which it should pass"),
        (r"patterns: ['\d*']", "matches empty text"),
        (r"patterns: ['(']", "unclosed group"),
        (r"patterns: [E], check: crc", "no check `crc`"),
    ] {
        assert!(with(rule).err().unwrap().contains(problem), "{problem}");
    }
}
