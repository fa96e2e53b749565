//! What a turn did to the in-memory `/workspace`.

use std::collections::BTreeMap;

use super::FileSystem;
use super::data::Data;
use super::tree::{Body, Ino, Inode, Tree};

impl FileSystem {
    pub(crate) fn forget_changes(&mut self) {
        self.baseline = None;
    }

    /// The regular files written, and those deleted.
    pub(crate) fn take_changes(&mut self) -> (BTreeMap<String, Vec<u8>>, Vec<String>) {
        let (mut files, mut deleted) = (BTreeMap::new(), Vec::new());
        if let Some(before) = self.baseline.take() {
            compare(&self.tree, &before, |path, data, counterpart| {
                if counterpart != Counterpart::Same {
                    files.insert(path(), data.to_vec());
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

fn compare(tree: &Tree, other: &Tree, mut visit: impl FnMut(&dyn Fn() -> String, &Data, Counterpart)) {
    let mut folders: Vec<(String, Ino, Option<Ino>)> =
        vec![(String::new(), Tree::WORKSPACE, Some(Tree::WORKSPACE))];
    while let Some((prefix, folder, twin)) = folders.pop() {
        let twins = twin.and_then(|twin| other.entries(twin));
        for (name, &ino) in tree.entries(folder).into_iter().flatten() {
            let twin = twins.and_then(|entries| entries.get(name)).copied();
            match tree.get(ino) {
                Some(Inode { body: Body::Folder(_), .. }) => {
                    folders.push((format!("{prefix}{name}/"), ino, twin))
                }
                Some(Inode { body: Body::File(data), revision, .. }) => {
                    let counterpart = match twin.and_then(|twin| other.get(twin)) {
                        Some(inode) if twin == Some(ino) && inode.revision == *revision => Counterpart::Same,
                        Some(Inode { body: Body::File(_), .. }) => Counterpart::Different,
                        _ => Counterpart::Missing,
                    };
                    visit(&|| format!("{prefix}{name}"), data, counterpart);
                }
                _ => {}
            }
        }
    }
}
