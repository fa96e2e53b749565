//! Creating, removing and renaming directory entries. Every backend gets the same checks in the same order.

use std::sync::Arc;

use super::node::{Backend, Dentry, WritableBackend};
use super::resolve::{Lookup, PathEnding};
use super::tree::{Ino, Inode, InodeBody};
use super::{FileSystem, Follow};
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::path::{self, entry_cost, in_workspace};
use crate::prices;
use crate::stat::FileType;

impl FileSystem {
    pub(crate) fn create_directory(
        &mut self,
        base: &Dentry,
        guest_path: &str,
        meter: &mut Meter,
    ) -> CallResult {
        let lookup = self.resolve(base, guest_path, Follow::Never, meter)?;
        require(lookup.node.is_none(), Errno::Exist)?;
        match lookup.parent.writable()? {
            WritableBackend::Host(mount) => {
                self.reserve(entry_cost(lookup.name()))?;
                mount.create_directory(&lookup.path, &self.dir_cache, meter)
            }
            WritableBackend::Memory(directory) => {
                self.create_in_memory(
                    directory,
                    lookup.name(),
                    InodeBody::Directory(Default::default()),
                    meter,
                )?;
                Ok(())
            }
        }
    }

    pub(crate) fn create_symlink(
        &mut self,
        target: &str,
        base: &Dentry,
        guest_path: &str,
        meter: &mut Meter,
    ) -> CallResult {
        require(!target.is_empty(), Errno::Noent)?;
        require(!(self.confined && target.starts_with('/')), Errno::Perm)?;
        require(target.len() <= path::PATH_MAX, Errno::Nametoolong)?;
        let (lookup, directory) = self.resolve_new_link(base, guest_path, meter)?;
        self.create_in_memory(directory, lookup.name(), InodeBody::Symlink(target.into()), meter)?;
        Ok(())
    }

    pub(crate) fn create_hard_link(
        &mut self,
        source: &Dentry,
        base: &Dentry,
        guest_path: &str,
        meter: &mut Meter,
    ) -> CallResult {
        let (lookup, directory) = self.resolve_new_link(base, guest_path, meter)?;
        let Backend::Memory(ino) = source.node.backend else { return Err(Errno::Xdev.into()) };
        require(source.node.kind != FileType::Directory, Errno::Perm)?;
        meter.charge(prices::CHANGE)?;
        self.reserve(entry_cost(lookup.name()) + self.tree.get(ino).map_or(0, Inode::size))?;
        if in_workspace(&lookup.path) {
            self.charge_name(ino, 1, meter)?;
        }
        self.link(directory, lookup.name(), ino, meter.now);
        Ok(())
    }

    /// Resolves the path of a new symbolic or hard link, which must not exist yet. Also returns the in-memory
    /// directory that will hold the link.
    fn resolve_new_link(
        &self,
        base: &Dentry,
        guest_path: &str,
        meter: &mut Meter,
    ) -> CallResult<(Lookup, Ino)> {
        let lookup = self.resolve(base, guest_path, Follow::Never, meter)?;
        require(lookup.node.is_none(), Errno::Exist)?;
        require(lookup.ending == PathEnding::Name, Errno::Noent)?;
        match lookup.parent.writable()? {
            WritableBackend::Memory(directory) => Ok((lookup, directory)),
            // Links are refused in host mounts. Windows cannot always create one, and programs on the host
            // would follow one out of the mount.
            WritableBackend::Host(_) => Err(Errno::Perm.into()),
        }
    }

    pub(super) fn create_in_memory(
        &mut self,
        directory: Ino,
        name: &str,
        body: InodeBody,
        meter: &mut Meter,
    ) -> CallResult<Ino> {
        meter.charge(prices::CHANGE)?;
        let inode = Inode::new(body, meter.now);
        self.reserve(entry_cost(name) + inode.size())?;
        let ino = self.tree_mut().add(inode);
        self.link(directory, name, ino, meter.now);
        Ok(ino)
    }

    pub(crate) fn remove_file(&mut self, base: &Dentry, guest_path: &str, meter: &mut Meter) -> CallResult {
        let lookup = self.resolve(base, guest_path, Follow::Never, meter)?;
        require(lookup.node()?.kind != FileType::Directory, Errno::Isdir)?;
        self.remove(&lookup, meter)
    }

    pub(crate) fn remove_directory(
        &mut self,
        base: &Dentry,
        guest_path: &str,
        meter: &mut Meter,
    ) -> CallResult {
        let lookup = self.resolve(base, guest_path, Follow::Never, meter)?;
        require(lookup.ending != PathEnding::Dots, Errno::Inval)?;
        require(lookup.node()?.kind == FileType::Directory, Errno::Notdir)?;
        self.remove(&lookup, meter)
    }

