//! Finds the files that a turn changed in the in-memory `/workspace`, in time proportional to the changes.

use std::collections::BTreeMap;

use super::FileContent;
use super::FileSystem;
use super::file_data::FileData;
use super::journal::{EntrySet, Journal};
use super::tree::{Ino, Inode, InodeBody, Tree};

impl FileSystem {
    /// Returns the regular files written since the baseline, with their contents, and the sorted paths of
    /// those deleted. Resets the baseline.
    pub(super) fn take_changes(&mut self) -> (BTreeMap<String, FileContent>, Vec<String>) {
        let mut files = BTreeMap::new();
        let mut deleted = Vec::new();
        let mut journal = std::mem::take(&mut self.journal);
        if let Some(before) = journal.baseline.take() {
            let dirty = dirty_entries(&self.tree, journal);
            compare(&self.tree, &before, &dirty, |path, data, counterpart| {
                if counterpart != Counterpart::Same {
                    files.insert(path(), FileContent(data.clone()));
                }
            });
            compare(&before, &self.tree, &dirty, |path, _, counterpart| {
                if counterpart == Counterpart::Missing {
                    deleted.push(path());
                }
            });
            deleted.sort();
        }
        (files, deleted)
    }
}

/// Returns the entries that the turn touched, the names of the files that it touched, and the entries that lead to
/// either from the top of the tree.
fn dirty_entries(tree: &Tree, journal: Journal) -> EntrySet {
    let mut dirty = journal.entries;
    for (&ino, _) in journal.files.iter().filter(|(_, file)| file.reported) {
        dirty.extend(tree.names(ino).map(|(directory, name)| (directory, name.into())));
    }
    let mut directories = Vec::from_iter(dirty.iter().map(|&(directory, _)| directory));
    directories.dedup();
    while let Some(directory) = directories.pop() {
        if let Some((parent, name)) = tree.names(directory).next()
            && dirty.insert((parent, name.into()))
        {
            directories.push(parent);
        }
    }
    dirty
}

/// What the other tree has at the path of a regular file.
#[derive(PartialEq)]
enum Counterpart {
    Same,
    Different,
    Missing,
}

/// Calls `visit` for every regular file under `/workspace` in `tree` that may differ in `other`. It gets a function
/// that builds the file's relative path, the file's contents, and what `other` has at that path.
fn compare(
    tree: &Tree,
    other: &Tree,
    dirty: &EntrySet,
    mut visit: impl FnMut(&dyn Fn() -> String, &FileData, Counterpart),
) {
    // Each item is a directory's path, its inode in `tree`, and the inode at the same path in `other`.
    let mut directories: Vec<(String, Ino, Option<Ino>)> =
        vec![(String::new(), Tree::WORKSPACE, Some(Tree::WORKSPACE))];
    while let Some((prefix, directory, other_ino)) = directories.pop() {
        let Some(entries) = tree.entries(directory) else { continue };
        // A directory that is at the same path in both trees can differ only in its dirty entries.
        let candidates: Vec<(&String, &Ino)> = if other_ino == Some(directory) {
            let names = dirty.range((directory, String::new())..(directory + 1, String::new()));
            names.filter_map(|(_, name)| entries.get_key_value(name)).collect()
        } else {
            entries.iter().collect()
        };
        let other_entries = other_ino.and_then(|other_ino| other.entries(other_ino));
        for (name, &ino) in candidates {
            let other_ino = other_entries.and_then(|entries| entries.get(name)).copied();
            match tree.get(ino) {
                Some(Inode { body: InodeBody::Directory(_), .. }) => {
                    directories.push((format!("{prefix}{name}/"), ino, other_ino))
                }
                Some(Inode { body: InodeBody::File(data), revision, .. }) => {
                    let counterpart = match other_ino.and_then(|other_ino| other.get(other_ino)) {
                        Some(inode) if other_ino == Some(ino) && inode.revision == *revision => {
                            Counterpart::Same
                        }
                        Some(Inode { body: InodeBody::File(_), .. }) => Counterpart::Different,
                        _ => Counterpart::Missing,
                    };
                    visit(&|| format!("{prefix}{name}"), data, counterpart);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fs::{Dentry, OpenOptions};
    use crate::fuel::Meter;

    fn store(fs: &mut FileSystem, path: &str) {
        let options = OpenOptions { write: true, create: true, truncate: true, ..OpenOptions::default() };
        fs.open(&Dentry::ROOT, path, options, &mut Meter::unmetered(0)).unwrap();
    }

    #[test]
    fn the_files_that_a_turn_leaves_alone_are_not_visited() {
        let meter = &mut Meter::unmetered(0);
        let mut fs = FileSystem::new(0);
        fs.begin(u64::MAX);
        fs.create_directory(&Dentry::ROOT, "workspace/d", meter).unwrap();
        (0..1000).for_each(|n| store(&mut fs, &format!("workspace/d/{n}")));
        fs.begin(u64::MAX);
        store(&mut fs, "workspace/d/7");
        store(&mut fs, "workspace/new");
        for n in 0..100 {
            store(&mut fs, &format!("workspace/brief{n}"));
            fs.remove_file(&Dentry::ROOT, &format!("workspace/brief{n}"), meter).unwrap();
        }
        assert_eq!((fs.journal.entries.len(), fs.journal.files.len()), (1, 2));

        let before = fs.journal.baseline.take().unwrap();
        let dirty = dirty_entries(&fs.tree, fs.journal.clone());
        let mut visited = Vec::new();
        compare(&fs.tree, &before, &dirty, |path, _, _| visited.push(path()));
        assert_eq!(visited, ["new", "d/7"]);
    }
}
