//! A group-by that sums values by name, and stays fast with a million distinct names.
//!
//! A hash table of that size would miss the processor's cache on every row. Instead, a small direct-mapped
//! table finds the groups of recent names. Any other name starts a new group, and groups with the same name
//! are merged after a sort at the end.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::ops::{AddAssign, Range};

use super::TOP;

const SLOTS: usize = 16_384;

pub(super) struct Groups<T> {
    /// Names are compared by hash alone. The hasher is randomly keyed, so that nobody can choose two names
    /// that collide.
    hasher: RandomState,
    /// The table of recent names. Each slot holds a name's hash and the index of its group.
    recent: Vec<Option<(u64, usize)>>,
    groups: Vec<Group<T>>,
    /// The names of all the groups, concatenated. Each group holds the range of its own.
    names: String,
}

struct Group<T> {
    hash: u64,
    name: Range<usize>,
    sum: T,
}

/// Groups sorted by hash.
pub(super) struct Sorted<T>(Groups<T>);

impl<T: Copy + AddAssign> Groups<T> {
    /// Creates an empty set of groups. Sets that will be merged by [`top`] must use the same `hasher`.
    pub(super) fn new(hasher: &RandomState) -> Self {
        Self { hasher: hasher.clone(), recent: vec![None; SLOTS], groups: Vec::new(), names: String::new() }
    }

    pub(super) fn add(&mut self, name: &str, value: T) {
        let hash = self.hasher.hash_one(name);
        match &mut self.recent[hash as usize % SLOTS] {
            Some((known, index)) if *known == hash => self.groups[*index].sum += value,
            slot => {
                *slot = Some((hash, self.groups.len()));
                let start = self.names.len();
                self.names.push_str(name);
                self.groups.push(Group { hash, name: start..self.names.len(), sum: value });
            }
        }
    }

    pub(super) fn sorted(mut self) -> Sorted<T> {
        self.groups.sort_unstable_by_key(|group| group.hash);
        Sorted(self)
    }
}

/// Merges the partitions' groups and returns the [`TOP`] names with the highest scores. Ties are broken by
/// name.
pub(super) fn top<'a, T: Copy + Default + AddAssign + 'a>(
    partitions: impl IntoIterator<Item = &'a Sorted<T>>,
    score: impl Fn(&T) -> u64,
) -> Vec<(&'a str, T)> {
    // For each partition, the groups that have not been merged yet and the text of its names.
    let mut remaining = Vec::from_iter(
        partitions.into_iter().map(|Sorted(partition)| (&partition.groups[..], partition.names.as_bytes())),
    );
    let mut best = Vec::<((Reverse<u64>, &[u8]), T)>::new();
    while let Some(hash) = remaining.iter().filter_map(|(groups, _)| Some(groups.first()?.hash)).min() {
        let mut name: &[u8] = &[];
        let mut sum = T::default();
        for (groups, names) in &mut remaining {
            while let Some((group, rest)) = groups.split_first()
                && group.hash == hash
            {
                name = &names[group.name.clone()];
                sum += group.sum;
                *groups = rest;
            }
        }
        let rank = (Reverse(score(&sum)), name);
        if best.get(TOP - 1).is_none_or(|(last, _)| rank < *last) {
            best.insert(best.partition_point(|(other, _)| *other < rank), (rank, sum));
            best.truncate(TOP);
        }
    }
    best.into_iter().map(|((_, name), sum)| (str::from_utf8(name).unwrap_or_default(), sum)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_summed_beyond_the_table_and_across_parts() {
        let hasher = RandomState::new();
        let partitions = [[7, 99_999, 7], [5, 7, 99_999]].map(|more| {
            let mut groups = Groups::<u64>::new(&hasher);
            (0..4 * SLOTS).chain(more).for_each(|name| groups.add(&name.to_string(), 1));
            groups.sorted()
        });
        let top = top(&partitions, |count| *count);
        assert_eq!(top[..4], [("7", 5), ("5", 3), ("0", 2), ("1", 2)]);
        assert_eq!(top.len(), TOP);
    }
}
