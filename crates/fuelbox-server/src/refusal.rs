//! The answer to a request that gets no outcome.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fuelbox::ErrorKind;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// A bad request, or a fault of the server. Whatever a program does is an outcome instead.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Refusal {
    /// The request's `id`, if it could be read.
    id: Box<Value>,
    pub(crate) engine_error: Reason,
}

/// Why a request was refused.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Reason {
    #[serde(rename = "type")]
    pub(crate) kind: Kind,
    /// The cause, and the remedy.
    pub(crate) message: String,
    /// The key, parameter or header at fault, such as `limits.timeout_s`.
    field: Option<String>,
}

/// What sort of error it is. Later releases may add more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "ErrorType")]
pub(crate) enum Kind {
    InvalidRequest,
    InvalidPolicy,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    Conflict,
    TooLarge,
    Busy,
    HostFault,
    InstallFailed,
    Unavailable,
}

impl Kind {
    pub(crate) fn status(self) -> StatusCode {
        match self {
            Self::InvalidRequest | Self::InvalidPolicy => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::HostFault | Self::InstallFailed => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub(crate) fn because(self, message: impl ToString) -> Refusal {
        let engine_error = Reason { kind: self, message: message.to_string(), field: None };
        Refusal { id: Box::default(), engine_error }
    }
}

impl Refusal {
    pub(crate) fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        Kind::InvalidRequest.because(format!("`{field}`: {problem}")).field(field)
    }

    pub(crate) fn field(mut self, field: &str) -> Self {
        self.engine_error.field = Some(field.to_owned());
        self
    }

    pub(crate) fn id(mut self, id: Value) -> Self {
        *self.id = id;
        self
    }
}

impl From<fuelbox::Error> for Refusal {
    fn from(error: fuelbox::Error) -> Self {
        let (kind, field) = match error.kind() {
            ErrorKind::InvalidRequest if error.is_conflict() => (Kind::Conflict, error.key()),
            ErrorKind::InvalidRequest => (Kind::InvalidRequest, error.key()),
            ErrorKind::InvalidPolicy => (Kind::InvalidPolicy, Some("policy")),
            ErrorKind::InstallFailed => (Kind::InstallFailed, None),
            _ => (Kind::HostFault, None),
        };
        if kind.status().is_server_error() {
            tracing::error!("{error}");
        }
        field.into_iter().fold(kind.because(&error), Self::field)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = self.engine_error.kind;
        let mut response = (kind.status(), axum::Json(self)).into_response();
        let (name, value) = match kind {
            Kind::Busy | Kind::Unavailable => (header::RETRY_AFTER, "1"),
            Kind::Unauthorized => (header::WWW_AUTHENTICATE, "Bearer"),
            Kind::TooLarge | Kind::RequestTimeout => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

/// As much of a client's text as an error message quotes.
pub(crate) fn shorten(text: &str) -> &str {
    &text[..text.floor_char_boundary(100)]
}
