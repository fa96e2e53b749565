//! Listing a directory in sorted order.

use std::collections::VecDeque;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::node::{Backend, Dentry, Node};
use super::{FileSystem, Follow};
use crate::errno::CallResult;
use crate::fuel::Meter;
use crate::mount::is_portable;
use crate::pack::PackNode;
use crate::stat::FileType;
use crate::{path, prices};

/// The last few `fd_readdir` cookies issued for a directory, each with the name of the entry before it.
///
/// Resuming after a name, and not after a count, keeps a listing correct while entries are added and removed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DirCursor(VecDeque<(u64, String)>);

impl DirCursor {
    const CAPACITY: usize = 4;

    /// Whether a cursor loaded from a saved world is well formed.
    pub(crate) fn is_valid(&self) -> bool {
        self.0.len() <= DirCursor::CAPACITY
            && self.0.iter().all(|(_, name)| name.is_empty() || path::is_name(name))
    }

    fn remember(&mut self, cookie: u64, name: &str) {
        if self.0.len() >= DirCursor::CAPACITY {
            self.0.pop_front();
        }
        self.0.push_back((cookie, name.into()));
    }
}

/// One entry of a directory listing.
pub(crate) struct DirEntry<'a> {
    /// The cookie that resumes the listing after this entry.
    pub(crate) next: u64,
    pub(crate) name: &'a str,
    pub(crate) ino: u64,
    pub(crate) kind: FileType,
}

impl FileSystem {
    /// Calls `take` with each entry from `cookie` on, until it returns false. `.` and `..` come first.
    pub(crate) fn list(
        &mut self,
        fd: u32,
        cookie: u64,
        meter: &mut Meter,
        mut take: impl FnMut(DirEntry) -> bool,
    ) -> CallResult {
        let directory = self.descriptors.directory(fd)?.clone();
        let cursor = &mut self.descriptors.get_mut(fd)?.cursor;
        let known = cursor.0.iter().find(|(known, _)| *known == cookie).cloned();
        // For a cookie that is not remembered, start after `.` and `..` and skip entries by count.
        let (mut next, mut name) = known.unwrap_or((2, String::new()));
        let mut cursor = DirCursor::default();
        cursor.remember(next, &name);

        for (next, name) in [(1, "."), (2, "..")].into_iter().filter(|&(next, _)| next > cookie) {
            let ino = self.resolve(&directory, name, Follow::Never, meter)?.existing()?.inode_number();
            if !take(DirEntry { next, name, ino, kind: FileType::Directory }) {
                return Ok(());
            }
        }
        while let Some(child) = self.child_after(&directory, &name, meter)? {
            next = next.saturating_add(1);
            child.name().clone_into(&mut name);
            cursor.remember(next, &name);
            if next > cookie
                && !take(DirEntry { next, name: &name, ino: child.inode_number(), kind: child.node.kind })
            {
                break;
            }
        }
        self.descriptors.get_mut(fd)?.cursor = cursor;
        Ok(())
    }

    /// Returns the first entry of `directory` whose name sorts after `name`.
    pub(crate) fn child_after(
        &self,
        directory: &Dentry,
        name: &str,
        meter: &mut Meter,
    ) -> CallResult<Option<Dentry>> {
        meter.charge(prices::ENTRY)?;
        let dentry = |name: &str, node| Dentry { path: [&directory.path, "/", name].concat(), node };
        let stored = match &directory.node.backend {
            Backend::Synthetic | Backend::Device(_) => None,
            Backend::Memory(ino) => self.tree.entries(*ino).and_then(|entries| {
                let (name, &ino) =
                    entries.range::<str, _>((Bound::Excluded(name), Bound::Unbounded)).next()?;
                Some(dentry(name, self.tree.node(ino)?))
            }),
            Backend::Host(mount) => mount
                .child_after(&directory.path, name, &self.dir_cache, meter)?
                .map(|(name, kind)| dentry(&name, Node::in_mount(mount, kind))),
            Backend::Pack(pack, item) => {
                pack.child_after(item, name).map(|(name, child)| dentry(name, Node::in_pack(pack, child)))
            }
        };
        // Merge in the mount points. A mount point hides a stored entry of the same name.
        match self.mount_table.child_after(&directory.path, name) {
            Some(Dentry { path, .. }) if stored.as_ref().is_none_or(|stored| path <= stored.path) => {
                Ok(self.child(&directory.node, &path, meter)?.map(|node| Dentry { path, node }))
            }
            _ => Ok(stored),
        }
    }

    /// Whether the backend of `directory` has more than `max` entries in it. Mount points are not counted.
    pub(crate) fn stores_more_than(&self, directory: &Dentry, max: usize) -> CallResult<bool> {
        Ok(match &directory.node.backend {
            Backend::Memory(ino) => self.tree.entries(*ino).is_some_and(|entries| entries.size() > max),
            Backend::Host(mount) => mount.has_more_than(&directory.path, max)?,
            Backend::Pack(_, PackNode::Directory(children)) => children.len() > max,
            Backend::Pack(..) | Backend::Synthetic | Backend::Device(_) => false,
        })
    }

    /// Whether a listing of `directory` would show `name`.
    pub(crate) fn is_listed(&self, directory: &Dentry, name: &str, meter: &mut Meter) -> CallResult<bool> {
        let path = [&directory.path, "/", name].concat();
        match &directory.node.backend {
            _ if self.mount_table.get(&path).is_some() => Ok(true),
            // A listing shows the names that a lookup in a mount refuses.
            Backend::Host(mount) if !is_portable(name) => mount.is_listed(&path, &self.dir_cache, meter),
            _ => Ok(self.child(&directory.node, &path, meter)?.is_some()),
        }
    }

    /// Whether every path under `directory` would stay within the length and depth limits if the directory
    /// were moved to `destination`.
    pub(super) fn fits_under(
        &self,
        directory: Dentry,
        destination: &str,
        meter: &mut Meter,
    ) -> CallResult<bool> {
        let prefix_length = directory.path.len();
        if destination.len() <= prefix_length && path::depth(destination) <= path::depth(&directory.path) {
            return Ok(true);
        }
        // A depth-first walk. Each item is a directory and the name of its last visited entry.
        let mut stack = vec![(directory, String::new())];
        while let Some((directory, name)) = stack.last_mut() {
            let Some(child) = self.child_after(directory, name, meter)? else {
                stack.pop();
                continue;
            };
            if !path::within_limits(&[destination, &child.path[prefix_length..]].concat()) {
                return Ok(false);
            }
            child.name().clone_into(name);
            if child.node.kind == FileType::Directory {
                stack.push((child, String::new()));
            }
        }
        Ok(true)
    }
}
