//! What can go wrong outside the guest.

use serde::Serialize;

/// A bad request or a fault of the host. Whatever a program does is an [`Outcome`](crate::Outcome) instead.
#[derive(Debug, Clone, thiserror::Error, Serialize, schemars::JsonSchema)]
#[error("{message}")]
pub struct Error {
    #[serde(rename = "type")]
    kind: ErrorKind,
    message: String,
    #[serde(skip)]
    key: Option<String>,
    #[serde(skip)]
    conflict: bool,
}

/// What is wrong with one key of a request, a policy or a manifest. The message names the key too.
#[derive(Debug, PartialEq)]
pub(crate) struct Flaw {
    pub(crate) key: Option<String>,
    pub(crate) message: String,
}

impl Flaw {
    pub(crate) fn at(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: Some(key.into()), message: message.into() }
    }

    /// As the error of a request that is valid in itself, and fails only on what its sandbox holds.
    pub(crate) fn conflict(self) -> Error {
        Error { conflict: true, ..self.into() }
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self { key: flaw.key, ..Self::request(flaw.message) }
    }
}

impl From<Flaw> for String {
    fn from(flaw: Flaw) -> Self {
        flaw.message
    }
}

/// Whose fault an [`Error`] is. In JSON this is its `type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request, or something that came with it, cannot be used.
    InvalidRequest,
    /// A policy is unknown or its file is wrong.
    InvalidPolicy,
    /// A saved session cannot be read or written.
    InvalidSession,
    /// A plugin cannot be loaded.
    InvalidPlugin,
    /// A runtime could not be fetched, compiled or stored.
    InstallFailed,
    /// The host ran out of something, or failed in another way.
    HostFault,
}

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of this kind. The message should name the cause and the remedy.
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), key: None, conflict: false }
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The request's key that is at fault, such as `limits.timeout_s`, if it is one key.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Whether the request is valid in itself, and failed only on what its session or workspace holds.
    pub fn is_conflict(&self) -> bool {
        self.conflict
    }

    pub(crate) fn request(message: impl ToString) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    pub(crate) fn policy(message: impl ToString) -> Self {
        Self::new(ErrorKind::InvalidPolicy, message)
    }

    pub(crate) fn install(message: impl ToString) -> Self {
        Self::new(ErrorKind::InstallFailed, message)
    }

    pub(crate) fn host(message: impl ToString) -> Self {
        Self::new(ErrorKind::HostFault, message)
    }

    /// The host could not give a sandbox the memory or address space that its limits allow.
    pub(crate) fn no_memory(cause: impl std::fmt::Display) -> Self {
        Self::host(format!(
            "the host could not provide memory for a sandbox ({cause:#}). Each one reserves over 4 GiB of address \
             space, though it uses little of it: lift `ulimit -v`, or run fewer sandboxes at once"
        ))
    }
}
