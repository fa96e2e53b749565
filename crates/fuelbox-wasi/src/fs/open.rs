//! Opening, and creating, a file.

use super::descriptors::Opened;
use super::node::{Kind, Node, Place, Store, Writable};
use super::resolve::{Ending, Found};
use super::tree::Body;
use super::{FileSystem, Follow};
use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;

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
        let found =
            self.resolve(base, text, if exclusive { Follow::Never } else { options.follow }, meter)?;
        if options.create {
            require(found.ending != Ending::Slash, Errno::Isdir)?;
            if found.node.is_none() {
                return self.create_file(found, meter);
            }
            require(!exclusive, Errno::Exist)?;
        }

        let place = found.existing()?;
        let changes = options.write || options.truncate;
        require(!options.folder || place.node.kind == Kind::Folder, Errno::Notdir)?;
        match place.node.kind {
            Kind::Link => return Err(Errno::Loop.into()),
            Kind::Other => return Err(Errno::Access.into()),
            Kind::Folder => require(!changes && !options.create, Errno::Isdir)?,
            Kind::File if changes => _ = place.node.writable()?,
            Kind::File | Kind::Device => {}
        }
        let opened = Opened::new(place);
        if options.truncate && opened.place.node.kind == Kind::File {
            self.resize(&opened.content()?, 0, meter)?;
        }
        Ok(opened)
    }

    fn create_file(&mut self, found: Found, meter: &mut Meter) -> Answer<Opened> {
        match found.parent.writable()? {
            Writable::Memory(folder) => {
                let ino =
                    self.create_in_memory(folder, found.name(), Body::File(Default::default()), meter)?;
                let node = Node { kind: Kind::File, store: Store::Memory(ino) };
                Ok(Opened::new(Place { path: found.path, node }))
            }
        }
    }
}
