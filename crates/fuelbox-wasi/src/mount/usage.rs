//! The disk usage that the guest has added to a host mount, tracked per path.
//!
//! Removing a file releases only what the guest was charged for it. Deleting files that were there before
//! therefore frees no quota.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::path;
use crate::util::lock;

#[derive(Default)]
pub(super) struct Usage {
    total: Arc<AtomicU64>,
    by_path: Mutex<BTreeMap<String, Arc<PathUsage>>>,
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
        let unused = || Arc::new(PathUsage { total: self.total.clone(), charge: Mutex::default() });
        lock(&self.by_path).entry(path.into()).or_insert_with(unused).clone()
    }

    /// Forgets the paths that are not open and have no charge, such as files that were only read.
    pub(super) fn prune(&self) {
        lock(&self.by_path).retain(|_, usage| Arc::strong_count(usage) > 1 || !usage.is_empty());
    }

    /// Whether the guest has the file open. Each open file holds a reference to its path's usage.
    pub(super) fn is_open(&self, path: &str) -> bool {
        lock(&self.by_path).get(path).is_some_and(|usage| Arc::strong_count(usage) > 1)
    }

    /// Returns the number of tracked paths under a directory.
    pub(super) fn count_under(&self, directory: &str) -> usize {
        lock(&self.by_path).range(path::descendants(directory)).count()
    }

    pub(super) fn on_create(&self, path: &str) {
        self.for_path(path).update(|charge| charge.entry = path::entry_cost(path::split(path).1));
    }

    pub(super) fn on_unlink(&self, path: &str) {
        if let Some(usage) = lock(&self.by_path).remove(path) {
            usage.update(|charge| charge.entry = 0);
        }
    }

    pub(super) fn on_rename(&self, from: &str, to: &str) {
        self.on_unlink(to);
        let mut by_path = lock(&self.by_path);
        if let Some(usage) = by_path.remove(from) {
            let entry = path::entry_cost(path::split(to).1);
            usage.update(|charge| {
                if charge.entry > 0 {
                    charge.entry = entry;
                }
            });
            by_path.insert(to.into(), usage);
        }
        let moved: Vec<_> = by_path.extract_if(path::descendants(from), |_, _| true).collect();
        for (path, usage) in moved {
            by_path.insert([to, &path[from.len()..]].concat(), usage);
        }
    }
}
