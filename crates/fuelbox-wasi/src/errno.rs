//! The ways in which a call fails.

use std::io::{self, ErrorKind};

use crate::Stop;

/// The WASI preview 1 error numbers that this crate returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errno {
    Access = 2,
    Again = 6,
    Badf = 8,
    Busy = 10,
    Exist = 20,
    Fault = 21,
    Fbig = 22,
    Ilseq = 25,
    /// A pipe is not ready, and the guest should wait and then repeat the call.
    Inprogress = 26,
    Inval = 28,
    Io = 29,
    Isdir = 31,
    Loop = 32,
    Mfile = 33,
    Nametoolong = 37,
    Noent = 44,
    Nospc = 51,
    Nosys = 52,
    Notdir = 54,
    Notempty = 55,
    Notsock = 57,
    Notsup = 58,
    Overflow = 61,
    Perm = 63,
    Pipe = 64,
    Rofs = 69,
    Spipe = 70,
    Xdev = 75,
}

/// Why a call failed: either an errno for the guest to handle, or a reason to stop the program.
#[derive(Debug, PartialEq)]
pub(crate) enum CallError {
    Errno(Errno),
    Stop(Stop),
}

pub(crate) type CallResult<T = ()> = Result<T, CallError>;

impl From<Errno> for CallError {
    fn from(errno: Errno) -> CallError {
        CallError::Errno(errno)
    }
}

impl From<Stop> for CallError {
    fn from(stop: Stop) -> CallError {
        CallError::Stop(stop)
    }
}

impl From<io::Error> for CallError {
    fn from(error: io::Error) -> CallError {
        CallError::Errno(match error.kind() {
            ErrorKind::AlreadyExists => Errno::Exist,
            ErrorKind::CrossesDevices => Errno::Xdev,
            ErrorKind::DirectoryNotEmpty => Errno::Notempty,
            ErrorKind::FileTooLarge => Errno::Fbig,
            ErrorKind::InvalidFilename => Errno::Nametoolong,
            ErrorKind::IsADirectory => Errno::Isdir,
            ErrorKind::NotADirectory => Errno::Notdir,
            ErrorKind::NotFound => Errno::Noent,
            ErrorKind::PermissionDenied => Errno::Access,
            ErrorKind::QuotaExceeded | ErrorKind::StorageFull => Errno::Nospc,
            ErrorKind::ReadOnlyFilesystem => Errno::Rofs,
            ErrorKind::ResourceBusy => Errno::Busy,
            _ => Errno::Io,
        })
    }
}

/// Fails with `errno` unless the condition holds.
pub(crate) fn require(condition: bool, errno: Errno) -> CallResult {
    if condition { Ok(()) } else { Err(errno.into()) }
}
