//! Reads a request's body, within the limits on its size.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use serde_json::Value;

use crate::rejection::Rejection;

pub(crate) async fn read(
    body: Body,
    max_body_bytes: usize,
    max_body_values: usize,
) -> Result<Bytes, Rejection> {
    let too_large = |most: usize, unit: &str| {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("a body may have {most} {unit}"),
        )
    };
    if body.size_hint().lower() > max_body_bytes as u64 {
        return Err(too_large(max_body_bytes, "bytes"));
    }
    let bytes = axum::body::to_bytes(body, max_body_bytes).await;
    let bytes = bytes.map_err(|_| too_large(max_body_bytes, "bytes"))?;
    if vetmem::count_json_values(&bytes) > max_body_values {
        return Err(too_large(max_body_values, "JSON values"));
    }
    Ok(bytes)
}

/// A tool's result that was cut in the middle of an emoji has half of it left, which no parser of
/// Unicode takes. It would be in every later request of that conversation.
pub(crate) fn parse_leniently(json: &[u8]) -> Result<Value, Rejection> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let parsed = serde_json::from_slice(json)
        .or_else(|_| serde_json::from_slice(&without_lone_surrogates(json)));
    parsed.map_err(|cause| Rejection::invalid(format!("the body is not JSON: {cause}")))
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = json.to_vec();
    let mut at = 0;
    while at < json.len() {
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ if json[at] == b'\\' => 2,
            _ => 1,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_becomes_a_replacement_character() {
        let parsed = parse_leniently(br#""\ud83d\ude00 \\ud83d \ud83d""#).unwrap();
        assert_eq!(parsed, "😀 \\ud83d \u{fffd}");
    }

    #[tokio::test]
    async fn a_body_is_refused_just_past_either_limit() {
        let outcome = async |json: &str| match read(Body::from(json.to_owned()), 20, 4).await {
            Ok(_) => "read".into(),
            Err(rejection) => rejection.body()["error"]["message"].to_string(),
        };
        assert_eq!(outcome("[1,2,3]").await, "read");
        assert_eq!(outcome(r#"["a,\",[{,,,\\",2]"#).await, "read");
        assert!(outcome("[1,2,3,4]").await.contains("4 JSON values"));
        assert!(outcome(r#"{"a":[[1]],"b":1}"#).await.contains("4 JSON values"));
        assert_eq!(outcome(&" ".repeat(20)).await, "read");
        assert!(outcome(&" ".repeat(21)).await.contains("20 bytes"));
    }
}
