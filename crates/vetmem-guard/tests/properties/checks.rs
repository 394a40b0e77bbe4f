//! What must hold for any text. The fuzz targets use these too.

use std::sync::LazyLock;

use serde_json::json;
use vetmem_guard::{Action, Entity, Guard, SecurityConfig, SecurityGuard, Verdict};

static SECURITY: LazyLock<SecurityGuard> =
    LazyLock::new(|| SecurityGuard::new(&SecurityConfig::default()).unwrap());

static REDACTOR: LazyLock<Guard> = LazyLock::new(|| {
    let pii = json!({ "enabled": true, "action": "redact", "entities": Entity::ALL });
    let config = serde_json::from_value(json!({ "enabled": false, "pii": pii })).unwrap();
    Guard::for_notes(&config, None).unwrap()
});

/// The verdict on `text`, once its spans are seen to be whole characters, counted rightly.
fn placed(guard: &Guard, text: &str) -> Verdict {
    let verdict = guard.screen("/text", text).unwrap();
    for finding in verdict.findings().iter() {
        let before = text.get(..finding.span.start).unwrap().chars().count();
        let within = text.get(finding.span.clone()).unwrap().chars().count();
        assert_eq!(finding.chars, before..before + within);
    }
    verdict
}

pub(crate) fn injections_have_sound_spans(text: &str) {
    let verdict = placed(SECURITY.responses(), text);
    assert!(verdict.action() != Action::Block || !verdict.findings().is_empty());
}

pub(crate) fn redaction_is_idempotent(text: &str) {
    let once = placed(&REDACTOR, text).into_parts().1.unwrap();
    assert_eq!(placed(&REDACTOR, &once).into_parts().1.unwrap().as_str(), once.as_str());
}
