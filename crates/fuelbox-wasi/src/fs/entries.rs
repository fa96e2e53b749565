//! Creating, removing and renaming directory entries. Every backend gets the same checks in the same order.

use std::sync::Arc;

use super::node::{Place, Store, Writable};
use super::resolve::{Ending, Found};
use super::tree::{Body, Ino, Inode};
use super::{FileSystem, Follow};
use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::path::{self, entry_cost};
use crate::prices;
use crate::stat::Kind;

impl FileSystem {
    pub(crate) fn create_folder(&mut self, base: &Place, text: &str, meter: &mut Meter) -> Answer {
        let found = self.resolve(base, text, Follow::Never, meter)?;
        require(found.node.is_none(), Errno::Exist)?;
        match found.parent.writable()? {
            Writable::Host(mount) => {
                self.reserve(entry_cost(found.name()))?;
                mount.create_folder(&found.path, meter)
            }
            Writable::Memory(folder) => {
                self.create_in_memory(folder, found.name(), Body::Folder(Default::default()), meter)?;
                Ok(())
            }
        }
    }

    pub(crate) fn create_link(
        &mut self,
        target: &str,
        base: &Place,
        text: &str,
        meter: &mut Meter,
    ) -> Answer {
        require(!target.is_empty(), Errno::Noent)?;
        require(!(self.confined && target.starts_with('/')), Errno::Perm)?;
        require(target.len() <= path::PATH_MAX, Errno::Nametoolong)?;
        let (found, folder) = self.resolve_new_link(base, text, meter)?;
        self.create_in_memory(folder, found.name(), Body::Link(target.into()), meter)?;
        Ok(())
    }

    pub(crate) fn create_hard_link(
        &mut self,
        source: &Place,
        base: &Place,
        text: &str,
        meter: &mut Meter,
    ) -> Answer {
        let (found, folder) = self.resolve_new_link(base, text, meter)?;
        let Store::Memory(ino) = source.node.store else { return Err(Errno::Xdev.into()) };
        require(source.node.kind != Kind::Folder, Errno::Perm)?;
        meter.charge(prices::CHANGE)?;
        self.reserve(entry_cost(found.name()) + self.tree.get(ino).map_or(0, Inode::size))?;
        self.tree_mut().link(folder, found.name(), ino, meter.now);
        Ok(())
    }

    /// Resolves the path of a new symbolic or hard link, which must not exist yet. Also returns the in-memory
    /// directory that will hold the link.
    fn resolve_new_link(&self, base: &Place, text: &str, meter: &mut Meter) -> Answer<(Found, Ino)> {
        let found = self.resolve(base, text, Follow::Never, meter)?;
        require(found.node.is_none(), Errno::Exist)?;
        require(found.ending == Ending::Name, Errno::Noent)?;
        match found.parent.writable()? {
            Writable::Memory(folder) => Ok((found, folder)),
            // Links are refused in host mounts. Windows cannot always create one, and programs on the host
            // would follow one out of the mount.
            Writable::Host(_) => Err(Errno::Perm.into()),
        }
    }

    pub(super) fn create_in_memory(
        &mut self,
        folder: Ino,
        name: &str,
        body: Body,
        meter: &mut Meter,
    ) -> Answer<Ino> {
        meter.charge(prices::CHANGE)?;
        let inode = Inode::new(body, meter.now);
        self.reserve(entry_cost(name) + inode.size())?;
        let tree = self.tree_mut();
        let ino = tree.add(inode);
        tree.link(folder, name, ino, meter.now);
        Ok(ino)
    }

    pub(crate) fn remove_file(&mut self, base: &Place, text: &str, meter: &mut Meter) -> Answer {
        let found = self.resolve(base, text, Follow::Never, meter)?;
        require(found.node()?.kind != Kind::Folder, Errno::Isdir)?;
        self.remove(&found, meter)
    }

    pub(crate) fn remove_folder(&mut self, base: &Place, text: &str, meter: &mut Meter) -> Answer {
        let found = self.resolve(base, text, Follow::Never, meter)?;
        require(found.ending != Ending::Dots, Errno::Inval)?;
        require(found.node()?.kind == Kind::Folder, Errno::Notdir)?;
        self.remove(&found, meter)
    }

