//! The sorted entries of one host directory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::names::fold_case;
use crate::stat::FileType;

/// The approximate memory limit for one listing, and also for all the others in a cache together.
pub(super) const MAX_MEMORY_SIZE: usize = 64 << 20;

/// Estimates the memory that one stored name takes.
pub(super) fn memory_size(name: &str) -> usize {
    64 + name.len()
}

#[derive(Default)]
pub(super) struct Listing {
    entries: BTreeMap<String, FileType>,
    /// Pairs of a case-folded name and the real name, for the names that differ from their folded form.
    folded: BTreeSet<(String, String)>,
}

impl Listing {
    /// Adds an entry and returns an estimate of the memory that this took.
    pub(super) fn insert(&mut self, name: &str, kind: FileType) -> usize {
        self.entries.insert(name.into(), kind);
        let folded = fold_case(name);
        if folded != name && self.folded.insert((folded, name.into())) {
            // The name is now stored three times: once in `entries` and twice in `folded`.
            return 3 * memory_size(name);
        }
        memory_size(name)
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.entries.remove(name);
        self.folded.remove(&(fold_case(name), name.into()));
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Returns the first entry whose name sorts after `name`.
    pub(super) fn entry_after(&self, name: &str) -> Option<(String, FileType)> {
        let mut later = self.entries.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
        later.next().map(|(name, &kind)| (name.clone(), kind))
    }

    /// Returns an entry other than `except` that has this name when case is ignored.
    pub(super) fn case_twin(&self, name: &str, except: Option<&str>) -> Option<String> {
        let folded = fold_case(name);
        let mixed_case =
            self.folded.range((folded.clone(), String::new())..).take_while(|(other, _)| *other == folded);
        let lower_case = self.entries.get_key_value(&folded).map(|(name, _)| name);
        mixed_case
            .map(|(_, name)| name)
            .chain(lower_case)
            .find(|other| Some(other.as_str()) != except)
            .cloned()
    }
}
