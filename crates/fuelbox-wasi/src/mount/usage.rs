//! The disk usage that the guest has added to a host mount, tracked per path.
//!
//! Removing a file releases only what the guest was charged for it. Deleting files that were there before
//! therefore frees no quota.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::path;
use crate::util::lock;

#[derive(Default)]
pub(super) struct Usage {
    total: Arc<AtomicU64>,
    paths: Mutex<Paths>,
}

/// The id of an entry's directory, and the entry's name.
type Key = (u64, String);

/// The tracked paths, as a tree. Renaming a directory moves one entry, however many are under it.
#[derive(Default)]
struct Paths {
    entries: HashMap<Key, Entry>,
    /// The id of the newest entry. The root has id 0.
    last_id: u64,
    /// The value of `last_id` from which the entries are pruned again.
    prune_at: u64,
}

struct Entry {
    id: u64,
    usage: Arc<PathUsage>,
}

impl Paths {
    /// Returns the key of a path, or `None` if its directory is not tracked.
    fn find_key(&self, path: &str) -> Option<Key> {
        let (directory, name) = path::split(path);
        let mut id = 0;
        for parent in directory.split('/').skip(1) {
            id = self.entries.get(&(id, parent.into()))?.id;
        }
        Some((id, name.into()))
    }

    /// Returns the key of a path, and starts to track its ancestors.
    fn make_key(&mut self, path: &str, total: &Arc<AtomicU64>) -> Key {
        let (directory, name) = path::split(path);
        let mut id = 0;
        for parent in directory.split('/').skip(1) {
            id = self.track((id, parent.into()), total).id;
        }
        (id, name.into())
    }

    fn track(&mut self, key: Key, total: &Arc<AtomicU64>) -> &Entry {
        self.entries.entry(key).or_insert_with(|| {
            self.last_id += 1;
            Entry {
                id: self.last_id,
                usage: Arc::new(PathUsage { total: total.clone(), charge: Mutex::default() }),
            }
        })
    }

    fn remove(&mut self, path: &str) -> Option<Entry> {
        self.entries.remove(&self.find_key(path)?)
    }
}

/// The disk usage of one file or directory. It is released once the path is unlinked and every descriptor for
/// it is closed.
pub(super) struct PathUsage {
    total: Arc<AtomicU64>,
    charge: Mutex<Charge>,
}

#[derive(Default)]
struct Charge {
    /// The cost of the directory entry, if the guest created it.
    entry: u64,
    /// The bytes by which the guest has grown the file.
    bytes: u64,
}

impl PathUsage {
    pub(super) fn on_resize(&self, from: u64, to: u64) {
        self.update(|charge| charge.bytes = (charge.bytes + to).saturating_sub(from));
    }

    fn update(&self, change: impl FnOnce(&mut Charge)) {
        let mut charge = lock(&self.charge);
        let before = charge.entry + charge.bytes;
        change(&mut charge);
        // The difference wraps when the charge shrinks, so that adding it subtracts.
        self.total.fetch_add((charge.entry + charge.bytes).wrapping_sub(before), Relaxed);
    }

    fn is_empty(&self) -> bool {
        matches!(*lock(&self.charge), Charge { entry: 0, bytes: 0 })
    }
}

impl Drop for PathUsage {
    fn drop(&mut self) {
        self.update(|charge| *charge = Charge::default());
    }
}

impl Usage {
    pub(super) fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    /// Returns the usage of a path, which starts at zero if the path has none yet.
    pub(super) fn for_path(&self, path: &str) -> Arc<PathUsage> {
        let mut paths = lock(&self.paths);
        let key = paths.make_key(path, &self.total);
        paths.track(key, &self.total).usage.clone()
    }

    /// Forgets the paths that are not open and have no charge, such as files that were only read.
    ///
    /// It waits until as many paths have been added as it kept the last time, so its cost is amortised over those.
    pub(super) fn prune(&self) {
        let mut paths = lock(&self.paths);
        if paths.last_id < paths.prune_at {
            return;
        }
        let parents: HashSet<u64> = paths.entries.keys().map(|&(parent, _)| parent).collect();
        paths.entries.retain(|_, Entry { id, usage }| {
            parents.contains(id) || Arc::strong_count(usage) > 1 || !usage.is_empty()
        });
        paths.entries.shrink_to_fit();
        paths.prune_at = paths.last_id + paths.entries.len() as u64;
    }

    /// Whether the guest has the file open. Each open file holds a reference to its path's usage.
    pub(super) fn is_open(&self, path: &str) -> bool {
        let paths = lock(&self.paths);
        let entry = paths.find_key(path).and_then(|key| paths.entries.get(&key));
        entry.is_some_and(|entry| Arc::strong_count(&entry.usage) > 1)
    }

    pub(super) fn on_create(&self, path: &str) {
        self.for_path(path).update(|charge| charge.entry = path::entry_cost(path::split(path).1));
    }

    pub(super) fn on_unlink(&self, path: &str) {
        if let Some(entry) = lock(&self.paths).remove(path) {
            entry.usage.update(|charge| charge.entry = 0);
        }
    }

    pub(super) fn on_rename(&self, from: &str, to: &str) {
        self.on_unlink(to);
        let mut paths = lock(&self.paths);
        if let Some(entry) = paths.remove(from) {
            entry.usage.update(|charge| {
                if charge.entry > 0 {
                    charge.entry = path::entry_cost(path::split(to).1);
                }
            });
            let key = paths.make_key(to, &self.total);
            paths.entries.insert(key, entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_pruned_only_once_their_number_has_doubled() {
        let usage = Usage::default();
        let read = |count| (0..count).for_each(|n| drop(usage.for_path(&format!("/m/read{n}"))));
        let tracked_after_pruning = || {
            usage.prune();
            lock(&usage.paths).entries.len()
        };
        (0..99).for_each(|n| usage.on_create(&format!("/m/made{n}")));
        assert_eq!(tracked_after_pruning(), 100);
        read(1);
        assert_eq!(tracked_after_pruning(), 101);
        read(100);
        assert_eq!(tracked_after_pruning(), 100);
    }
}
