//! The table of open descriptors.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::FileSystem;
use super::content::Content;
use super::node::{Backend, Dentry};
use super::readdir::DirCursor;
use super::tree::Ino;
use crate::Stream;
use crate::errno::{CallResult, Errno, require};
use crate::mount::HostFile;
use crate::path;
use crate::stat::FileType;

pub(crate) const MAX_DESCRIPTORS: usize = 256;
/// How many descriptors may refer to files in host mounts. Each of those holds a descriptor of the host.
const MAX_HOST_FILES: usize = 128;

/// What a descriptor refers to.
#[derive(Clone)]
pub(crate) enum Target {
    Stdin,
    Output(Stream),
    OpenFile(OpenFile),
    /// A descriptor loaded from a saved world. The next turn reopens its path.
    Saved {
        path: String,
        directory: bool,
    },
    /// A descriptor loaded from a saved world, whose path could not be reopened. It can only be closed.
    Stale,
}

/// A file, directory or device that is open.
#[derive(Clone)]
pub(crate) struct OpenFile {
    /// The node and its path. The path is updated when the guest renames the file or an ancestor.
    pub(crate) dentry: Dentry,
    /// Whether the path has been unlinked since the file was opened.
    pub(crate) removed: bool,
    /// The host's open file, for a regular file in a host mount.
    pub(crate) host: Option<Arc<HostFile>>,
}

impl OpenFile {
    pub(crate) fn new(dentry: Dentry) -> OpenFile {
        OpenFile { dentry, removed: false, host: None }
    }

    pub(crate) fn content(&self) -> CallResult<Content> {
        match &self.dentry.node.backend {
            _ if self.dentry.node.kind == FileType::Directory => Err(Errno::Isdir.into()),
            Backend::Host(_) => Ok(Content::Host(self.host.clone().ok_or(Errno::Badf)?)),
            Backend::Synthetic => Err(Errno::Isdir.into()),
            Backend::Device(device) => Ok(Content::Device(*device)),
            Backend::Memory(ino) => Ok(Content::Memory(*ino)),
            Backend::Pack(pack, item) => Ok(Content::Pack(pack.clone(), item.clone())),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Descriptor {
    pub(crate) target: Target,
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) preopen: bool,
    /// The preview 1 `fdflags`.
    pub(crate) flags: u16,
    pub(crate) offset: u64,
    pub(crate) cursor: DirCursor,
    /// If it has been duplicated, the number that it has in common with its duplicates. They share offset and flags.
    pub(crate) group: Option<u32>,
    /// Whether it is an end of a pipe. Its target is then a file in memory that has no name.
    pub(crate) is_pipe: bool,
}

impl Descriptor {
    pub(crate) fn new(target: Target, read: bool, write: bool) -> Descriptor {
        let cursor = DirCursor::default();
        Descriptor {
            target,
            read,
            write,
            preopen: false,
            flags: 0,
            offset: 0,
            cursor,
            group: None,
            is_pipe: false,
        }
    }

    pub(super) fn stream(target: Target) -> Descriptor {
        let read = matches!(target, Target::Stdin);
        Descriptor::new(target, read, !read)
    }

    pub(crate) fn as_open_file(&self) -> Option<&OpenFile> {
        match &self.target {
            Target::OpenFile(open_file) => Some(open_file),
            _ => None,
        }
    }

    /// Returns the inode number, if this descriptor refers to a regular file in memory.
    pub(crate) fn memory_file(&self) -> Option<Ino> {
        let node = &self.as_open_file()?.dentry.node;
        match node.backend {
            Backend::Memory(ino) if node.kind == FileType::File => Some(ino),
            _ => None,
        }
    }
}

/// The descriptor table, indexed by descriptor number.
#[derive(Clone)]
pub(crate) struct Descriptors(pub(super) Vec<Option<Descriptor>>);

impl Descriptors {
    pub(super) fn new() -> Descriptors {
        let root = Descriptor::new(Target::OpenFile(OpenFile::new(Dentry::ROOT)), true, false);
        Descriptors(vec![
            Some(Descriptor::stream(Target::Stdin)),
            Some(Descriptor::stream(Target::Output(Stream::Stdout))),
            Some(Descriptor::stream(Target::Output(Stream::Stderr))),
            Some(Descriptor { preopen: true, ..root }),
        ])
    }

    /// Returns a usable descriptor. One that was loaded and has not been reopened gives `EBADF`.
    pub(crate) fn get(&self, fd: u32) -> Result<&Descriptor, Errno> {
        let descriptor = self.0.get(fd as usize).and_then(Option::as_ref);
        descriptor
            .filter(|descriptor| !matches!(descriptor.target, Target::Saved { .. } | Target::Stale))
            .ok_or(Errno::Badf)
    }

    pub(crate) fn get_mut(&mut self, fd: u32) -> Result<&mut Descriptor, Errno> {
        self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::Badf)
    }

    /// Changes a descriptor and its duplicates.
    pub(crate) fn update_shared(&mut self, fd: u32, change: impl Fn(&mut Descriptor)) -> CallResult {
        let descriptor = self.get_mut(fd)?;
        match descriptor.group {
            None => change(descriptor),
            group => self.0.iter_mut().flatten().filter(|other| other.group == group).for_each(change),
        }
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Descriptor)> {
        (0..).zip(&self.0).filter_map(|(fd, slot)| Some((fd, slot.as_ref()?)))
    }

    /// Fails with `EMFILE` if no more host files may be opened.
    pub(super) fn check_host_file_limit(&self) -> CallResult {
        let held = self.iter().filter_map(|(_, descriptor)| descriptor.as_open_file()?.host.as_ref()).count();
        require(held < MAX_HOST_FILES, Errno::Mfile)
    }

    /// Returns the directory that `fd` refers to. Fails if it is not a directory or has been removed.
    pub(crate) fn directory(&self, fd: u32) -> CallResult<&Dentry> {
        let open_file = self.get(fd)?.as_open_file().ok_or(Errno::Notdir)?;
        require(open_file.dentry.node.kind == FileType::Directory, Errno::Notdir)?;
        require(!open_file.removed, Errno::Noent)?;
        Ok(&open_file.dentry)
    }

    /// Returns the lowest unused descriptor number.
    pub(crate) fn lowest_free_fd(&self) -> CallResult<u32> {
        let fd = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        require(fd < MAX_DESCRIPTORS, Errno::Mfile)?;
        Ok(fd as u32)
    }

    /// Iterates over the open files whose paths have not been unlinked.
    fn linked_files(&mut self) -> impl Iterator<Item = &mut OpenFile> {
        self.0.iter_mut().flatten().filter_map(|descriptor| match &mut descriptor.target {
            Target::OpenFile(open_file) if !open_file.removed => Some(open_file),
            _ => None,
        })
    }

    pub(super) fn on_unlink(&mut self, path: &str) {
        for open_file in self.linked_files() {
            if open_file.dentry.path == path {
                open_file.removed = true;
            }
        }
    }

    pub(super) fn on_rename(&mut self, from: &str, to: &str) {
        for open_file in self.linked_files() {
            if let Some(rest) = path::strip_ancestor(&open_file.dentry.path, from) {
                open_file.dentry.path = [to, rest].concat();
            }
        }
    }
}

impl FileSystem {
    /// Installs a descriptor as `fd` and closes the one that was there. `fd` must be below
    /// [`MAX_DESCRIPTORS`].
    pub(crate) fn replace(&mut self, fd: u32, descriptor: Descriptor) {
        let slots = &mut self.descriptors.0;
        slots.resize_with(slots.len().max(fd as usize + 1), || None);
        let old = slots[fd as usize].replace(descriptor);
        if let Some(ino) = old.and_then(|old| old.memory_file()) {
            self.release(ino);
        }
    }

