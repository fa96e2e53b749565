//! Nodes: the files, directories, links and devices that paths resolve to.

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

/// The backend that stores a node.
#[derive(Clone)]
pub(crate) enum Store {
    /// A read-only directory that exists only to hold mount points.
    Scaffold,
    Device(Device),
    Memory(Ino),
    Pack(Pack, Item),
    /// A node in a host mount, which identifies it by its guest path.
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

    /// Returns the node's backend, or fails with `EROFS` if that is read-only.
    pub(crate) fn writable(&self) -> Answer<Writable> {
        match &self.store {
            Store::Memory(ino) => Ok(Writable::Memory(*ino)),
            Store::Host(mount) if mount.writable => Ok(Writable::Host(mount.clone())),
            _ => Err(Errno::Rofs.into()),
        }
    }
}

/// A backend that the guest may modify.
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

    /// Returns the inode number that the guest sees. For a node that is not in memory, this is a hash of the
    /// path (FNV-1a), reduced so that a JavaScript number holds it exactly.
    pub(crate) fn number(&self) -> u64 {
        if let Store::Memory(ino) = self.node.store {
            return ino;
        }
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = self.path.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        // Fold the hash into 52 bits, and set bit 52 to keep it apart from the numbers of in-memory inodes.
        ((hash ^ (hash >> 52)) & ((1 << 52) - 1)) | (1 << 52)
    }
}
