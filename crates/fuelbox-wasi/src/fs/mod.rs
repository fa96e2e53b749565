//! The guest's file system: one namespace over in-memory files, packs, host mounts and devices.

mod changes;
mod charges;
mod content;
mod descriptors;
mod entries;
mod file_content;
mod file_data;
mod journal;
mod metadata;
mod mount_table;
mod node;
mod open;
mod pipe;
mod preopen;
mod readdir;
mod resolve;
mod script;
mod tree;

pub(crate) use content::Content;
pub(crate) use descriptors::{Descriptor, Descriptors, MAX_DESCRIPTORS, OpenFile, Target};
pub use file_content::FileContent;
pub(crate) use file_data::{CHUNK, FileData};
pub(crate) use metadata::Stat;
pub(crate) use node::{Dentry, Device};
pub(crate) use open::OpenOptions;
pub(crate) use pipe::PipeState;
pub(crate) use readdir::DirCursor;
pub(crate) use resolve::Follow;
pub(crate) use script::Script;
pub(crate) use tree::{Ino, Inode, InodeBody, Tree};

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::mount::{DirCache, HostMount};
use crate::{Stop, Stream};
use journal::Journal;
use mount_table::MountTable;

/// The cap on disk usage. It is far above any real disk limit, and low enough that sums of sizes cannot
/// overflow.
pub(crate) const MAX_DISK_USAGE: u64 = 1 << 60;

#[derive(Clone)]
pub(crate) struct FileSystem {
    pub(crate) descriptors: Descriptors,
    mount_table: MountTable,
    host_mounts: Vec<Arc<HostMount>>,
    dir_cache: DirCache,
    tree: Tree,
    journal: Journal,
    /// The disk limit, in bytes.
    limit: u64,
    /// The highest disk usage of this turn, in bytes.
    peak: u64,
    /// Whether the preopen is `/workspace`. If so, a path may not climb out of the directory that it is
    /// relative to, and a new symbolic link may not have an absolute target.
    confined: bool,
    /// The program's own file, until the program asks for it.
    pub(crate) script: Option<Script>,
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
            mount_table: MountTable::new(),
            host_mounts: Vec::new(),
            dir_cache: DirCache::default(),
            tree,
            journal: Journal::default(),
            limit: 0,
            peak: 0,
            confined: false,
            script: None,
        }
    }

    /// Starts a turn, with fresh standard streams and a disk limit of `limit` bytes.
    pub(crate) fn begin(&mut self, limit: u64) {
        let streams = [Target::Stdin, Target::Output(Stream::Stdout), Target::Output(Stream::Stderr)];
        for (fd, stream) in (0..).zip(streams) {
            self.replace(fd, Descriptor::stream(stream));
        }
        for mount in &self.host_mounts {
            mount.begin();
        }
        // The host may have changed the mounted files since the last turn.
        self.dir_cache = DirCache::default();
        self.reopen_saved();
        self.reset_baseline();
        self.limit = limit;
        self.peak = self.used();
    }

    /// Ends a turn. Returns the regular files that it wrote, and the sorted paths of those that it deleted.
    pub(crate) fn finish(&mut self) -> (BTreeMap<String, FileContent>, Vec<String>) {
        self.dir_cache = DirCache::default();
        self.script = None;
        self.take_changes()
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak
    }

    pub(crate) fn used(&self) -> u64 {
        self.host_mounts.iter().fold(self.tree.used(), |sum, mount| sum.saturating_add(mount.used()))
    }

    /// Stops the program unless the disk limit allows `growth` more bytes, and updates the peak.
    fn reserve(&mut self, growth: u64) -> Result<(), Stop> {
        let used = self.used().saturating_add(growth);
        if growth > 0 && used > self.limit.min(MAX_DISK_USAGE) {
            return Err(Stop::Disk);
        }
        self.peak = self.peak.max(used);
        Ok(())
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }
}
