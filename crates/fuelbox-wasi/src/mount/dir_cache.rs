//! The listings of host directories that one world has read in one turn.
//!
//! A guest pays for a directory unless it has already paid for it in this turn. The listings that it paid for are
//! kept apart from all others, so its fuel follows from its own calls and the mounted files alone.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::listing::{Listing, MAX_MEMORY_SIZE};
use crate::path;
use crate::stat::FileType;
use crate::util::lock;

#[derive(Default)]
pub(crate) struct DirCache {
    /// The listings that the guest has paid for. They are the same on every host.
    pub(super) paid: Listings,
    /// The listings read for the embedder, or because this host ignores case. They never affect fuel.
    pub(super) unpaid: Listings,
}

/// A fork starts with an empty cache.
impl Clone for DirCache {
    fn clone(&self) -> DirCache {
        DirCache::default()
    }
}

impl DirCache {
    pub(super) fn on_create(&self, path: &str, kind: FileType) {
        let (directory, name) = path::split(path);
        for listings in [&self.paid, &self.unpaid] {
            let state = &mut *lock(&listings.0);
            if let Some(listing) = state.directories.get_mut(directory) {
                state.memory_size += listing.insert(name, kind);
            }
        }
    }

    pub(super) fn on_unlink(&self, path: &str) {
        let (directory, name) = path::split(path);
        for listings in [&self.paid, &self.unpaid] {
            let directories = &mut lock(&listings.0).directories;
            if let Some(listing) = directories.get_mut(directory) {
                listing.remove(name);
            }
            directories.remove(path);
            // `BTreeMap` removes a range of keys only through this iterator, which has to be consumed.
            directories.extract_if(path::descendants(path), |_, _| true).for_each(drop);
        }
    }
}

/// Listings by guest path, in bounded memory.
#[derive(Default)]
pub(super) struct Listings(Mutex<State>);

#[derive(Default)]
struct State {
    directories: BTreeMap<String, Listing>,
    /// An estimate of the memory added since the listings were last dropped. Removals do not reduce it.
    memory_size: usize,
}

impl Listings {
    /// Calls `inspect` with a directory's listing, if there is one.
    pub(super) fn inspect<T>(&self, directory: &str, inspect: impl FnOnce(&Listing) -> T) -> Option<T> {
        lock(&self.0).directories.get(directory).map(inspect)
    }

    /// Stores a listing that takes `memory_size` bytes. If the others take too much, they are dropped.
    pub(super) fn insert(&self, directory: &str, listing: Listing, memory_size: usize) {
        let mut state = lock(&self.0);
        if state.memory_size > MAX_MEMORY_SIZE {
            *state = State::default();
        }
        state.memory_size += memory_size;
        state.directories.insert(directory.into(), listing);
    }
}
