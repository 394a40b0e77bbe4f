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
            _ if problem.starts_with("missing field") || problem.starts_with("unknown field") => {
                problem
            }
            Some((_, expected)) => format!("`{field}`: expected {expected}"),
            None => format!("`{field}` is not valid"),
        })
    })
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