    fn remove(&mut self, lookup: &Lookup, meter: &mut Meter) -> CallResult {
        let parent = lookup.parent.writable()?;
        self.require_removable(lookup, meter)?;
        meter.charge(prices::CHANGE)?;
        match parent {
            WritableBackend::Host(mount) => {
                mount.remove(&lookup.path, lookup.node()?.kind, &self.dir_cache, meter)?
            }
            WritableBackend::Memory(directory) => self.unlink(directory, lookup.name(), meter.now),
        }
        self.after_unlink(lookup);
        Ok(())
    }

    /// Fails if the entry is a mount point or a directory that is not empty.
    fn require_removable(&self, lookup: &Lookup, meter: &mut Meter) -> CallResult {
        require(self.mount_table.get(&lookup.path).is_none(), Errno::Busy)?;
        match &lookup.node {
            Some(node) if node.kind == FileType::Directory => {
                let directory = Dentry { path: lookup.path.clone(), node: node.clone() };
                require(self.child_after(&directory, "", meter)?.is_none(), Errno::Notempty)
            }
            _ => Ok(()),
        }
    }

    /// Updates the descriptors after an entry has been unlinked, and frees its inode if nothing else uses it.
    fn after_unlink(&mut self, lookup: &Lookup) {
        self.descriptors.on_unlink(&lookup.path);
        if let Some(Backend::Memory(ino)) = lookup.node.as_ref().map(|node| &node.backend) {
            self.release(*ino);
        }
    }

    pub(crate) fn rename(
        &mut self,
        from_base: &Dentry,
        from_path: &str,
        to_base: &Dentry,
        to_path: &str,
        meter: &mut Meter,
    ) -> CallResult {
        let from = self.resolve(from_base, from_path, Follow::Never, meter)?;
        let to = self.resolve(to_base, to_path, Follow::Never, meter)?;
        require(from.ending != PathEnding::Dots && to.ending != PathEnding::Dots, Errno::Busy)?;
        let source = Dentry { path: from.path.clone(), node: from.node()?.clone() };
        let from_parent = from.parent.writable()?;
        let to_parent = to.parent.writable()?;
        let same_backend = match (&from_parent, &to_parent) {
            (WritableBackend::Memory(_), WritableBackend::Memory(_)) => true,
            (WritableBackend::Host(one), WritableBackend::Host(other)) => Arc::ptr_eq(one, other),
            _ => false,
        };
        require(same_backend, Errno::Xdev)?;
        let is_directory = source.node.kind == FileType::Directory;
        require(is_directory || to.ending == PathEnding::Name, Errno::Notdir)?;
        let same_file = match (&source.node.backend, to.node.as_ref().map(|node| &node.backend)) {
            (Backend::Memory(one), Some(Backend::Memory(other))) => one == other,
            _ => from.path == to.path,
        };
        if same_file {
            return Ok(());
        }
        require(path::strip_ancestor(&to.path, &from.path).is_none(), Errno::Inval)?;
        require(path::strip_ancestor(&from.path, &to.path).is_none(), Errno::Notempty)?;
        if let Some(old) = &to.node {
            if is_directory {
                require(old.kind == FileType::Directory, Errno::Notdir)?;
            } else {
                require(old.kind != FileType::Directory, Errno::Isdir)?;
            }
        }
        require(self.mount_table.get(&from.path).is_none(), Errno::Busy)?;
        self.require_removable(&to, meter)?;
        require(!is_directory || self.fits_under(source.clone(), &to.path, meter)?, Errno::Nametoolong)?;

        meter.charge(2 * prices::CHANGE)?;
        if to.node.is_none() {
            self.reserve(entry_cost(to.name()).saturating_sub(entry_cost(from.name())))?;
        }
        match (from_parent, to_parent, source.node.backend) {
            (
                WritableBackend::Memory(old_parent),
                WritableBackend::Memory(new_parent),
                Backend::Memory(ino),
            ) => {
                if in_workspace(&from.path) || in_workspace(&to.path) {
                    self.charge_move(ino, in_workspace(&to.path), meter)?;
                }
                self.unlink(new_parent, to.name(), meter.now);
                self.unlink(old_parent, from.name(), meter.now);
                self.link(new_parent, to.name(), ino, meter.now);
            }
            (WritableBackend::Host(mount), _, _) => mount.rename(
                &from.path,
                &to.path,
                source.node.kind,
                to.node.is_some(),
                &self.dir_cache,
                meter,
            )?,
            _ => return Err(Errno::Xdev.into()),
        }
        self.after_unlink(&to);
        self.descriptors.on_rename(&from.path, &to.path);
        Ok(())
    }
}
