use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// Reads a request from a JSON object, in which a null field counts as absent. An error names
/// the field and never repeats its value, which has not been screened.
pub fn parse_request<T: DeserializeOwned>(json: Value) -> Result<T> {
    let Value::Object(mut fields) = json else {
        return Err(Error::Invalid("expected a JSON object".into()));
    };
    // A cached response may be any JSON, null included.
    fields.retain(|name, value| !value.is_null() || name == "response");
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let field = error.path().to_string();
        let problem = error.inner().to_string();
        Error::Invalid(match problem.rsplit_once(", expected ") {
            Some((unknown, known)) if problem.starts_with("unknown field") => {
                with_nearest(unknown, known)
            }
            _ if problem.starts_with("missing field") || problem.starts_with("unknown field") => {
                problem
            }
            Some((_, expected)) => format!("`{field}`: expected {expected}"),
            None => format!("`{field}` is not valid"),
        })
    })
}

/// As [`parse_request`], for a request that says which records are meant. Left out, a field would
/// mean more of them, so one that is null or empty is an error.
pub(crate) fn parse_selection<T: DeserializeOwned>(json: Value) -> Result<T> {
    for (name, value) in json.as_object().into_iter().flatten() {
        let problem = match value {
            Value::Null => "null",
            Value::String(text) if text.is_empty() => "empty",
            _ => continue,
        };
        return Err(Error::Invalid(format!(
            "`{name}` is {problem}; give it a value, or leave it out"
        )));
    }
    parse_request(json)
}

/// What other products call our fields, in lower case and with no underscores.
const SYNONYMS: [(&str, &[&str]); 4] = [
    (
        "subject",
        &["user", "userid", "username", "owner", "customer", "customerid", "person", "agentid"],
    ),
    ("text", &["content", "memory", "body", "note"]),
    ("source_ref", &["source", "url"]),
    ("at", &["timestamp", "time", "date", "createdat"]),
];

/// `unknown` and `known` are the two halves of serde's message, with the names in backquotes.
fn with_nearest(unknown: &str, known: &str) -> String {
    let name = unknown.trim_start_matches("unknown field").trim_matches([' ', '`']);
    let known: Vec<&str> = known.split('`').skip(1).step_by(2).collect();
    let bare = |name: &str| {
        name.chars().take(64).collect::<String>().to_lowercase().replace(['_', '-', ' '], "")
    };
    let given = bare(name);
    let is_synonym = |field: &str| {
        SYNONYMS.iter().any(|(ours, theirs)| *ours == field && theirs.contains(&&*given))
    };
    // A surface takes the tenant out of a row before this reads it.
    let tenant = (name != "tenant").then_some("tenant");
    let nearest = known.iter().copied().chain(tenant);
    let nearest = nearest.min_by_key(|field| {
        (!is_synonym(field), strsim::damerau_levenshtein(&given, &bare(field)))
    });
    format!(
        "{unknown}; the nearest is `{}`; allowed: {}",
        nearest.unwrap_or_default(),
        known.join(", ")
    )
}

/// The most values in one row or message that does not come over HTTP, which has a lower limit.
/// Parsed, each takes some 250 bytes.
#[doc(hidden)]
pub const MAX_JSON_VALUES: usize = 250_000;

/// Before it is parsed, as parsing is what takes the memory. An empty list counts twice.
#[doc(hidden)]
pub fn count_json_values(json: &[u8]) -> usize {
    let mut count = 1;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if is_in_string => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
