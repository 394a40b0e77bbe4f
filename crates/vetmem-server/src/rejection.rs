use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use vetmem::Error;

/// An error, as a client is told it.
#[derive(Debug)]
pub(crate) struct Rejection {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// More fields of the error.
    extra: Map<String, Value>,
}

impl Rejection {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), extra: Map::new() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Error::Invalid(message.into()).into()
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Error::Forbidden(message.into()).into()
    }

    /// The cause may name the server's files and hosts, so it goes to the log alone.
    pub(crate) fn unavailable(code: &'static str, cause: impl std::fmt::Display) -> Self {
        tracing::error!(code, %cause, "request failed");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            code,
            "the server could not do this; its log has the cause",
        )
    }

    pub(crate) fn log(&self) {
        // The message is left out, as it may quote a field's name.
        tracing::info!(target: "vetmem::refusal", status = self.status.as_u16(), rule = self.code, "rejected");
    }

    pub(crate) fn body(&self) -> Value {
        let mut body = json!({ "error": { "code": self.code, "message": self.message } });
        self.extra.iter().for_each(|(name, value)| body["error"][name] = value.clone());
        body
    }

    pub(crate) fn with(mut self, name: &str, value: Value) -> Self {
        self.extra.insert(name.into(), value);
        self
    }

    /// With the fields that OpenAI's clients look for.
    pub(crate) fn for_openai(mut self) -> Self {
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        self.extra.entry("param").or_insert(Value::Null);
        self.with("type", kind.into())
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Withheld(_) | Error::Conflict(_) => StatusCode::CONFLICT,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            _ => return Self::unavailable(error.code(), error),
        };
        Self::new(status, error.code(), error.to_string())
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        self.log();
        let mut response = (self.status, Json(self.body())).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
