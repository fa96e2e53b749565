//! The record of what a turn has touched in memory, so that finding its changes need not visit the other files.
//!
//! The journal's size is bounded by the sizes of the two trees, however many calls the turn makes.

use std::collections::{BTreeMap, BTreeSet};

use super::FileSystem;
use super::tree::{Ino, Tree};

/// Directory entries, each as its directory and its name.
pub(super) type EntrySet = BTreeSet<(Ino, String)>;

#[derive(Clone, Default)]
pub(super) struct Journal {
    /// The tree as it was before this turn's first change, or `None` if nothing has changed.
    pub(super) baseline: Option<Tree>,
    /// The entries that were added, replaced or removed.
    pub(super) entries: EntrySet,
    /// The regular files that were created, written or given a name in `/workspace`.
    pub(super) files: BTreeMap<Ino, TouchedFile>,
    /// The sum of all that was ever added to [`TouchedFile::paid`].
    pub(super) total_paid: u64,
}

#[derive(Clone, Default)]
pub(super) struct TouchedFile {
    /// Whether the file has had a name in `/workspace` since it was touched, so that the report may hold it.
    pub(super) reported: bool,
    /// The bytes of the report that have been paid for.
    pub(super) paid: u64,
    /// The indexes of the baseline's chunks whose copy has been paid for.
    pub(super) copied: BTreeSet<u64>,
}

impl FileSystem {
    /// Makes the current state the one that later changes are compared with.
    pub(crate) fn reset_baseline(&mut self) {
        self.journal = Journal::default();
    }

    /// Returns the tree for modification. The first call of a turn saves the baseline.
    pub(super) fn tree_mut(&mut self) -> &mut Tree {
        self.journal.baseline.get_or_insert_with(|| self.tree.clone());
        &mut self.tree
    }

    /// Adds a directory entry, and records that.
    pub(super) fn link(&mut self, directory: Ino, name: &str, ino: Ino, now: u64) {
        self.tree_mut().link(directory, name, ino, now);
        self.journal.entries.insert((directory, name.into()));
    }

    /// Removes a directory entry if it exists, and records that.
    pub(super) fn unlink(&mut self, directory: Ino, name: &str, now: u64) {
        self.tree_mut().unlink(directory, name, now);
        let old_entries = self.journal.baseline.as_ref().and_then(|baseline| baseline.entries(directory));
        if old_entries.is_some_and(|entries| entries.contains_key(name)) {
            self.journal.entries.insert((directory, name.into()));
        } else {
            self.journal.entries.remove(&(directory, name.into()));
        }
    }
}
