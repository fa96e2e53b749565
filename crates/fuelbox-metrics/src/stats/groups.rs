//! Sums by name, quick even where there are a million names.
//!
//! A hash table of that size would miss the processor's cache on every row. So only the first names get a
//! place in one; the others are listed as they come, and brought together by one sort at the end.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::{AddAssign, Range};

use super::TOP;

const TABLE_NAMES: usize = 16_384;

#[derive(Default)]
pub(super) struct Groups<T> {
    /// Keyed, so that nobody can choose two names with one hash.
    hasher: RandomState,
    places: HashMap<u64, usize>,
    groups: Vec<Group<T>>,
    names: String,
}

struct Group<T> {
    hash: u64,
    name: Range<usize>,
    sum: T,
}

impl<T: Copy + AddAssign> Groups<T> {
    pub(super) fn add(&mut self, name: &str, value: T) {
        let hash = self.hasher.hash_one(name);
        if let Some(&place) = self.places.get(&hash) {
            self.groups[place].sum += value;
            return;
        }
        if self.places.len() < TABLE_NAMES {
            self.places.insert(hash, self.groups.len());
        }
        self.groups.push(Group { hash, name: self.names.len()..self.names.len() + name.len(), sum: value });
        self.names.push_str(name);
    }

    /// The names of the highest score, and among equals the first in order.
    pub(super) fn top(mut self, score: impl Fn(&T) -> u64) -> Vec<(String, T)> {
        self.groups.sort_unstable_by_key(|group| group.hash);
        self.groups.dedup_by(|later, first| {
            let same = later.hash == first.hash;
            if same {
                first.sum += later.sum;
            }
            same
        });
        let name = |group: &Group<T>| &self.names.as_bytes()[group.name.clone()];
        let rank = |group: &Group<T>| (Reverse(score(&group.sum)), name(group));
        if self.groups.len() > TOP {
            self.groups.select_nth_unstable_by_key(TOP, rank);
            self.groups.truncate(TOP);
        }
        self.groups.sort_unstable_by_key(rank);
        self.groups.into_iter().map(|group| (self.names[group.name].to_owned(), group.sum)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_beyond_the_table_are_summed_too() {
        let mut groups = Groups::<u64>::default();
        for name in (0..TABLE_NAMES + 100).chain([TABLE_NAMES + 7, 5, TABLE_NAMES + 7]) {
            groups.add(&name.to_string(), 1);
        }
        let top = groups.top(|count| *count);
        assert_eq!(top[..3], [((TABLE_NAMES + 7).to_string(), 3), ("5".into(), 2), ("0".into(), 1)]);
        assert_eq!(top.len(), TOP);
    }
}
