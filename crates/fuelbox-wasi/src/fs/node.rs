//! What a path leads to.

use std::sync::Arc;

use super::tree::Ino;
use crate::Pack;
use crate::errno::{Answer, Errno};
use crate::mount::Mount;
use crate::pack::Item;
use crate::path;
use crate::stat::Kind;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
}

/// Where a node is kept.
#[derive(Clone)]
pub(crate) enum Store {
    /// A read-only folder that exists only to hold grafts.
    Scaffold,
    Device(Device),
    Memory(Ino),
    Pack(Pack, Item),
    /// Known to its mount by its path.
    Host(Arc<Mount>),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) store: Store,
}

impl Node {
    pub(crate) const SCAFFOLD: Node = Node { kind: Kind::Folder, store: Store::Scaffold };

    pub(crate) fn in_pack(pack: &Pack, item: Item) -> Node {
        let kind = if matches!(item, Item::Folder(_)) { Kind::Folder } else { Kind::File };
        Node { kind, store: Store::Pack(pack.clone(), item) }
    }

    pub(crate) fn in_mount(mount: &Arc<Mount>, kind: Kind) -> Node {
        Node { kind, store: Store::Host(mount.clone()) }
    }

    pub(crate) fn writable(&self) -> Answer<Writable> {
        match &self.store {
            Store::Memory(ino) => Ok(Writable::Memory(*ino)),
            Store::Host(mount) if mount.writable => Ok(Writable::Host(mount.clone())),
            _ => Err(Errno::Rofs.into()),
        }
    }
}

/// A store that the guest may change.
pub(crate) enum Writable {
    Memory(Ino),
    Host(Arc<Mount>),
}

/// A node and its canonical path.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) path: String,
    pub(crate) node: Node,
}

impl Place {
    pub(crate) const ROOT: Place = Place { path: String::new(), node: Node::SCAFFOLD };

    pub(crate) fn name(&self) -> &str {
        path::split(&self.path).1
    }

    /// The inode number that the guest sees. Outside memory it is a hash of the path (FNV-1a), small enough
    /// for a JavaScript number.
    pub(crate) fn number(&self) -> u64 {
        if let Store::Memory(ino) = self.node.store {
            return ino;
        }
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = self.path.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        ((hash ^ (hash >> 52)) & ((1 << 52) - 1)) | (1 << 52)
    }
}
