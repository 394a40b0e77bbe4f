use serde_json::json;
use vetmem::config::{Loaded, Loader};
use vetmem::guard::anomaly::Mode;

fn load(file: &[u8], variables: &[(&str, &str)]) -> vetmem::Result<Loaded> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("config.yaml"), file).unwrap();
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Loader::new(dir.path()).variables(variables).load()
}

#[test]
fn the_defaults_are_the_specification_s() {
    let shown = json!(load(b"# nothing\n", &[]).unwrap().config.governance);
    for (pointer, expected) in [
        ("/enabled", json!(true)),
        ("/min_content_length", json!(1)),
        ("/limits", json!({ "max_content_length": 52_428_800, "recall_timeout_seconds": 30.0 })),
        ("/pii/enabled", json!(false)),
        ("/pii/action", json!("log")),
        ("/pii/redact_placeholder", json!("[REDACTED]")),
        ("/pii/nlp_model", json!("en_core_web_sm")),
        ("/memory_defense/mode", json!("audit")),
        ("/memory_defense/min_calibration_notes", json!(50)),
        ("/memory_defense/max_reference_notes", json!(50)),
        ("/memory_defense/kappa", json!(2.0)),
        ("/memory_defense/lexical_weight", json!(0.25)),
        ("/memory_defense/ngram_size", json!(3)),
        ("/memory_defense/quarantine_raw_content", json!(true)),
    ] {
        assert_eq!(shown.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn each_source_beats_the_one_before_and_is_named() {
    let file = b"governance:\n  memory_defense: {kappa: 3, mode: block, enabled: false}\nsecurity:\n  hmac_secret: hush";
    let variables = [
        ("ZETTELFORGE_MEMORY_DEFENSE_ENABLED", "on"),
        ("ZETTELFORGE_MEMORY_DEFENSE_MODE", "audit"),
        ("VETMEM_GOVERNANCE__MEMORY_DEFENSE__MODE", "quarantine"),
        ("VETMEM_GOVERNANCE__MEMORY_DEFENSE__MONITORED_DOMAINS", "cti, ops"),
        ("ZETTELFORGE_PII_ACTION", ""),
    ];
    let loaded = load(file, &variables).unwrap();
    let defense = &loaded.config.governance.memory_defense;
    assert_eq!((defense.enabled, defense.mode, defense.kappa), (true, Mode::Quarantine, 3.0));
    assert_eq!(defense.monitored_domains, ["cti", "ops"]);

    let settings = loaded.settings();
    let source = |end: &str| {
        settings.iter().find(|setting| setting.key.ends_with(end)).unwrap().source.as_str()
    };
    assert!(source("kappa").ends_with("config.yaml"));
    assert_eq!(source("defense.enabled"), "ZETTELFORGE_MEMORY_DEFENSE_ENABLED");
    assert_eq!(source("ngram_size"), "default");
    assert_eq!(loaded.config.security.secret(), Some("hush"));
    assert!(!format!("{settings:?} {loaded:?}").contains("hush"));
}

#[test]
fn mistakes_name_the_source_the_key_and_what_is_allowed() {
    let in_file = |yaml: &str| load(yaml.as_bytes(), &[]).unwrap_err().to_string();
    let in_variable = |name, value| load(b"", &[(name, value)]).unwrap_err().to_string();
    for (error, expected) in [
        (
            in_file("governance: {memory_defense: {mode: blok}}"),
            "config.yaml: governance.memory_defense.mode: unknown mode `blok`; allowed: audit, block, quarantine",
        ),
        (
            in_file("governance: {pii: {enabeld: true}}"),
            "governance.pii.enabeld: unknown key `enabeld`; the nearest is `enabled`",
        ),
        (in_file("governance: {pii: {entities: [EMAIL]}}"), "`EMAIL_ADDRESS`"),
        (
            in_file("governance: {pii: {actions: {URL: hide}}}"),
            "config.yaml: governance.pii.actions.URL: unknown action `hide`",
        ),
        (in_file("governance: {memory_defense: {max_reference_notes: 40}}"), "would never score"),
        (
            in_file("governance: {limits: {max_content_length: -1}}"),
            "governance.limits.max_content_length",
        ),
        (in_file("governance: [\n"), "config.yaml: "),
        (in_file("governance: false"), "governance: must be a block"),
        (
            in_variable("ZETTELFORGE_PII_ENABLED", "maybe"),
            "ZETTELFORGE_PII_ENABLED: governance.pii.enabled: `maybe`",
        ),
        (in_variable("ZETTELFORGE_MEMORY_DEFENSE_KAPPA", "nan"), "is not a number"),
        (
            in_variable("VETMEM_MODEL__DIR", "x"),
            "VETMEM_MODEL__DIR: model.dir: unknown key `model`; the nearest is `models`",
        ),
    ] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let yaml = "\u{feff}governance:\r\n  pii:\r\n\r\n    enabled: yes\r\n  limits:\r\n";
    let utf16: Vec<u8> = yaml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [yaml.as_bytes(), &utf16] {
        assert!(load(bytes, &[]).unwrap().config.governance.pii.enabled);
    }
}

#[test]
fn a_path_in_a_file_starts_from_that_file() {
    let loaded = load(b"governance: {injection: {rules_path: rules.yaml}}", &[]).unwrap();
    assert!(loaded.config.governance.injection.rules_path.unwrap().is_absolute());
}

#[test]
fn a_near_miss_of_a_variable_or_of_the_file_is_an_error() {
    let error = load(b"", &[("VETMEM_GOVERNANCE_PII_ENABLED", "true")]).unwrap_err();
    assert!(error.to_string().contains("VETMEM_GOVERNANCE__PII__ENABLED"), "{error}");
    // Kubernetes sets this for a service called vetmem-server.
    assert!(load(b"", &[("VETMEM_SERVER_PORT", "tcp://10.0.0.1:7077")]).is_ok());

    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("config.yml"), "").unwrap();
    assert!(Loader::new(dir.path()).load().unwrap_err().to_string().contains("rename"));
}

#[test]
fn a_variable_keeps_the_case_of_a_tenant_that_is_not_in_capitals() {
    let variables =
        [("VETMEM_TENANTS__Acme__MAX_ENTRIES", "5"), ("VETMEM_TENANTS__FAQ__MAX_ENTRIES", "5")];
    assert_eq!(
        Vec::from_iter(load(b"", &variables).unwrap().config.tenants.keys()),
        ["Acme", "faq"]
    );
}

#[test]
fn settings_that_the_originals_accept_are_accepted() {
    let file = "governance:\n  enabled: 'true'\n  limits: {max_content_length: '1000'}\n  \
                pii: {enabled: no, action: REDACT, entities: '', redact_placeholder: '', language: }\n  \
                memory_defense: {mode: '', kappa: \"2.5\"}";
    let variables = [("ZETTELFORGE_MEMORY_DEFENSE_MIN_CALIBRATION", "100")];
    let shown = json!(load(file.as_bytes(), &variables).unwrap().config.governance);
    for (pointer, expected) in [
        ("/limits/max_content_length", json!(1000)),
        ("/pii/action", json!("redact")),
        ("/pii/redact_placeholder", json!("")),
        ("/memory_defense/mode", json!("audit")),
        ("/memory_defense/kappa", json!(2.5)),
        ("/memory_defense/max_reference_notes", json!(100)),
    ] {
        assert_eq!(shown.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_fault_in_a_tenant_s_overrides_names_the_tenant_and_the_key() {
    for (own, expected) in [
        (
            "governance: {injection: {mode: blok}}",
            "tenants.acme.governance.injection.mode: unknown mode",
        ),
        (
            "governance: {injection: {threshold: 2}}",
            "tenants.acme.governance.injection.threshold: must be",
        ),
        ("cache: {mach: exact}", "the nearest is `match`"),
        (
            "security: {hmac_secret: x}",
            "tenants.acme.security.hmac_secret: is the same for every tenant",
        ),
    ] {
        let error =
            load(format!("tenants: {{acme: {{{own}}}}}").as_bytes(), &[]).unwrap_err().to_string();
        assert!(error.contains("config.yaml") && error.contains(expected), "{error}");
    }
}

#[test]
fn the_multilingual_model_has_its_own_cosines_unless_they_are_set() {
    let models = serde_json::json!({ "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2" });
    let settings =
        serde_json::json!({ "models": models, "cache": { "similarity_threshold": 0.75 } });
    let cache = Loader::new("none").variables([]).overrides(settings).load().unwrap().config.cache;
    assert_eq!((cache.similarity_threshold, cache.consensus_similarity), (0.75, 0.74));
}

#[test]
fn an_action_that_protects_needs_enabled_to_be_stated() {
    for (pii, is_accepted) in [
        ("{action: redact}", false),
        ("{actions: {US_SSN: block}}", false),
        ("{action: log}", true),
        ("{action: redact, enabled: false}", true),
    ] {
        for file in [
            format!("governance: {{pii: {pii}}}"),
            format!("tenants: {{a: {{governance: {{pii: {pii}}}}}}}"),
        ] {
            assert_eq!(load(file.as_bytes(), &[]).is_ok(), is_accepted, "{file}");
        }
    }
}
