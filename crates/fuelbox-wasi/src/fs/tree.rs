//! The in-memory files, as a flat table of inodes. The table is a persistent map, so cloning it takes
//! constant time.
//!
//! The tree tracks its own disk usage. Its callers enforce the disk limit and the rules of the file system.

use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use super::file_data::FileData;
use super::node::{Backend, Node};
use crate::path::entry_cost;
use crate::stat::FileType;

pub(crate) type Ino = u64;
pub(crate) type Entries = RedBlackTreeMapSync<String, Ino>;

#[derive(Clone)]
pub(crate) enum InodeBody {
    File(FileData),
    Directory(Entries),
    Symlink(Arc<str>),
}

#[derive(Clone)]
pub(crate) struct Inode {
    pub(crate) body: InodeBody,
    pub(crate) links: u64,
    pub(crate) accessed: u64,
    pub(crate) modified: u64,
    pub(crate) changed: u64,
    /// A counter that every write increments, even a write that leaves the timestamps unchanged.
    pub(crate) revision: u64,
}

impl Inode {
    pub(crate) fn new(body: InodeBody, now: u64) -> Inode {
        Inode { body, links: 0, accessed: now, modified: now, changed: now, revision: 0 }
    }

    pub(crate) fn kind(&self) -> FileType {
        match self.body {
            InodeBody::File(_) => FileType::File,
            InodeBody::Directory(_) => FileType::Directory,
            InodeBody::Symlink(_) => FileType::Symlink,
        }
    }

    pub(crate) fn size(&self) -> u64 {
        match &self.body {
            InodeBody::File(data) => data.size(),
            InodeBody::Directory(_) => 0,
            InodeBody::Symlink(target) => target.len() as u64,
        }
    }

    /// How many times the inode's size counts against the disk limit: once per hard link, or once if it is
    /// unlinked but still open.
    pub(crate) fn copies(&self) -> u64 {
        self.links.max(1)
    }

    fn cost(&self) -> u64 {
        self.size() * self.copies()
    }
}

#[derive(Clone)]
pub(crate) struct Tree {
    inodes: RedBlackTreeMapSync<Ino, Inode>,
    /// Every directory entry, as its inode, its directory and its name.
    names: RedBlackTreeSetSync<(Ino, Ino, String)>,
    next_ino: Ino,
    used: u64,
}

impl Tree {
    pub(crate) const WORKSPACE: Ino = 1;
    pub(crate) const TMP: Ino = 2;

    pub(crate) fn new(now: u64) -> Tree {
        let mut tree = Tree {
            inodes: RedBlackTreeMapSync::default(),
            names: RedBlackTreeSetSync::default(),
            next_ino: Tree::WORKSPACE,
            used: 0,
        };
        for _ in [Tree::WORKSPACE, Tree::TMP] {
            tree.add(Inode { links: 1, ..Inode::new(InodeBody::Directory(Entries::default()), now) });
        }
        tree
    }

    /// Sets the number that the next inode will get.
    pub(crate) fn with_next_ino(self, next_ino: Ino) -> Tree {
        Tree { next_ino, ..self }
    }

    /// Returns the number that the next inode will get. Numbers are never reused.
    pub(crate) fn next_ino(&self) -> Ino {
        self.next_ino
    }

    pub(crate) fn used(&self) -> u64 {
        self.used
    }

    pub(crate) fn get(&self, ino: Ino) -> Option<&Inode> {
        self.inodes.get(&ino)
    }

    pub(crate) fn node(&self, ino: Ino) -> Option<Node> {
        Some(Node { kind: self.get(ino)?.kind(), backend: Backend::Memory(ino) })
    }

    pub(crate) fn entries(&self, ino: Ino) -> Option<&Entries> {
        match &self.get(ino)?.body {
            InodeBody::Directory(entries) => Some(entries),
            _ => None,
        }
    }

    /// Iterates over the entries that refer to an inode, each as its directory and its name.
    pub(crate) fn names(&self, ino: Ino) -> impl Iterator<Item = (Ino, &str)> {
        let range = (ino, 0, String::new())..(ino + 1, 0, String::new());
        self.names.range(range).map(|(_, directory, name)| (*directory, name.as_str()))
    }

    pub(crate) fn data(&self, ino: Ino) -> Option<&FileData> {
        match &self.get(ino)?.body {
            InodeBody::File(data) => Some(data),
            _ => None,
        }
    }

    pub(crate) fn add(&mut self, inode: Inode) -> Ino {
        let ino = self.next_ino;
        self.next_ino += 1;
        self.insert(ino, inode);
        ino
    }

    pub(crate) fn insert(&mut self, ino: Ino, inode: Inode) {
        self.used += inode.cost();
        self.inodes.insert_mut(ino, inode);
    }

    /// Frees an inode if it has no links, and returns whether it did.
    pub(crate) fn free_if_unlinked(&mut self, ino: Ino) -> bool {
        let Some(inode) = self.inodes.get(&ino).filter(|inode| inode.links == 0) else { return false };
        self.used -= inode.cost();
        self.inodes.remove_mut(&ino)
    }

    /// Modifies an inode, sets its change time to `now`, and keeps the disk usage up to date.
    pub(crate) fn update(&mut self, ino: Ino, now: u64, change: impl FnOnce(&mut Inode)) {
        if let Some(inode) = self.inodes.get_mut(&ino) {
            self.used -= inode.cost();
            change(inode);
            inode.changed = now;
            self.used += inode.cost();
        }
    }

    pub(crate) fn update_data(&mut self, ino: Ino, now: u64, change: impl FnOnce(&mut FileData)) {
        self.update(ino, now, |inode| {
            if let InodeBody::File(data) = &mut inode.body {
                change(data);
                inode.modified = now;
                inode.revision += 1;
            }
        });
    }

    fn update_entries(&mut self, directory: Ino, now: u64, change: impl FnOnce(&mut Entries)) {
        self.update(directory, now, |inode| {
            if let InodeBody::Directory(entries) = &mut inode.body {
                change(entries);
                inode.modified = now;
            }
        });
    }

    /// Adds a directory entry for `ino`. The directory must not already have an entry of that name.
    pub(crate) fn link(&mut self, directory: Ino, name: &str, ino: Ino, now: u64) {
        self.update_entries(directory, now, |entries| entries.insert_mut(name.into(), ino));
        self.update(ino, now, |inode| inode.links += 1);
        self.names.insert_mut((ino, directory, name.into()));
        self.used += entry_cost(name);
    }

    /// Removes a directory entry. Its inode stays until [`Tree::free_if_unlinked`] frees it.
    pub(crate) fn unlink(&mut self, directory: Ino, name: &str, now: u64) {
        if let Some(&ino) = self.entries(directory).and_then(|entries| entries.get(name)) {
            self.update_entries(directory, now, |entries| {
                entries.remove_mut(name);
            });
            self.update(ino, now, |inode| inode.links -= 1);
            self.names.remove_mut(&(ino, directory, name.into()));
            self.used -= entry_cost(name);
        }
    }
}
