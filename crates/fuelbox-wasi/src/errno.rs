//! The ways in which a call fails.

use std::io::{self, ErrorKind};

use crate::Stop;

/// The WASI preview 1 error numbers that this crate returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errno {
    Access = 2,
    Badf = 8,
    Busy = 10,
    Exist = 20,
    Fault = 21,
    Fbig = 22,
    Ilseq = 25,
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
    Rofs = 69,
    Spipe = 70,
    Xdev = 75,
}

/// Why a call failed: either an errno for the guest to handle, or a reason to stop the program.
#[derive(Debug, PartialEq)]
pub(crate) enum Fail {
    Errno(Errno),
    Stop(Stop),
}

pub(crate) type Answer<T = ()> = Result<T, Fail>;

impl From<Errno> for Fail {
    fn from(errno: Errno) -> Fail {
        Fail::Errno(errno)
    }
}

impl From<Stop> for Fail {
    fn from(stop: Stop) -> Fail {
        Fail::Stop(stop)
    }
}

impl From<io::Error> for Fail {
    fn from(error: io::Error) -> Fail {
        Fail::Errno(match error.kind() {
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
pub(crate) fn require(condition: bool, errno: Errno) -> Answer {
    if condition { Ok(()) } else { Err(errno.into()) }
}
