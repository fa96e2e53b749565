//! Opening and creating files.

use std::sync::Arc;

use super::descriptors::{OpenFile, Target};
use super::node::{Backend, Dentry, Node, WritableBackend};
use super::resolve::{Lookup, PathEnding};
use super::tree::InodeBody;
use super::{FileSystem, Follow};
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::path::{entry_cost, in_workspace};
use crate::stat::FileType;

#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub(crate) follow: Follow,
    pub(crate) write: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) directory: bool,
}

impl FileSystem {
    pub(crate) fn open(
        &mut self,
        base: &Dentry,
        guest_path: &str,
        options: OpenOptions,
        meter: &mut Meter,
    ) -> CallResult<OpenFile> {
        require(!(options.create && options.directory), Errno::Inval)?;
        let exclusive = options.create && options.exclusive;
        let follow = match options.follow {
            follow if !options.create => follow,
            Follow::Always if !exclusive => Follow::UnlessTrailingSlash,
            _ => Follow::Never,
        };
        let mut lookup = self.resolve(base, guest_path, follow, meter)?;
        if !(exclusive || options.create && options.truncate) {
            lookup = self.reveal_script(lookup, meter)?;
        }
        if options.create {
            require(lookup.ending != PathEnding::Slash, Errno::Isdir)?;
            if lookup.node.is_none() {
                return self.create_file(lookup, meter);
            }
            require(!exclusive, Errno::Exist)?;
        }

        let dentry = lookup.existing()?;
        let modifies = options.write || options.truncate;
        require(!options.directory || dentry.node.kind == FileType::Directory, Errno::Notdir)?;
        match dentry.node.kind {
            FileType::Symlink => return Err(Errno::Loop.into()),
            FileType::Other => return Err(Errno::Access.into()),
            FileType::Directory => require(!modifies && !options.create, Errno::Isdir)?,
            FileType::File if modifies => {
                dentry.node.writable()?;
            }
            FileType::File | FileType::Device => {}
        }
        let open_file = self.open_dentry(dentry, modifies, meter)?;
        if options.truncate && open_file.dentry.node.kind == FileType::File {
            self.resize(&open_file.content()?, 0, meter)?;
        }
        Ok(open_file)
    }

    /// Opens a node. The caller has already checked its type and that the access is allowed.
    pub(super) fn open_dentry(&self, dentry: Dentry, write: bool, meter: &mut Meter) -> CallResult<OpenFile> {
        let host = match &dentry.node.backend {
            Backend::Host(mount) if dentry.node.kind == FileType::File => {
                self.descriptors.check_host_file_limit()?;
                Some(Arc::new(mount.open(&dentry.path, write, meter)?))
            }
            _ => None,
        };
        Ok(OpenFile { host, ..OpenFile::new(dentry) })
    }

    /// Reopens the descriptors that were loaded from a saved world. Each gets no more access than the guest
    /// would get by opening its path now.
    pub(super) fn reopen_saved(&mut self) {
        for fd in 0..self.descriptors.0.len() as u32 {
            let Ok(descriptor) = self.descriptors.get_mut(fd) else { continue };
            let Target::Saved { path, directory } = &descriptor.target else { continue };
            let path = format!("/{path}");
            let directory = *directory;
            let options = OpenOptions { write: descriptor.write, directory, ..OpenOptions::default() };
            let open_file = self.open(&Dentry::ROOT, &path, options, &mut Meter::unmetered(0)).ok();
            let open_file = open_file
                .filter(|open_file| (open_file.dentry.node.kind == FileType::Directory) == directory);
            if let Ok(descriptor) = self.descriptors.get_mut(fd) {
                descriptor.target = open_file.map_or(Target::Stale, Target::OpenFile);
            }
        }
    }

    fn create_file(&mut self, lookup: Lookup, meter: &mut Meter) -> CallResult<OpenFile> {
        match lookup.parent.writable()? {
            WritableBackend::Host(mount) => {
                self.descriptors.check_host_file_limit()?;
                self.reserve(entry_cost(lookup.name()))?;
                let host = Some(Arc::new(mount.create_file(&lookup.path, &self.dir_cache, meter)?));
                let node = Node::in_mount(&mount, FileType::File);
                Ok(OpenFile { host, ..OpenFile::new(Dentry { path: lookup.path, node }) })
            }
            WritableBackend::Memory(directory) => {
                let ino = self.create_in_memory(
                    directory,
                    lookup.name(),
                    InodeBody::File(Default::default()),
                    meter,
                )?;
                self.on_create_file(ino, in_workspace(&lookup.path));
                let node = Node { kind: FileType::File, backend: Backend::Memory(ino) };
                Ok(OpenFile::new(Dentry { path: lookup.path, node }))
            }
        }
    }
}
