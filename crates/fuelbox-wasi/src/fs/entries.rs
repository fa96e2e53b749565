//! Creating, removing and renaming entries. The checks, and their order, are the same for every store.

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
                self.create_in_memory(folder, found.name(), Body::Folder(Default::default()), meter).map(drop)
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
        let (found, folder) = self.room_for_link(base, text, meter)?;
        self.create_in_memory(folder, found.name(), Body::Link(target.into()), meter).map(drop)
    }

    pub(crate) fn create_hard_link(
        &mut self,
        source: &Place,
        base: &Place,
        text: &str,
        meter: &mut Meter,
    ) -> Answer {
        let (found, folder) = self.room_for_link(base, text, meter)?;
        let Store::Memory(ino) = source.node.store else { return Err(Errno::Xdev.into()) };
        require(source.node.kind != Kind::Folder, Errno::Perm)?;
        meter.charge(prices::CHANGE)?;
        self.reserve(entry_cost(found.name()) + self.tree.get(ino).map_or(0, Inode::size))?;
        self.tree_mut().link(folder, found.name(), ino, meter.now);
        Ok(())
    }

    fn room_for_link(&self, base: &Place, text: &str, meter: &mut Meter) -> Answer<(Found, Ino)> {
        let found = self.resolve(base, text, Follow::Never, meter)?;
        require(found.node.is_none(), Errno::Exist)?;
        require(found.ending == Ending::Name, Errno::Noent)?;
        match found.parent.writable()? {
            Writable::Memory(folder) => Ok((found, folder)),
            // Windows cannot always make one, and programs of the host would follow it out of the mount.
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
        self.forget(found);
        Ok(())
    }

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

    /// Tidies up after an entry that is gone.
    fn forget(&mut self, found: &Found) {
        self.descriptors.note_removal(&found.path);
        if let Some(Store::Memory(ino)) = found.node.as_ref().map(|node| &node.store) {
            self.release(*ino);
        }
    }

    pub(crate) fn rename(&mut self, from: (&Place, &str), to: (&Place, &str), meter: &mut Meter) -> Answer {
        let from = self.resolve(from.0, from.1, Follow::Never, meter)?;
        let to = self.resolve(to.0, to.1, Follow::Never, meter)?;
        require(from.ending != Ending::Dots && to.ending != Ending::Dots, Errno::Busy)?;
        let source = Place { path: from.path.clone(), node: from.node()?.clone() };
        let parents = (from.parent.writable()?, to.parent.writable()?);
        let one_store = match &parents {
            (Writable::Memory(_), Writable::Memory(_)) => true,
            (Writable::Host(one), Writable::Host(other)) => Arc::ptr_eq(one, other),
            _ => false,
        };
        require(one_store, Errno::Xdev)?;
        let is_folder = source.node.kind == Kind::Folder;
        require(is_folder || to.ending == Ending::Name, Errno::Notdir)?;
        let same = match (&source.node.store, to.node.as_ref().map(|node| &node.store)) {
            (Store::Memory(one), Some(Store::Memory(other))) => one == other,
            _ => from.path == to.path,
        };
        if same {
            return Ok(());
        }
        require(path::below(&to.path, &from.path).is_none(), Errno::Inval)?;
        require(path::below(&from.path, &to.path).is_none(), Errno::Notempty)?;
        if let Some(old) = &to.node {
            require(
                (old.kind == Kind::Folder) == is_folder,
                if is_folder { Errno::Notdir } else { Errno::Isdir },
            )?;
        }
        require(self.grafts.get(&from.path).is_none(), Errno::Busy)?;
        self.require_removable(&to, meter)?;
        require(!is_folder || self.fits_under(source.clone(), &to.path, meter)?, Errno::Nametoolong)?;

        meter.charge(2 * prices::CHANGE)?;
        if to.node.is_none() {
            self.reserve(entry_cost(to.name()).saturating_sub(entry_cost(from.name())))?;
        }
        match (parents, source.node.store) {
            ((Writable::Memory(old_folder), Writable::Memory(new_folder)), Store::Memory(ino)) => {
                let tree = self.tree_mut();
                tree.unlink(new_folder, to.name(), meter.now);
                tree.unlink(old_folder, from.name(), meter.now);
                tree.link(new_folder, to.name(), ino, meter.now);
            }
            ((Writable::Host(mount), _), _) => {
                mount.rename(&from.path, &to.path, source.node.kind, to.node.is_some(), meter)?
            }
            _ => return Err(Errno::Xdev.into()),
        }
        self.forget(&to);
        self.descriptors.note_rename(&from.path, &to.path);
        Ok(())
    }
}
