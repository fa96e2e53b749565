//! What ends a program, and what the embedder can get wrong.

use std::io;
use std::path::PathBuf;

/// Ends the program. The guest cannot catch it.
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
    /// A name is sound, but the workspace has a file where it needs a folder, or the reverse.
    #[error("cannot use the path {name:?}: {reason}")]
    InTheWay {
        /// The name as given.
        name: String,
        /// What is in its way.
        reason: &'static str,
    },
    /// The workspace has no such file.
    #[error("/workspace has no file named {0:?}")]
    NotFound(String),
    /// The files do not fit under the disk limit.
    #[error("the files do not fit under the disk limit; raise the limit")]
    DiskFull,
    /// The bytes are not a pack of this version.
    #[error("the packed files are damaged or from another version; build them again")]
    BadPack,
    /// The bytes are not a saved world that this version can open.
    #[error("cannot load the saved files: {0}")]
    BadSave(&'static str),
    /// A file or folder of the host cannot be used.
    #[error("cannot use {path:?}: {cause}")]
    Host {
        /// The path on the host.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Some files were not saved; the others were. Each is a name with its reason.
    #[error("{}", refusals(.0))]
    Refused(Vec<(String, String)>),
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn bad_name(name: &str, reason: &'static str) -> Error {
        Error::BadName { name: quotable(name), reason }
    }

    pub(crate) fn in_the_way(name: &str, reason: &'static str) -> Error {
        Error::InTheWay { name: quotable(name), reason }
    }
}

fn quotable(name: &str) -> String {
    name.chars().take(200).collect()
}

fn refusals(refused: &[(String, String)]) -> String {
    const SHOWN: usize = 10;
    let mut parts: Vec<_> =
        refused.iter().take(SHOWN).map(|(name, why)| format!("{name:?} ({why})")).collect();
    if refused.len() > SHOWN {
        parts.push(format!("and {} more", refused.len() - SHOWN));
    }
    format!("not saved: {}", parts.join(", "))
}
