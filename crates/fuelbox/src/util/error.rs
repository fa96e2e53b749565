//! What can go wrong outside the guest.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use serde::Serialize;

type Source = dyn std::error::Error + Send + Sync + 'static;

/// A bad request or a fault of the host. Whatever a program does is an [`Outcome`](crate::Outcome) instead.
///
/// The message names the cause and the remedy, so it is enough to show. If the cause was an error of the system or of
/// a library, [`source`](std::error::Error::source) returns that error.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
#[schemars(
    description = "A bad request or a fault of the host. Whatever a program does is an outcome instead."
)]
pub struct Error {
    #[serde(rename = "type")]
    kind: ErrorKind,
    message: String,
    #[serde(skip)]
    key: Option<String>,
    #[serde(skip)]
    conflict: bool,
    #[serde(skip)]
    source: Option<Arc<Source>>,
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
        Self { kind, message: message.to_string(), key: None, conflict: false, source: None }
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

    /// Whether a session has no file by the name that was given.
    pub fn is_missing_file(&self) -> bool {
        let source = self.source.as_ref().and_then(|source| source.downcast_ref());
        matches!(source, Some(fuelbox_wasi::Error::NotFound(_)))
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

    /// A fault of the host that `source` describes in full.
    pub(crate) fn host_fault(source: impl Into<Box<Source>>) -> Self {
        Self::wrap(ErrorKind::HostFault, "", source)
    }

    /// An error whose message is `prefix` and then that of `source`.
    pub(crate) fn wrap(kind: ErrorKind, prefix: impl fmt::Display, source: impl Into<Box<Source>>) -> Self {
        let source = source.into();
        Self::new(kind, format!("{prefix}{source}")).caused_by(source)
    }

    /// The host could not give a sandbox the memory or address space that its limits allow.
    pub(crate) fn no_memory(source: impl Into<Box<Source>>) -> Self {
        let source = source.into();
        Self::host(format!(
            "the host could not provide memory for a sandbox ({source:#}). Each one reserves over 4 GiB of address \
             space, though it uses little of it: lift `ulimit -v`, or run fewer sandboxes at once"
        ))
        .caused_by(source)
    }

    /// Keeps the error behind this one, which the message has already described.
    pub(crate) fn caused_by(self, source: impl Into<Box<Source>>) -> Self {
        Self { source: Some(source.into().into()), ..self }
    }

    /// Whether [`Error::caused_by`] was given an error of this type.
    pub(crate) fn is_caused_by<T: std::error::Error + 'static>(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.is::<T>())
    }

    /// The same error as one of another kind, with `prefix` before its message.
    pub(crate) fn context(self, kind: ErrorKind, prefix: impl fmt::Display) -> Self {
        Self { source: self.source, ..Self::new(kind, format!("{prefix}{}", self.message)) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

// The source is never changed, so a panic cannot leave it in a broken state.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// What is wrong with one key of a request, a policy or a manifest. The message names the key too.
#[derive(Debug, PartialEq)]
pub(crate) struct FieldError {
    pub(crate) key: Option<String>,
    pub(crate) message: String,
}

impl FieldError {
    pub(crate) fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: Some(key.into()), message: message.into() }
    }

    /// Converts it to the error of a request that is valid in itself, and fails only on what its sandbox holds.
    pub(crate) fn into_conflict(self) -> Error {
        Error { conflict: true, ..self.into() }
    }
}

impl From<FieldError> for Error {
    fn from(error: FieldError) -> Self {
        Self { key: error.key, ..Self::request(error.message) }
    }
}

impl From<FieldError> for String {
    fn from(error: FieldError) -> Self {
        error.message
    }
}
