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

/// The last few cookies given out for a folder, each with the name that came before it.
///
/// Going on from a name rather than a count keeps a listing right while entries come and go.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cursor(VecDeque<(u64, String)>);

impl Cursor {
    const LENGTH: usize = 4;

    pub(crate) fn is_plausible(&self) -> bool {
        self.0.len() <= Cursor::LENGTH
            && self.0.iter().all(|(_, name)| name.is_empty() || path::is_name(name))
    }

    fn remember(&mut self, cookie: u64, name: &str) {
        if self.0.len() >= Cursor::LENGTH {
            self.0.pop_front();
        }
        self.0.push_back((cookie, name.into()));
    }
}

/// One line of a listing.
pub(crate) struct Listed<'a> {
    /// The cookie of the next line.
    pub(crate) next: u64,
    pub(crate) name: &'a str,
    pub(crate) number: u64,
    pub(crate) kind: Kind,
}

impl FileSystem {
    /// Gives `take` the entries from `cookie` on, `.` and `..` first, for as long as it returns true.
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

    /// The first entry of `folder` whose name sorts after `name`.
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
        match self.grafts.child_after(&folder.path, name) {
            Some(Place { path, .. }) if stored.as_ref().is_none_or(|stored| path <= stored.path) => {
                Ok(self.child(&folder.node, &path, meter)?.map(|node| Place { path, node }))
            }
            _ => Ok(stored),
        }
    }

    /// Whether every path under `folder` would still fit if it were moved to `destination`.
    pub(super) fn fits_under(&self, folder: Place, destination: &str, meter: &mut Meter) -> Answer<bool> {
        let origin = folder.path.len();
        if destination.len() <= origin && path::depth(destination) <= path::depth(&folder.path) {
            return Ok(true);
        }
        let mut trail = vec![(folder, String::new())];
        while let Some((folder, name)) = trail.last_mut() {
            let Some(child) = self.child_after(folder, name, meter)? else {
                trail.pop();
                continue;
            };
            if !path::fits(&[destination, &child.path[origin..]].concat()) {
                return Ok(false);
            }
            child.name().clone_into(name);
            if child.node.kind == Kind::Folder {
                trail.push((child, String::new()));
            }
        }
        Ok(true)
    }
}
