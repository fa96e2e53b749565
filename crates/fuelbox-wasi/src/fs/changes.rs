//! Finds the files that a turn changed in the in-memory `/workspace`.

use std::collections::BTreeMap;

use super::FileSystem;
use super::file_data::FileData;
use super::tree::{Ino, Inode, InodeBody, Tree};
use crate::FileContent;

impl FileSystem {
    /// Makes the current state the one that later changes are compared with.
    pub(crate) fn reset_baseline(&mut self) {
        self.baseline = None;
    }

    /// Returns the regular files written since the baseline, with their contents, and the sorted paths of
    /// those deleted. Resets the baseline.
    pub(crate) fn take_changes(&mut self) -> (BTreeMap<String, FileContent>, Vec<String>) {
        let mut files = BTreeMap::new();
        let mut deleted = Vec::new();
        if let Some(before) = self.baseline.take() {
            compare(&self.tree, &before, |path, data, counterpart| {
                if counterpart != Counterpart::Same {
                    files.insert(path(), FileContent(data.clone()));
                }
            });
            compare(&before, &self.tree, |path, _, counterpart| {
                if counterpart == Counterpart::Missing {
                    deleted.push(path());
                }
            });
            deleted.sort();
        }
        (files, deleted)
    }
}

/// What the other tree has at the path of a regular file.
#[derive(PartialEq)]
enum Counterpart {
    Same,
    Different,
    Missing,
}

/// Calls `visit` for every regular file under `/workspace` in `tree`. It gets a function that builds the
/// file's relative path, the file's contents, and what `other` has at that path.
fn compare(tree: &Tree, other: &Tree, mut visit: impl FnMut(&dyn Fn() -> String, &FileData, Counterpart)) {
    // Each item is a directory's path, its inode in `tree`, and the inode at the same path in `other`.
    let mut directories: Vec<(String, Ino, Option<Ino>)> =
        vec![(String::new(), Tree::WORKSPACE, Some(Tree::WORKSPACE))];
    while let Some((prefix, directory, other_ino)) = directories.pop() {
        let other_entries = other_ino.and_then(|other_ino| other.entries(other_ino));
        for (name, &ino) in tree.entries(directory).into_iter().flatten() {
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
