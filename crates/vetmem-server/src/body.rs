//! Reads a request's body, within the limits on its size.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;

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

#[cfg(test)]
mod tests {
    use super::*;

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
