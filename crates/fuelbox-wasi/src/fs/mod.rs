//! The guest's file system: one tree of paths over memory, packs, mounts and devices.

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
mod path;
mod resolve;
mod tree;

pub(crate) use content::Content;
pub(crate) use descriptors::{Descriptor, Descriptors, Target};
pub(crate) use metadata::{Stat, Times};
pub(crate) use node::{Device, Kind, Place};
pub(crate) use open::OpenOptions;
pub(crate) use path::{NAME_MAX, WORKSPACE, plain_names};
pub(crate) use resolve::Follow;

use crate::{Stop, Stream};
use grafts::Grafts;
use tree::Tree;

#[derive(Clone)]
pub(crate) struct FileSystem {
    pub(crate) descriptors: Descriptors,
    grafts: Grafts,
    tree: Tree,
    /// The tree as it was before this turn first changed it.
    baseline: Option<Tree>,
    limit: u64,
    peak: u64,
}

impl FileSystem {
    pub(crate) fn new(now: u64) -> FileSystem {
        let (descriptors, grafts) = (Descriptors::new(), Grafts::new());
        FileSystem { descriptors, grafts, tree: Tree::new(now), baseline: None, limit: 0, peak: 0 }
    }

    pub(crate) fn begin(&mut self, limit: u64) {
        let streams = [Target::Stdin, Target::Output(Stream::Stdout), Target::Output(Stream::Stderr)];
        for (fd, stream) in (0..).zip(streams) {
            self.replace(fd, Descriptor::stream(stream));
        }
        self.forget_changes();
        self.limit = limit;
        self.peak = self.used();
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak
    }

    fn used(&self) -> u64 {
        self.tree.used()
    }

    /// Stops the program unless the files may grow by this much.
    fn reserve(&mut self, growth: u64) -> Result<(), Stop> {
        // Far above any real limit, and low enough that sums of sizes cannot overflow.
        const CEILING: u64 = 1 << 60;
        let used = self.used().saturating_add(growth);
        if growth > 0 && used > self.limit.min(CEILING) {
            return Err(Stop::Disk);
        }
        self.peak = self.peak.max(used);
        Ok(())
    }

    /// The tree, to be changed.
    fn tree_mut(&mut self) -> &mut Tree {
        self.baseline.get_or_insert_with(|| self.tree.clone());
        &mut self.tree
    }
}
