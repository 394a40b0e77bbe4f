use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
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
    dialect: Dialect,
}

/// Whose clients a route serves, and so which fields they look for in an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Own,
    OpenAi,
    Anthropic,
}

impl Dialect {
    /// On a path that both providers have.
    pub(crate) fn of_caller(headers: &HeaderMap) -> Self {
        if headers.contains_key("anthropic-version") { Self::Anthropic } else { Self::OpenAi }
    }
}

impl Rejection {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), extra: Map::new(), dialect: Dialect::Own }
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
        match self.dialect {
            Dialect::Own => {}
            Dialect::OpenAi => {
                body["error"]["type"] = self.type_at_openai().into();
                body["error"]["param"] = Value::Null;
            }
            Dialect::Anthropic => {
                body["type"] = "error".into();
                body["error"]["type"] = self.type_at_anthropic().into();
            }
        }
        self.extra.iter().for_each(|(name, value)| body["error"][name] = value.clone());
        body
    }

    pub(crate) fn with(mut self, name: &str, value: Value) -> Self {
        self.extra.insert(name.into(), value);
        self
    }

    pub(crate) fn spoken_in(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    fn type_at_openai(&self) -> &'static str {
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        }
    }

    fn type_at_anthropic(&self) -> &'static str {
        match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::NOT_FOUND => "not_found_error",
            StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            StatusCode::GATEWAY_TIMEOUT => "timeout_error",
            status if status.is_server_error() => "api_error",
            _ => "invalid_request_error",
        }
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
            // The upstream may still be at work, and a retry would pay for it again.
            StatusCode::GATEWAY_TIMEOUT => {
                Some((HeaderName::from_static("x-should-retry"), "false"))
            }
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
