//! A cache of the sorted entries of host directories. It serves listings, and makes names case-sensitive on
//! every host.
//!
//! Whether a directory is cached, or has to be read to check a name's case, depends on the host. Fuel must
//! not, so only the read that starts a guest's listing is charged.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Bound;

use super::names::{TEMP_PREFIX, fold_case, swap_case};
use super::{HostMount, convert_file_type};
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::stat::FileType;
use crate::util::lock;
use crate::{path, prices};

/// The approximate memory limit for one cached directory, and also for all the others together.
const MAX_MEMORY_SIZE: usize = 64 << 20;

/// Estimates the memory that one cached name takes.
fn memory_size(name: &str) -> usize {
    64 + name.len()
}

#[derive(Default)]
struct DirListing {
    entries: BTreeMap<String, FileType>,
    /// Pairs of a case-folded name and the real name, for the names that differ from their folded form.
    folded: BTreeSet<(String, String)>,
}

impl DirListing {
    /// Adds an entry and returns an estimate of the memory that this took.
    fn insert(&mut self, name: &str, kind: FileType) -> usize {
        self.entries.insert(name.into(), kind);
        let folded = fold_case(name);
        if folded != name && self.folded.insert((folded, name.into())) {
            // The name is now stored three times: once in `entries` and twice in `folded`.
            return 3 * memory_size(name);
        }
        memory_size(name)
    }

    fn remove(&mut self, name: &str) {
        self.entries.remove(name);
        self.folded.remove(&(fold_case(name), name.into()));
    }

    /// Whether an entry other than `except` has this name when case is ignored.
    fn has_case_conflict(&self, name: &str, except: Option<&str>) -> bool {
        let folded = fold_case(name);
        let mixed_case =
            self.folded.range((folded.clone(), String::new())..).take_while(|(other, _)| *other == folded);
        let lower_case = self.entries.get_key_value(&folded).map(|(name, _)| name);
        mixed_case.map(|(_, name)| name).chain(lower_case).any(|other| Some(other.as_str()) != except)
    }
}

/// The cached directories of one host mount, keyed by guest path.
#[derive(Default)]
pub(super) struct DirCache {
    directories: BTreeMap<String, DirListing>,
    /// An estimate of the memory added since the cache was last emptied. Removals do not reduce it.
    memory_size: usize,
}

impl DirCache {
    pub(super) fn on_create(&mut self, path: &str, kind: FileType) {
        let (directory, name) = path::split(path);
        if let Some(listing) = self.directories.get_mut(directory) {
            self.memory_size += listing.insert(name, kind);
        }
    }

    pub(super) fn on_unlink(&mut self, path: &str) {
        let (directory, name) = path::split(path);
        if let Some(listing) = self.directories.get_mut(directory) {
            listing.remove(name);
        }
        self.directories.remove(path);
        // `BTreeMap` removes a range of keys only through this iterator, which has to be consumed.
        self.directories.extract_if(path::descendants(path), |_, _| true).for_each(drop);
    }
}

impl HostMount {
    /// Returns the first entry whose name sorts after `name`. An empty `name` starts a listing, so the
    /// directory is read from the host again.
    pub(crate) fn child_after(
        &self,
        directory: &str,
        name: &str,
        meter: &mut Meter,
    ) -> CallResult<Option<(String, FileType)>> {
        let next = |listing: &DirListing| {
            let mut later = listing.entries.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
            later.next().map(|(name, &kind)| (name.clone(), kind))
        };
        if !name.is_empty() {
            return self.with_cached_listing(directory, meter, next);
        }
        meter.charge(4 * prices::HOST_LOOKUP)?;
        self.with_fresh_listing(directory, prices::HOST_ENTRY, meter, next)
    }

    /// Whether the entry that the host found at `path` has exactly that name, and not one that differs in
    /// case or Unicode normalisation.
    pub(super) fn is_spelt_exactly(&self, path: &str, meter: &mut Meter) -> CallResult<bool> {
        let (directory, name) = path::split(path);
        let missing = |other: String| {
            let found = self.directory.symlink_metadata(self.relative(path).with_file_name(other));
            found.is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let listed = |listing: &DirListing| listing.entries.contains_key(name);
        // A host that does not find the name with its case swapped is case-sensitive, so no listing is
        // needed.
        if swap_case(name).is_some_and(missing) {
            return Ok(true);
        }
        // The cache may be stale, so a miss is confirmed with the host.
        Ok(self.with_cached_listing(directory, meter, listed)?
            || self.with_fresh_listing(directory, 0, meter, listed)?)
    }

    /// Fails with `EEXIST` if a case-insensitive host would confuse `path` with an existing entry.
    /// `renamed_from` is the old path of a rename, which does not count as a conflict.
    pub(super) fn require_no_case_conflict(
        &self,
        path: &str,
        renamed_from: Option<&str>,
        meter: &mut Meter,
    ) -> CallResult {
        let (directory, name) = path::split(path);
        let except =
            renamed_from.map(path::split).filter(|(other, _)| *other == directory).map(|(_, name)| name);
        let taken = |listing: &DirListing| listing.has_case_conflict(name, except);
        // The cache may be stale, so a conflict is confirmed with the host.
        let conflicts = self.with_cached_listing(directory, meter, taken)?
            && self.with_fresh_listing(directory, 0, meter, taken)?;
        require(!conflicts, Errno::Exist)
    }

    /// Calls `inspect` with a directory's cached listing. If there is none, it reads the directory at no
    /// charge.
    fn with_cached_listing<T>(
        &self,
        directory: &str,
        meter: &mut Meter,
        inspect: impl Fn(&DirListing) -> T,
    ) -> CallResult<T> {
        let result = lock(&self.dir_cache).directories.get(directory).map(&inspect);
        match result {
            Some(result) => Ok(result),
            None => self.with_fresh_listing(directory, 0, meter, inspect),
        }
    }

    /// Reads a directory from the host, charging `price` per entry. Calls `inspect` with the listing, and
    /// caches it.
    fn with_fresh_listing<T>(
        &self,
        directory: &str,
        price: u64,
        meter: &mut Meter,
        inspect: impl Fn(&DirListing) -> T,
    ) -> CallResult<T> {
        let mut listing = DirListing::default();
        let mut added = 8 * memory_size(directory);
        for entry in self.directory.read_dir(self.relative(directory))? {
            meter.watch.check()?;
            let entry = entry?;
            if let Some(name) = entry.file_name().to_str().filter(|name| !name.starts_with(TEMP_PREFIX)) {
                meter.charge(price)?;
                let mut kind = entry.file_type().map_or(FileType::Other, convert_file_type);
                if kind == FileType::Other {
                    // Some file systems do not report file types in a listing.
                    kind = entry.metadata().map_or(kind, |metadata| convert_file_type(metadata.file_type()));
                }
                added += listing.insert(name, kind);
                require(added <= MAX_MEMORY_SIZE, Errno::Overflow)?;
            }
        }
        let result = inspect(&listing);
        let mut dir_cache = lock(&self.dir_cache);
        if dir_cache.memory_size > MAX_MEMORY_SIZE {
            *dir_cache = DirCache::default();
        }
        dir_cache.memory_size += added;
        dir_cache.directories.insert(directory.into(), listing);
        Ok(result)
    }
}