    fn remove(&mut self, found: &Found, meter: &mut Meter) -> Answer {
        let parent = found.parent.writable()?;
        self.require_removable(found, meter)?;
        meter.charge(prices::CHANGE)?;
        match parent {
            Writable::Host(mount) => mount.remove(&found.path, found.node()?.kind, meter)?,
            Writable::Memory(folder) => self.tree_mut().unlink(folder, found.name(), meter.now),
        }
        self.after_unlink(found);
        Ok(())
    }

    /// Fails if the entry is a mount point or a directory that is not empty.
    fn require_removable(&self, found: &Found, meter: &mut Meter) -> Answer {
        require(self.grafts.get(&found.path).is_none(), Errno::Busy)?;
        match &found.node {
            Some(node) if node.kind == Kind::Folder => {
                let folder = Place { path: found.path.clone(), node: node.clone() };
                require(self.child_after(&folder, "", meter)?.is_none(), Errno::Notempty)
            }
            _ => Ok(()),
        }
    }

    /// Updates the descriptors after an entry has been unlinked, and frees its inode if nothing else uses it.
    fn after_unlink(&mut self, found: &Found) {
        self.descriptors.note_removal(&found.path);
        if let Some(Store::Memory(ino)) = found.node.as_ref().map(|node| &node.store) {
            self.release(*ino);
        }
    }

    pub(crate) fn rename(
        &mut self,
        from_base: &Place,
        from_path: &str,
        to_base: &Place,
        to_path: &str,
        meter: &mut Meter,
    ) -> Answer {
        let from = self.resolve(from_base, from_path, Follow::Never, meter)?;
        let to = self.resolve(to_base, to_path, Follow::Never, meter)?;
        require(from.ending != Ending::Dots && to.ending != Ending::Dots, Errno::Busy)?;
        let source = Place { path: from.path.clone(), node: from.node()?.clone() };
        let from_parent = from.parent.writable()?;
        let to_parent = to.parent.writable()?;
        let same_backend = match (&from_parent, &to_parent) {
            (Writable::Memory(_), Writable::Memory(_)) => true,
            (Writable::Host(one), Writable::Host(other)) => Arc::ptr_eq(one, other),
            _ => false,
        };
        require(same_backend, Errno::Xdev)?;
        let is_folder = source.node.kind == Kind::Folder;
        require(is_folder || to.ending == Ending::Name, Errno::Notdir)?;
        let same_file = match (&source.node.store, to.node.as_ref().map(|node| &node.store)) {
            (Store::Memory(one), Some(Store::Memory(other))) => one == other,
            _ => from.path == to.path,
        };
        if same_file {
            return Ok(());
        }
        require(path::below(&to.path, &from.path).is_none(), Errno::Inval)?;
        require(path::below(&from.path, &to.path).is_none(), Errno::Notempty)?;
        if let Some(old) = &to.node {
            if is_folder {
                require(old.kind == Kind::Folder, Errno::Notdir)?;
            } else {
                require(old.kind != Kind::Folder, Errno::Isdir)?;
            }
        }
        require(self.grafts.get(&from.path).is_none(), Errno::Busy)?;
        self.require_removable(&to, meter)?;
        require(!is_folder || self.fits_under(source.clone(), &to.path, meter)?, Errno::Nametoolong)?;

        meter.charge(2 * prices::CHANGE)?;
        if to.node.is_none() {
            self.reserve(entry_cost(to.name()).saturating_sub(entry_cost(from.name())))?;
        }
        match (from_parent, to_parent, source.node.store) {
            (Writable::Memory(old_folder), Writable::Memory(new_folder), Store::Memory(ino)) => {
                let tree = self.tree_mut();
                tree.unlink(new_folder, to.name(), meter.now);
                tree.unlink(old_folder, from.name(), meter.now);
                tree.link(new_folder, to.name(), ino, meter.now);
            }
            (Writable::Host(mount), _, _) => {
                mount.rename(&from.path, &to.path, source.node.kind, to.node.is_some(), meter)?
            }
            _ => return Err(Errno::Xdev.into()),
        }
        self.after_unlink(&to);
        self.descriptors.note_rename(&from.path, &to.path);
        Ok(())
    }
}
