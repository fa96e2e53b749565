//! The files in memory, as a flat table of inodes. A clone shares everything and costs nothing.
//!
//! The tree counts what it holds, and leaves the rules and the limit to its callers.

use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::data::Data;
use super::node::{Node, Store};
use crate::path::entry_cost;
use crate::stat::Kind;

pub(crate) type Ino = u64;
pub(crate) type Entries = RedBlackTreeMapSync<String, Ino>;

#[derive(Clone)]
pub(crate) enum Body {
    File(Data),
    Folder(Entries),
    Link(Arc<str>),
}

#[derive(Clone)]
pub(crate) struct Inode {
    pub(crate) body: Body,
    pub(crate) links: u64,
    pub(crate) accessed: u64,
    pub(crate) modified: u64,
    pub(crate) changed: u64,
    /// Goes up with every write, even one that leaves the times as they were.
    pub(crate) revision: u64,
}

impl Inode {
    pub(crate) fn new(body: Body, now: u64) -> Inode {
        Inode { body, links: 0, accessed: now, modified: now, changed: now, revision: 0 }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.body {
            Body::File(_) => Kind::File,
            Body::Folder(_) => Kind::Folder,
            Body::Link(_) => Kind::Link,
        }
    }

    pub(crate) fn size(&self) -> u64 {
        match &self.body {
            Body::File(data) => data.size(),
            Body::Folder(_) => 0,
            Body::Link(target) => target.len() as u64,
        }
    }

    /// How many times its size counts: once a link, or once while it is only held open.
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
    next: Ino,
    used: u64,
}

impl Tree {
    pub(crate) const WORKSPACE: Ino = 1;
    pub(crate) const TMP: Ino = 2;

    pub(crate) fn new(now: u64) -> Tree {
        let mut tree = Tree { inodes: RedBlackTreeMapSync::default(), next: Tree::WORKSPACE, used: 0 };
        for _ in [Tree::WORKSPACE, Tree::TMP] {
            tree.add(Inode { links: 1, ..Inode::new(Body::Folder(Entries::default()), now) });
        }
        tree
    }

    pub(crate) fn numbering_from(self, next: Ino) -> Tree {
        Tree { next, ..self }
    }

    /// The number of the next inode. None is used twice.
    pub(crate) fn next(&self) -> Ino {
        self.next
    }

    pub(crate) fn used(&self) -> u64 {
        self.used
    }

    pub(crate) fn get(&self, ino: Ino) -> Option<&Inode> {
        self.inodes.get(&ino)
    }

    pub(crate) fn node(&self, ino: Ino) -> Option<Node> {
        Some(Node { kind: self.get(ino)?.kind(), store: Store::Memory(ino) })
    }

    pub(crate) fn entries(&self, ino: Ino) -> Option<&Entries> {
        match &self.get(ino)?.body {
            Body::Folder(entries) => Some(entries),
            _ => None,
        }
    }

    pub(crate) fn data(&self, ino: Ino) -> Option<&Data> {
        match &self.get(ino)?.body {
            Body::File(data) => Some(data),
            _ => None,
        }
    }

    pub(crate) fn add(&mut self, inode: Inode) -> Ino {
        let ino = self.next;
        self.next += 1;
        self.insert(ino, inode);
        ino
    }

    pub(crate) fn insert(&mut self, ino: Ino, inode: Inode) {
        self.used += inode.cost();
        self.inodes.insert_mut(ino, inode);
    }

    /// Frees an inode if no name leads to it.
    pub(crate) fn reap(&mut self, ino: Ino) {
        if let Some(inode) = self.inodes.get(&ino).filter(|inode| inode.links == 0) {
            self.used -= inode.cost();
            self.inodes.remove_mut(&ino);
        }
    }

    pub(crate) fn update(&mut self, ino: Ino, now: u64, change: impl FnOnce(&mut Inode)) {
        if let Some(inode) = self.inodes.get_mut(&ino) {
            self.used -= inode.cost();
            change(inode);
            inode.changed = now;
            self.used += inode.cost();
        }
    }

    pub(crate) fn update_data(&mut self, ino: Ino, now: u64, change: impl FnOnce(&mut Data)) {
        self.update(ino, now, |inode| {
            if let Body::File(data) = &mut inode.body {
                change(data);
                inode.modified = now;
                inode.revision += 1;
            }
        });
    }

    fn update_entries(&mut self, folder: Ino, now: u64, change: impl FnOnce(&mut Entries)) {
        self.update(folder, now, |inode| {
            if let Body::Folder(entries) = &mut inode.body {
                change(entries);
                inode.modified = now;
            }
        });
    }

    /// Gives `ino` a name that is free.
    pub(crate) fn link(&mut self, folder: Ino, name: &str, ino: Ino, now: u64) {
        self.update_entries(folder, now, |entries| entries.insert_mut(name.into(), ino));
        self.update(ino, now, |inode| inode.links += 1);
        self.used += entry_cost(name);
    }

    /// Takes a name away. Its inode stays until it is reaped.
    pub(crate) fn unlink(&mut self, folder: Ino, name: &str, now: u64) {
        if let Some(&ino) = self.entries(folder).and_then(|entries| entries.get(name)) {
            self.update_entries(folder, now, |entries| _ = entries.remove_mut(name));
            self.update(ino, now, |inode| inode.links -= 1);
            self.used -= entry_cost(name);
        }
    }
}
