//! Nodes: the files, directories, links and devices that paths resolve to.

use std::sync::Arc;

use super::tree::Ino;
use crate::Pack;
use crate::errno::{CallResult, Errno};
use crate::mount::HostMount;
use crate::pack::PackNode;
use crate::path;
use crate::stat::FileType;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
    /// `/dev/stdin` and its like. Opening one duplicates this descriptor.
    Descriptor(u32),
}

/// The backend that stores a node.
#[derive(Clone)]
pub(crate) enum Backend {
    /// A read-only directory that exists only to hold mount points.
    Synthetic,
    Device(Device),
    Memory(Ino),
    Pack(Pack, PackNode),
    /// A node in a host mount, which identifies it by its guest path.
    Host(Arc<HostMount>),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) kind: FileType,
    pub(crate) backend: Backend,
}

impl Node {
    pub(crate) const SYNTHETIC_DIR: Node = Node { kind: FileType::Directory, backend: Backend::Synthetic };

    pub(crate) fn in_pack(pack: &Pack, item: PackNode) -> Node {
        let kind = if matches!(item, PackNode::Directory(_)) { FileType::Directory } else { FileType::File };
        Node { kind, backend: Backend::Pack(pack.clone(), item) }
    }

    pub(crate) fn in_mount(mount: &Arc<HostMount>, kind: FileType) -> Node {
        Node { kind, backend: Backend::Host(mount.clone()) }
    }

    /// Returns the node's backend, or fails with `EROFS` if that is read-only.
    pub(crate) fn writable(&self) -> CallResult<WritableBackend> {
        match &self.backend {
            Backend::Memory(ino) => Ok(WritableBackend::Memory(*ino)),
            Backend::Host(mount) if mount.writable => Ok(WritableBackend::Host(mount.clone())),
            _ => Err(Errno::Rofs.into()),
        }
    }
}

/// A backend that the guest may modify.
pub(crate) enum WritableBackend {
    Memory(Ino),
    Host(Arc<HostMount>),
}

/// A node and its canonical path.
#[derive(Clone)]
pub(crate) struct Dentry {
    pub(crate) path: String,
    pub(crate) node: Node,
}

impl Dentry {
    pub(crate) const ROOT: Dentry = Dentry { path: String::new(), node: Node::SYNTHETIC_DIR };

    pub(crate) fn name(&self) -> &str {
        path::split(&self.path).1
    }

    /// Returns the inode number that the guest sees. For a node that is not in memory, this is a hash of the
    /// path (FNV-1a), reduced so that a JavaScript number holds it exactly.
    pub(crate) fn inode_number(&self) -> u64 {
        if let Backend::Memory(ino) = self.node.backend {
            return ino;
        }
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = self.path.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        // Fold the hash into 52 bits, and set bit 52 to keep it apart from the numbers of in-memory inodes.
        ((hash ^ (hash >> 52)) & ((1 << 52) - 1)) | (1 << 52)
    }
}
