//! Saving a guest's files in a directory of the host.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};

use crate::Error;
use crate::mount::{fold_case, is_portable};
use crate::path::split_relative;

/// Writes files under `dir`. It creates `dir` and the files' parent directories, and replaces regular files
/// of the same name. Each file is a name and its bytes in pieces, as [`crate::FileContent::pieces`] gives them.
///
/// The names come from a guest and are not trusted: nothing is written outside `dir`, and no symbolic link is
/// followed. Names that Windows does not allow are refused on every system. Every acceptable file is written,
/// and [`Error::Refused`] then lists the others.
pub fn save_files<'a, P: IntoIterator<Item = &'a [u8]>>(
    dir: &Path,
    files: impl IntoIterator<Item = (&'a str, P)>,
) -> Result<(), Error> {
    let root = std::fs::create_dir_all(dir)
        .and_then(|()| Dir::open_ambient_dir(dir, ambient_authority()))
        .map_err(|cause| Error::Host { path: dir.into(), cause })?;
    let mut taken = HashSet::new();
    let mut refused = Vec::new();
    for (name, pieces) in files {
        let saved = match split_relative(name) {
            Err(Error::BadName { reason, .. }) => Err(reason.into()),
            Err(other) => Err(other.to_string()),
            Ok((parents, last)) if !parents.iter().chain([&last]).all(|name| is_portable(name)) => {
                Err("Windows does not allow that name".into())
            }
            Ok(_) if !taken.insert(fold_case(name)) => Err("another file has that name, but for case".into()),
            Ok((parents, last)) => save(&root, &parents, last, pieces).map_err(|error| error.to_string()),
        };
        if let Err(reason) = saved {
            refused.push((name.to_owned(), reason));
        }
    }
    if refused.is_empty() { Ok(()) } else { Err(Error::Refused(refused)) }
}

fn save<'a>(
    root: &Dir,
    parents: &[&str],
    name: &str,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> io::Result<()> {
    let mut directory = root.try_clone()?;
    for parent in parents {
        if let Err(error) = directory.create_dir(parent)
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error);
        }
        if !directory.symlink_metadata(parent)?.is_dir() {
            return Err(io::Error::other("one of its parents is a file or a link"));
        }
        directory = directory.open_dir_nofollow(parent)?;
    }
    if directory.symlink_metadata(name).is_ok_and(|old| !old.is_file()) {
        return Err(io::Error::other("a folder, link or device has that name"));
    }
    // Write to a temporary file and rename it. The old file may have a hard link outside the directory, and
    // it must survive if the disk is full.
    let temp = format!(".fuelbox-{:016x}.part", RandomState::new().hash_one(()));
    let mut file = directory.open_with(&temp, OpenOptions::new().write(true).create_new(true))?;
    let written = pieces.into_iter().try_for_each(|piece| file.write_all(piece));
    drop(file);
    let result = written.and_then(|()| directory.rename(&temp, &directory, name));
    if result.is_err() {
        let _ = directory.remove_file(&temp);
    }
    result
}
