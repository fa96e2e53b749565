//! File attributes that the file system and host mounts both use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileType {
    Directory,
    File,
    Symlink,
    Device,
    /// A pipe, or anything in a host mount that is not a directory, a regular file or a symbolic link.
    Other,
}

/// The timestamps to set on a file, in nanoseconds since 1970. `None` leaves that timestamp unchanged.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub(crate) accessed: Option<u64>,
    pub(crate) modified: Option<u64>,
}
