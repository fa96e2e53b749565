//! The reasons to stop a program, and the errors that are reported to the embedder.

use std::io;
use std::path::PathBuf;

/// A reason to stop the program. The guest cannot catch it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The program asked to exit with this code.
    #[error("the program exited with code {0}")]
    Exit(u32),
    /// Fuel ran out.
    #[error("the program ran out of fuel")]
    Fuel,
    /// The deadline passed.
    #[error("the program ran out of time")]
    Timeout,
    /// The caller cancelled.
    #[error("the program was cancelled")]
    Cancelled,
    /// Output passed its limit.
    #[error("the program passed its output limit")]
    Output,
    /// Files passed their limit.
    #[error("the program passed its disk limit")]
    Disk,
}

/// A failure of the embedder's request or of the host, never of the guest.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file name or guest path cannot be used.
    #[error("cannot use the path {name:?}: {reason}")]
    BadName {
        /// The name as given.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The name is valid, but the workspace has a file where the path needs a directory, or the reverse.
    #[error("cannot use the path {name:?}: {reason}")]
    InTheWay {
        /// The name as given.
        name: String,
        /// Which existing entry conflicts with the path.
        reason: &'static str,
    },
    /// The workspace has no such file.
    #[error("/workspace has no file named {0:?}")]
    NotFound(String),
    /// The file is larger than the caller allows.
    #[error("the file has {size} bytes, over the limit of {limit}")]
    TooLarge {
        /// The file's size, in bytes.
        size: u64,
        /// The most bytes that the caller allows.
        limit: u64,
    },
    /// The files do not fit under the disk limit.
    #[error("the files do not fit under the disk limit; raise the limit")]
    DiskFull,
    /// The bytes are not a pack of this version.
    #[error("the packed files are damaged or from another version; build them again")]
    BadPack,
    /// The bytes are not a saved world that this version can open.
    #[error("cannot load the saved files: {0}")]
    BadSave(&'static str),
    /// A file or directory of the host cannot be used.
    #[error("cannot use {path:?}: {cause}")]
    Host {
        /// The path on the host.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
    /// Some files were not saved, although the others were. Each item is a file's name and the reason.
    #[error("{}", describe_refused(.0))]
    Refused(Vec<(String, String)>),
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn bad_name(name: &str, reason: &'static str) -> Error {
        Error::BadName { name: truncate_name(name), reason }
    }

    pub(crate) fn in_the_way(name: &str, reason: &'static str) -> Error {
        Error::InTheWay { name: truncate_name(name), reason }
    }
}

/// Truncates a name to a length that suits an error message.
fn truncate_name(name: &str) -> String {
    name.chars().take(200).collect()
}

fn describe_refused(refused: &[(String, String)]) -> String {
    const SHOWN: usize = 10;
    let mut parts: Vec<_> =
        refused.iter().take(SHOWN).map(|(name, why)| format!("{name:?} ({why})")).collect();
    if refused.len() > SHOWN {
        parts.push(format!("and {} more", refused.len() - SHOWN));
    }
    format!("not saved: {}", parts.join(", "))
}
