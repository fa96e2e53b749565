//! The mount table: `/workspace`, `/tmp`, the devices, packs and host mounts.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use super::FileSystem;
use super::node::{Backend, Dentry, Device, Node};
use super::tree::Tree;
use crate::mount::HostMount;
use crate::stat::FileType;
use crate::{Error, Pack, path};

/// The mount points, keyed by canonical path.
///
/// Every ancestor of a mount point has an entry too, as a synthetic directory if it is not a mount point
/// itself. The guest cannot remove or rename any of them.
#[derive(Clone)]
pub(crate) struct MountTable(BTreeMap<Cow<'static, str>, Node>);

impl MountTable {
    pub(crate) fn new() -> MountTable {
        let device = |device| Node { kind: FileType::Device, backend: Backend::Device(device) };
        let memory = |ino| Node { kind: FileType::Directory, backend: Backend::Memory(ino) };
        let mount_table = [
            ("/dev", Node::SYNTHETIC_DIR),
            ("/dev/null", device(Device::Null)),
            ("/dev/stderr", device(Device::Descriptor(2))),
            ("/dev/stdin", device(Device::Descriptor(0))),
            ("/dev/stdout", device(Device::Descriptor(1))),
            ("/dev/urandom", device(Device::Random)),
            ("/dev/zero", device(Device::Zero)),
            (path::TMP, memory(Tree::TMP)),
            (path::WORKSPACE, memory(Tree::WORKSPACE)),
        ];
        MountTable(mount_table.map(|(path, node)| (Cow::Borrowed(path), node)).into())
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Node> {
        self.0.get(path)
    }

    /// Returns the first mount point directly inside `directory` whose name sorts after `name`.
    pub(crate) fn child_after(&self, directory: &str, name: &str) -> Option<Dentry> {
        let start = format!("{directory}/{name}");
        self.0
            .range::<str, _>((Bound::Excluded(start.as_str()), Bound::Unbounded))
            .take_while(|(path, _)| path::strip_ancestor(path, directory).is_some())
            .find(|(path, _)| path::split(path).0 == directory)
            .map(|(path, node)| Dentry { path: path.to_string(), node: node.clone() })
    }

    /// Checks that a node of this type may be mounted at `guest_path`, and returns the canonical path.
    fn check_mount_point(&self, guest_path: &str, kind: FileType) -> Result<String, Error> {
        let refuse = |reason| Err(Error::bad_name(guest_path, reason));
        let Some(relative) = guest_path.strip_prefix('/') else { return refuse("it must start with `/`") };
        let relative = relative.trim_end_matches('/');
        if relative.is_empty() {
            return refuse("the root cannot be replaced; use /workspace or another folder");
        }
        let (parents, name) = path::split_relative(relative).map_err(|error| match error {
            Error::BadName { reason, .. } => Error::bad_name(guest_path, reason),
            other => other,
        })?;
        let mut path = String::new();
        for parent in parents {
            path = path + "/" + parent;
            if self.get(&path).is_some_and(|node| node.kind != FileType::Directory) {
                return refuse("one of its parents is a file");
            }
        }
        path = path + "/" + name;
        match self.get(&path).map(|node| &node.backend) {
            None if !path::within_limits(&path) => refuse("it is too long"),
            None => Ok(path),
            Some(Backend::Synthetic | Backend::Memory(_)) if kind == FileType::Directory => Ok(path),
            Some(Backend::Synthetic | Backend::Memory(_)) => {
                refuse("it is a folder; give the file a name inside it")
            }
            Some(_) => refuse("something else is already there"),
        }
    }

    /// Adds a mount point, and a synthetic directory for each ancestor that has no entry.
    pub(super) fn insert(&mut self, path: String, node: Node) {
        for (end, _) in path.match_indices('/').skip(1) {
            self.0.entry(path[..end].to_owned().into()).or_insert(Node::SYNTHETIC_DIR);
        }
        self.0.insert(path.into(), node);
    }
}

impl FileSystem {
    pub(crate) fn is_mounted(&self, guest_path: &str) -> bool {
        self.mount_table.get(guest_path).is_some()
    }

    pub(crate) fn attach(&mut self, guest_path: &str, pack: Pack) -> Result<(), Error> {
        let path = self.mount_table.check_mount_point(guest_path, FileType::Directory)?;
        self.mount_table.insert(path, Node::in_pack(&pack, pack.root().ok_or(Error::BadPack)?));
        Ok(())
    }

    pub(crate) fn mount(&mut self, guest_path: &str, host_path: &Path, writable: bool) -> Result<(), Error> {
        let expected = if host_path.is_file() { FileType::File } else { FileType::Directory };
        let path = self.mount_table.check_mount_point(guest_path, expected)?;
        let (mount, kind) = HostMount::new(path.clone(), host_path, writable)
            .map_err(|cause| Error::Host { path: host_path.into(), cause })?;
        let mount = Arc::new(mount);
        self.mount_table.insert(path, Node::in_mount(&mount, kind));
        self.host_mounts.push(mount);
        Ok(())
    }
}
