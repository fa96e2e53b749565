//! The guest's file system: one namespace over in-memory files, packs, host mounts and devices.

mod changes;
mod content;
mod data;
mod descriptors;
mod entries;
mod grafts;
mod listing;
mod metadata;
mod node;
mod open;
mod preopen;
mod resolve;
mod tree;

pub(crate) use content::Content;
pub(crate) use data::{CHUNK, Data};
pub(crate) use descriptors::{Descriptor, Descriptors, MOST_DESCRIPTORS, Opened, Target};
pub(crate) use listing::Cursor;
pub(crate) use metadata::Stat;
pub(crate) use node::{Device, Place};
pub(crate) use open::OpenOptions;
pub(crate) use resolve::Follow;
pub(crate) use tree::{Body, Ino, Inode, Tree};

use std::sync::Arc;

use crate::mount::Mount;
use crate::{Stop, Stream};
use grafts::Grafts;

/// The cap on disk usage. It is far above any real disk limit, and low enough that sums of sizes cannot
/// overflow.
pub(crate) const MOST_USED: u64 = 1 << 60;

#[derive(Clone)]
pub(crate) struct FileSystem {
    pub(crate) descriptors: Descriptors,
    grafts: Grafts,
    mounts: Vec<Arc<Mount>>,
    tree: Tree,
    /// The tree as it was before this turn's first change, or `None` if nothing has changed.
    baseline: Option<Tree>,
    /// The disk limit, in bytes.
    limit: u64,
    /// The highest disk usage of this turn, in bytes.
    peak: u64,
    /// Whether the preopen is `/workspace`. If so, a path may not climb out of the directory that it is
    /// relative to, and a new symbolic link may not have an absolute target.
    confined: bool,
}

impl FileSystem {
    pub(crate) fn new(now: u64) -> FileSystem {
        FileSystem::from_parts(Tree::new(now), Descriptors::new())
    }

    pub(crate) fn restore(tree: Tree, descriptors: Vec<(u32, Descriptor)>) -> FileSystem {
        let mut fs = FileSystem::from_parts(tree, Descriptors(Vec::new()));
        for (fd, descriptor) in descriptors {
            fs.replace(fd, descriptor);
        }
        fs
    }

    fn from_parts(tree: Tree, descriptors: Descriptors) -> FileSystem {
        FileSystem {
            descriptors,
            grafts: Grafts::new(),
            mounts: Vec::new(),
            tree,
            baseline: None,
            limit: 0,
            peak: 0,
            confined: false,
        }
    }

    /// Starts a turn, with fresh standard streams and a disk limit of `limit` bytes.
    pub(crate) fn begin(&mut self, limit: u64) {
        let streams = [Target::Stdin, Target::Output(Stream::Stdout), Target::Output(Stream::Stderr)];
        for (fd, stream) in (0..).zip(streams) {
            self.replace(fd, Descriptor::stream(stream));
        }
        for mount in &self.mounts {
            mount.begin();
        }
        self.reopen_saved();
        self.forget_changes();
        self.limit = limit;
        self.peak = self.used();
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak
    }

    pub(crate) fn used(&self) -> u64 {
        self.mounts.iter().fold(self.tree.used(), |sum, mount| sum.saturating_add(mount.used()))
    }

    /// Stops the program unless the disk limit allows `growth` more bytes, and updates the peak.
    fn reserve(&mut self, growth: u64) -> Result<(), Stop> {
        let used = self.used().saturating_add(growth);
        if growth > 0 && used > self.limit.min(MOST_USED) {
            return Err(Stop::Disk);
        }
        self.peak = self.peak.max(used);
        Ok(())
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Returns the tree for modification. The first call of a turn saves the baseline.
    fn tree_mut(&mut self) -> &mut Tree {
        self.baseline.get_or_insert_with(|| self.tree.clone());
        &mut self.tree
    }
}
