//! Settings in environment variables.

use serde_json::Value;

const ORIGINALS: [(&str, &str); 9] = [
    ("ZETTELFORGE_LIMITS_MAX_CONTENT_LENGTH", "governance.limits.max_content_length"),
    ("ZETTELFORGE_LIMITS_RECALL_TIMEOUT", "governance.limits.recall_timeout_seconds"),
    ("ZETTELFORGE_PII_ENABLED", "governance.pii.enabled"),
    ("ZETTELFORGE_PII_ACTION", "governance.pii.action"),
    ("ZETTELFORGE_MEMORY_DEFENSE_ENABLED", "governance.memory_defense.enabled"),
    ("ZETTELFORGE_MEMORY_DEFENSE_MODE", "governance.memory_defense.mode"),
    (
        "ZETTELFORGE_MEMORY_DEFENSE_MIN_CALIBRATION",
        "governance.memory_defense.min_calibration_notes",
    ),
    ("ZETTELFORGE_MEMORY_DEFENSE_KAPPA", "governance.memory_defense.kappa"),
    ("ZERDA_HMAC_SECRET", "security.hmac_secret"),
];

/// A variable that sets a key. Of two for one key, the greater wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable<'a> {
    /// And not ZettelForge's or Zerda's.
    is_ours: bool,
    pub(super) key: Vec<String>,
    pub(super) name: &'a str,
}

/// The variable called `name`, if it sets a key.
pub(super) fn variable(name: &str) -> Option<Variable<'_>> {
    if let Some(ours) = name.strip_prefix("VETMEM_").filter(|rest| rest.contains("__")) {
        let mut key: Vec<String> = ours.split("__").map(str::to_lowercase).collect();
        // A tenant's name is matched literally, so one that is not in capitals stays as it is.
        let tenant = ours.split("__").nth(1).filter(|name| name.contains(char::is_lowercase));
        if let Some(tenant) = tenant.filter(|_| key[0] == "tenants") {
            key[1] = tenant.into();
        }
        return Some(Variable { is_ours: true, key, name });
    }
    let (_, key) = ORIGINALS.iter().find(|(original, _)| *original == name)?;
    Some(Variable { is_ours: false, key: key.split('.').map(String::from).collect(), name })
}

/// The variable for the dotted `key`, if `name` is that with too few underscores.
pub(super) fn correction(name: &str, key: &str) -> Option<String> {
    let right = format!("VETMEM_{}", key.to_uppercase().replace('.', "__"));
    (name == right.replace("__", "_")).then_some(right)
}

/// Reads `text` as a value of the same type as `like`.
pub(super) fn parse(text: &str, like: &Value) -> Result<Value, String> {
    match like {
        Value::Bool(_) => match text.trim().to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(true.into()),
            "false" | "0" | "no" | "off" => Ok(false.into()),
            _ => Err(format!("`{text}` is not one of true, false, 1, 0, yes, no, on, off")),
        },
        Value::Number(_) => {
            let whole = text.trim().parse::<u64>().map(Value::from);
            let number = whole.or_else(|_| text.trim().parse::<f64>().map(Value::from));
            number.ok().filter(Value::is_number).ok_or_else(|| format!("`{text}` is not a number"))
        }
        Value::Array(_) => {
            let list = format!("[{}]", text.trim().trim_start_matches('[').trim_end_matches(']'));
            let items: Result<Vec<String>, _> = serde_saphyr::from_str(&list);
            items.map(Value::from).map_err(|_| format!("`{text}` is not a list such as a,b"))
        }
        Value::Object(_) => Err("this is a block; set one of its keys".into()),
        Value::String(_) | Value::Null => Ok(text.into()),
    }
}
