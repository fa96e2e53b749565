//! Opening and creating files.

use std::sync::Arc;

use super::descriptors::{Opened, Target};
use super::node::{Node, Place, Store, Writable};
use super::resolve::{Ending, Found};
use super::tree::Body;
use super::{FileSystem, Follow};
use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::path::entry_cost;
use crate::stat::Kind;

#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub(crate) follow: Follow,
    pub(crate) write: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) folder: bool,
}

impl FileSystem {
    pub(crate) fn open(
        &mut self,
        base: &Place,
        text: &str,
        options: OpenOptions,
        meter: &mut Meter,
    ) -> Answer<Opened> {
        require(!(options.create && options.folder), Errno::Inval)?;
        let exclusive = options.create && options.exclusive;
        let follow = match options.follow {
            follow if !options.create => follow,
            Follow::Always if !exclusive => Follow::UnlessSlash,
            _ => Follow::Never,
        };
        let found = self.resolve(base, text, follow, meter)?;
        if options.create {
            require(found.ending != Ending::Slash, Errno::Isdir)?;
            if found.node.is_none() {
                return self.create_file(found, meter);
            }
            require(!exclusive, Errno::Exist)?;
        }

        let place = found.existing()?;
        let modifies = options.write || options.truncate;
        require(!options.folder || place.node.kind == Kind::Folder, Errno::Notdir)?;
        match place.node.kind {
            Kind::Link => return Err(Errno::Loop.into()),
            Kind::Other => return Err(Errno::Access.into()),
            Kind::Folder => require(!modifies && !options.create, Errno::Isdir)?,
            Kind::File if modifies => {
                place.node.writable()?;
            }
            Kind::File | Kind::Device => {}
        }
        let opened = self.hold(place, modifies, meter)?;
        if options.truncate && opened.place.node.kind == Kind::File {
            self.resize(&opened.content()?, 0, meter)?;
        }
        Ok(opened)
    }

    /// Opens a node. The caller has already checked its type and that the access is allowed.
    pub(super) fn hold(&self, place: Place, write: bool, meter: &mut Meter) -> Answer<Opened> {
        let host = match &place.node.store {
            Store::Host(mount) if place.node.kind == Kind::File => {
                self.descriptors.require_room_on_host()?;
                Some(Arc::new(mount.open(&place.path, write, meter)?))
            }
            _ => None,
        };
        Ok(Opened { host, ..Opened::new(place) })
    }

    /// Reopens the descriptors that were loaded from a saved world. Each gets no more access than the guest
    /// would get by opening its path now.
    pub(super) fn reopen_saved(&mut self) {
        for fd in 0..self.descriptors.0.len() as u32 {
            let Ok(descriptor) = self.descriptors.get_mut(fd) else { continue };
            let Target::Saved { path, folder } = &descriptor.target else { continue };
            let path = format!("/{path}");
            let folder = *folder;
            let options = OpenOptions { write: descriptor.write, folder, ..OpenOptions::default() };
            let opened = self.open(&Place::ROOT, &path, options, &mut Meter::free(0)).ok();
            let opened = opened.filter(|opened| (opened.place.node.kind == Kind::Folder) == folder);
            if let Ok(descriptor) = self.descriptors.get_mut(fd) {
                descriptor.target = opened.map_or(Target::Lost, Target::Opened);
            }
        }
    }

    fn create_file(&mut self, found: Found, meter: &mut Meter) -> Answer<Opened> {
        match found.parent.writable()? {
            Writable::Host(mount) => {
                self.descriptors.require_room_on_host()?;
                self.reserve(entry_cost(found.name()))?;
                let host = Some(Arc::new(mount.create_file(&found.path, meter)?));
                let node = Node::in_mount(&mount, Kind::File);
                Ok(Opened { host, ..Opened::new(Place { path: found.path, node }) })
            }
            Writable::Memory(folder) => {
                let ino =
                    self.create_in_memory(folder, found.name(), Body::File(Default::default()), meter)?;
                let node = Node { kind: Kind::File, store: Store::Memory(ino) };
                Ok(Opened::new(Place { path: found.path, node }))
            }
        }
    }
}
