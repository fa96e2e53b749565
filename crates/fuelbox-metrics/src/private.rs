//! Files and folders that only their owner can read, since audits hold secrets.
//!
//! On Windows they inherit the access list of their folder.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

/// Creates a file that must not exist yet, and the folders above it.
pub(crate) fn create_new(path: &Path) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    let mut file = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    match (file.write(true).create_new(true).open(path), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            folders.recursive(true).create(parent)?;
            file.open(path)
        }
        (result, _) => result,
    }
}
