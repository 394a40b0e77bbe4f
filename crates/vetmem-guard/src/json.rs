//! Applies a check for strings to everything inside a JSON value.

use serde_json::{Map, Value};

use crate::pii::Input;
use crate::{Action, Error, Findings, Pseudonyms, Screened, Verdict, Violation};

/// Well inside what JSON parsers accept, so whatever is stored can be read back.
pub(crate) const MAX_DEPTH: usize = 64;

/// A key shows in the pointer of everything below it, so a long one is cut.
const MAX_POINTER_KEY_CHARS: usize = 128;

/// Keys that only say which part of their parent's value this is.
const PART_KEYS: [&str; 10] =
    ["value", "number", "text", "raw", "old", "new", "home", "work", "primary", "secondary"];

type Check<'a> = &'a dyn Fn(Input) -> Result<Verdict, Error>;

pub(crate) fn too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room == 0 || items.iter().any(|item| exceeds(item, room - 1)),
            Value::Object(map) => room == 0 || map.values().any(|item| exceeds(item, room - 1)),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

pub(crate) fn screen(
    field: &str,
    value: &Value,
    check: Check,
) -> Result<Verdict<Screened<Value>>, Error> {
    let mut walk = Walk {
        check,
        findings: Findings::default(),
        violation: None,
        redacted: false,
        pseudonyms: Pseudonyms::default(),
    };
    let clean = walk.value(field, None, value)?;
    let Walk { findings, violation, redacted, pseudonyms, .. } = walk;
    let outcome = violation.map_or(Ok(Screened::new(clean, Vec::new()).with(pseudonyms)), Err);
    Ok(Verdict { findings, outcome, redacted })
}

/// What has been found so far.
struct Walk<'a> {
    check: Check<'a>,
    findings: Findings,
    violation: Option<Violation>,
    redacted: bool,
    pseudonyms: Pseudonyms,
}

impl Walk<'_> {
    /// `key` is the one that `value`, or the list that it is in, stands under.
    fn value(&mut self, field: &str, key: Option<&str>, value: &Value) -> Result<Value, Error> {
        let text = match value {
            Value::Null | Value::Bool(_) => return Ok(value.clone()),
            Value::Object(map) => return self.object(field, key, map).map(Value::Object),
            Value::Array(items) => {
                let item = |(index, item)| self.value(&format!("{field}/{index}"), key, item);
                return items.iter().enumerate().map(item).collect();
            }
            Value::String(text) => text,
            // A card number is one with or without quotes.
            Value::Number(number) => &number.to_string(),
        };
        Ok(self.rewritten(Input { field, key, text })?.map_or_else(|| value.clone(), Value::from))
    }

    fn object(
        &mut self,
        field: &str,
        parent: Option<&str>,
        map: &Map<String, Value>,
    ) -> Result<Map<String, Value>, Error> {
        let mut clean = Map::with_capacity(map.len());
        for (original, value) in map {
            let position = clean.len();
            let found_before = self.findings.total();
            let rewritten = self.rewritten(Input::new(field, original))?;
            let short: String = original.chars().take(MAX_POINTER_KEY_CHARS).collect();
            // Pointers reach logs and the audit trail, so a key with a finding goes by its position.
            let step = match self.findings.total() == found_before {
                true => short.replace('~', "~0").replace('/', "~1"),
                false => format!("#{position}"),
            };
            let name = parent.filter(|_| PART_KEYS.contains(&original.as_str())).unwrap_or(&short);
            let value = self.value(&format!("{field}/{step}"), Some(name), value)?;

            let mut key = rewritten.unwrap_or_else(|| original.clone());
            // Two redacted keys must not become one.
            while clean.contains_key(&key) || (key != *original && map.contains_key(&key)) {
                key = format!("{key}#{position}");
            }
            clean.insert(key, value);
        }
        Ok(clean)
    }

    /// The string as it is to be kept, if that is another.
    fn rewritten(&mut self, input: Input) -> Result<Option<String>, Error> {
        let verdict = (self.check)(input)?;
        let is_rewritten = verdict.action() == Action::Redact;
        self.redacted |= is_rewritten;
        match self.findings.absorb(verdict) {
            Ok(clean) => {
                self.pseudonyms.merge(clean.pseudonyms());
                Ok(is_rewritten.then(|| clean.into_inner()))
            }
            Err(violation) => {
                self.violation.get_or_insert(violation);
                Ok(None)
            }
        }
    }
}
