//! Creates files and folders that only their owner can read, because audits contain secrets.
//!
//! On Windows they inherit the access control list of their parent folder.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

/// Creates a file that must not exist yet, and any missing parent folders.
pub(crate) fn create_new(path: &Path) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    let mut file = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    file.write(true).create_new(true);
    match file.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let Some(parent) = path.parent() else { return Err(error) };
            folders.recursive(true).create(parent)?;
            file.open(path)
        }
        result => result,
    }
}
