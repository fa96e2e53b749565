//! Listing a folder in sorted order.

use std::collections::VecDeque;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::node::{Node, Place, Store};
use super::{FileSystem, Follow};
use crate::errno::Answer;
use crate::fuel::Meter;
use crate::stat::Kind;
use crate::{path, prices};

/// The last few `fd_readdir` cookies issued for a directory, each with the name of the entry before it.
///
/// Resuming after a name, and not after a count, keeps a listing correct while entries are added and removed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cursor(VecDeque<(u64, String)>);

impl Cursor {
    const CAPACITY: usize = 4;

    /// Whether a cursor loaded from a saved world is well formed.
    pub(crate) fn is_plausible(&self) -> bool {
        self.0.len() <= Cursor::CAPACITY
            && self.0.iter().all(|(_, name)| name.is_empty() || path::is_name(name))
    }

    fn remember(&mut self, cookie: u64, name: &str) {
        if self.0.len() >= Cursor::CAPACITY {
            self.0.pop_front();
        }
        self.0.push_back((cookie, name.into()));
    }
}

/// One entry of a directory listing.
pub(crate) struct Listed<'a> {
    /// The cookie that resumes the listing after this entry.
    pub(crate) next: u64,
    pub(crate) name: &'a str,
    pub(crate) number: u64,
    pub(crate) kind: Kind,
}

impl FileSystem {
    /// Calls `take` with each entry from `cookie` on, until it returns false. `.` and `..` come first.
    pub(crate) fn list(
        &mut self,
        fd: u32,
        cookie: u64,
        meter: &mut Meter,
        mut take: impl FnMut(Listed) -> bool,
    ) -> Answer {
        let folder = self.descriptors.folder(fd)?.clone();
        let cursor = &mut self.descriptors.get_mut(fd)?.cursor;
        let known = cursor.0.iter().find(|(known, _)| *known == cookie).cloned();
        // For a cookie that is not remembered, start after `.` and `..` and skip entries by count.
        let (mut next, mut name) = known.unwrap_or((2, String::new()));
        let mut cursor = Cursor::default();
        cursor.remember(next, &name);

        for (next, name) in [(1, "."), (2, "..")].into_iter().filter(|&(next, _)| next > cookie) {
            let number = self.resolve(&folder, name, Follow::Never, meter)?.existing()?.number();
            if !take(Listed { next, name, number, kind: Kind::Folder }) {
                return Ok(());
            }
        }
        while let Some(child) = self.child_after(&folder, &name, meter)? {
            next = next.saturating_add(1);
            child.name().clone_into(&mut name);
            cursor.remember(next, &name);
            if next > cookie
                && !take(Listed { next, name: &name, number: child.number(), kind: child.node.kind })
            {
                break;
            }
        }
        self.descriptors.get_mut(fd)?.cursor = cursor;
        Ok(())
    }

    /// Returns the first entry of `folder` whose name sorts after `name`.
    pub(crate) fn child_after(&self, folder: &Place, name: &str, meter: &mut Meter) -> Answer<Option<Place>> {
        meter.charge(prices::ENTRY)?;
        let place = |name: &str, node| Place { path: [&folder.path, "/", name].concat(), node };
        let stored = match &folder.node.store {
            Store::Scaffold | Store::Device(_) => None,
            Store::Memory(ino) => self.tree.entries(*ino).and_then(|entries| {
                let (name, &ino) =
                    entries.range::<str, _>((Bound::Excluded(name), Bound::Unbounded)).next()?;
                Some(place(name, self.tree.node(ino)?))
            }),
            Store::Host(mount) => mount
                .child_after(&folder.path, name, meter)?
                .map(|(name, kind)| place(&name, Node::in_mount(mount, kind))),
            Store::Pack(pack, item) => {
                pack.child_after(item, name).map(|(name, child)| place(name, Node::in_pack(pack, child)))
            }
        };
        // Merge in the mount points. A mount point hides a stored entry of the same name.
        match self.grafts.child_after(&folder.path, name) {
            Some(Place { path, .. }) if stored.as_ref().is_none_or(|stored| path <= stored.path) => {
                Ok(self.child(&folder.node, &path, meter)?.map(|node| Place { path, node }))
            }
            _ => Ok(stored),
        }
    }

    /// Whether every path under `folder` would stay within the length and depth limits if the directory were
    /// moved to `destination`.
    pub(super) fn fits_under(&self, folder: Place, destination: &str, meter: &mut Meter) -> Answer<bool> {
        let prefix_length = folder.path.len();
        if destination.len() <= prefix_length && path::depth(destination) <= path::depth(&folder.path) {
            return Ok(true);
        }
        // A depth-first walk. Each item is a directory and the name of its last visited entry.
        let mut stack = vec![(folder, String::new())];
        while let Some((folder, name)) = stack.last_mut() {
            let Some(child) = self.child_after(folder, name, meter)? else {
                stack.pop();
                continue;
            };
            if !path::fits(&[destination, &child.path[prefix_length..]].concat()) {
                return Ok(false);
            }
            child.name().clone_into(name);
            if child.node.kind == Kind::Folder {
                stack.push((child, String::new()));
            }
        }
        Ok(true)
    }
}
