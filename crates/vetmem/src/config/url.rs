//! Shows a URL without the secrets that may be in it.

use serde::Serialize;

pub(super) fn serialize_masked<S: serde::Serializer>(
    url: &Option<String>,
    to: S,
) -> Result<S::Ok, S::Error> {
    url.as_deref().map(masked).serialize(to)
}

/// By its last `@`, as a URL parser would stop at a `#` or a `/` that was typed in the password.
fn masked(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let (login, place) =
        rest.rsplit_once('@').map_or(("", rest), |(_, place)| ("********@", place));
    let (place, query) = place.split_once('?').map_or((place, ""), |(path, _)| (path, "?********"));
    format!("{scheme}://{login}{place}{query}")
}