    /// Makes `to` another descriptor for what `from` has open, and closes what `to` had.
    pub(crate) fn duplicate(&mut self, from: u32, to: u32) -> CallResult {
        let mut copy = self.descriptors.get(from)?.clone();
        require((to as usize) < MAX_DESCRIPTORS, Errno::Badf)?;
        if from == to {
            return Ok(());
        }
        // The C library reaches every path through the preopen.
        require(!self.descriptors.get(to).is_ok_and(|old| old.preopen), Errno::Busy)?;
        if copy.group.is_none() {
            let taken: BTreeSet<_> = self.descriptors.iter().filter_map(|(_, other)| other.group).collect();
            copy.group = (0..).find(|group| !taken.contains(group));
            self.descriptors.get_mut(from)?.group = copy.group;
        }
        self.replace(to, Descriptor { preopen: false, ..copy });
        Ok(())
    }

    pub(crate) fn close(&mut self, fd: u32) -> CallResult {
        if let Some(ino) = self.take(fd)?.memory_file() {
            self.release(ino);
        }
        Ok(())
    }

    pub(crate) fn renumber(&mut self, from: u32, to: u32) -> CallResult {
        self.descriptors.get_mut(to)?;
        let descriptor = self.take(from)?;
        self.replace(to, descriptor);
        Ok(())
    }

    fn take(&mut self, fd: u32) -> Result<Descriptor, Errno> {
        self.descriptors.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::Badf)
    }

    /// Frees the inode if it has no links and no descriptor has it open.
    pub(super) fn release(&mut self, ino: Ino) {
        let is_open =
            self.descriptors.0.iter().flatten().any(|descriptor| descriptor.memory_file() == Some(ino));
        if !is_open && self.tree.free_if_unlinked(ino) {
            self.journal.files.remove(&ino);
        }
    }
}
