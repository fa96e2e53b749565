//! Removes the entries that other releases have left.
//!
//! Several releases may share one cache, and none can tell which others are installed. So an entry that this one cannot
//! use is judged by when it was last used, which is the time of its stamp.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use super::{Cache, Lock};
use crate::util::Result;

/// Whenever an entry has been built, those of other releases are cut down to this size, about one release's.
const MAX_OTHER_BYTES: u64 = 2 << 30;
/// The files that go with an entry. The stamp is first, so that an entry which is half removed counts as absent.
const COMPANIONS: [&str; 3] = ["stamp", "stamp-part", "part"];

/// How much the cache holds, apart from users' compiled modules and stored results, which have caps of their own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The cache's folder.
    pub folder: PathBuf,
    /// The size of the entries that this release can use.
    pub own_bytes: u64,
    /// The size of those that it cannot.
    pub other_bytes: u64,
    /// The size of those that have just been removed.
    pub removed_bytes: u64,
}

/// An entry with its companions.
struct Stored {
    bytes: u64,
    last_used: SystemTime,
}

impl Cache {
    /// Removes the entries of other releases that were last used before this time.
    pub(crate) fn prune(&self, before: SystemTime) -> Result<CacheUsage> {
        self.prune_where(|entry, _| entry.last_used < before).map_err(|error| self.error(error))
    }

    /// Removes the entries of other releases that were used longest ago, until the rest fit their cap.
    pub(super) fn enforce_cap(&self) {
        if let Err(error) = self.prune_to(MAX_OTHER_BYTES) {
            tracing::warn!("cannot prune {}: {error}", self.dir.display());
        }
    }

    pub(super) fn prune_to(&self, max_bytes: u64) -> io::Result<CacheUsage> {
        self.prune_where(|entry, kept_bytes| kept_bytes + entry.bytes > max_bytes)
    }

    /// `should_go` is given each entry of another release, from the one that was used last, and the size of those that
    /// have been kept so far.
    fn prune_where(&self, should_go: impl Fn(&Stored, u64) -> bool) -> io::Result<CacheUsage> {
        let mut usage = CacheUsage { folder: self.dir.to_path_buf(), ..CacheUsage::default() };
        let Some(usable) = self.usable.map(|list| list()) else { return Ok(usage) };
        let mut entries = Vec::from_iter(list(&self.dir)?);
        entries.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.last_used));
        for (name, entry) in entries {
            if usable.iter().any(|start| name.starts_with(start)) {
                usage.own_bytes += entry.bytes;
            } else if should_go(&entry, usage.other_bytes) && remove(&self.dir.join(name)).is_ok() {
                usage.removed_bytes += entry.bytes;
            } else {
                usage.other_bytes += entry.bytes;
            }
        }
        Ok(usage)
    }
}

/// The entries in a folder, by name. Only a file that has a stamp or a lock beside it is one.
fn list(folder: &Path) -> io::Result<BTreeMap<String, Stored>> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        files => files?,
    };
    let mut entries = BTreeMap::new();
    for file in files {
        let name = file?.file_name().to_string_lossy().into_owned();
        let Some(name) = name.strip_suffix(".stamp").or(name.strip_suffix(".lock")) else { continue };
        if entries.contains_key(name) {
            continue;
        }
        let path = folder.join(name);
        let found: Vec<_> = paths(&path).filter_map(|path| fs::metadata(path).ok()).collect();
        let bytes = found.iter().map(fs::Metadata::len).sum();
        let last_used = found.iter().filter_map(|file| file.modified().ok()).max();
        entries.insert(
            name.to_owned(),
            Stored { bytes, last_used: last_used.unwrap_or(SystemTime::UNIX_EPOCH) },
        );
    }
    Ok(entries)
}

fn paths(entry: &Path) -> impl Iterator<Item = PathBuf> {
    COMPANIONS.into_iter().map(|extension| entry.with_added_extension(extension)).chain([entry.to_owned()])
}

/// Removes an entry, unless it is being built. A process that has it mapped is not disturbed: on Unix it keeps the
/// content, and on Windows this fails.
fn remove(entry: &Path) -> io::Result<()> {
    let lock = Lock::open(entry)?;
    lock.try_lock()?;
    let _lock = Lock(lock);
    paths(entry).chain([entry.with_added_extension("lock")]).try_for_each(|path| {
        match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    })
}
