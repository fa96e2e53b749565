//! Saving a guest's files in a folder of the host.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};

use crate::Error;
use crate::mount::{fold_case, is_portable};
use crate::path::plain_names;

/// Writes files under `dir`, making it and their parents, and replacing regular files of the same name.
///
/// The names are a guest's, so nothing lands outside `dir` and no link is followed. On every system, names that
/// Windows cannot hold are refused. All the good files are written; [`Error::Refused`] then lists the others.
pub fn save_files<'a>(dir: &Path, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<(), Error> {
    let root = std::fs::create_dir_all(dir)
        .and_then(|()| Dir::open_ambient_dir(dir, ambient_authority()))
        .map_err(|cause| Error::Host { path: dir.into(), cause })?;
    let (mut taken, mut refused) = (HashSet::new(), Vec::new());
    for (name, data) in files {
        let saved = match plain_names(name) {
            Err(Error::BadName { reason, .. }) => Err(reason.into()),
            Err(other) => Err(other.to_string()),
            Ok((parents, last)) if !parents.iter().chain([&last]).all(|name| is_portable(name)) => {
                Err("Windows does not allow that name".into())
            }
            Ok(_) if !taken.insert(fold_case(name)) => Err("another file has that name, but for case".into()),
            Ok((parents, last)) => save(&root, &parents, last, data).map_err(|error| error.to_string()),
        };
        refused.extend(saved.err().map(|reason| (name.to_owned(), reason)));
    }
    if refused.is_empty() { Ok(()) } else { Err(Error::Refused(refused)) }
}

fn save(root: &Dir, parents: &[&str], name: &str, data: &[u8]) -> io::Result<()> {
    let mut folder = root.try_clone()?;
    for parent in parents {
        match folder.create_dir(parent) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ if !folder.symlink_metadata(parent)?.is_dir() => {
                return Err(io::Error::other("one of its parents is a file or a link"));
            }
            _ => folder = folder.open_dir_nofollow(parent)?,
        }
    }
    if folder.symlink_metadata(name).is_ok_and(|old| !old.is_file()) {
        return Err(io::Error::other("a folder, link or device has that name"));
    }
    // Not written in place: the old file may have another name, outside, and must outlast a full disk.
    let part = format!(".fuelbox-{:016x}.part", RandomState::new().hash_one(()));
    let written = folder.open_with(&part, OpenOptions::new().write(true).create_new(true))?.write_all(data);
    written
        .and_then(|()| folder.rename(&part, &folder, name))
        .inspect_err(|_| drop(folder.remove_file(&part)))
}
