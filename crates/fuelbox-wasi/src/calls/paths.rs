//! The calls that take a path.

use super::Guest;
use super::memory::Memory;
use super::records::{self, file_stat, rights};
use crate::errno::Answer;
use crate::fs::{Descriptor, FileSystem, Follow, OpenOptions, Place, Target};
use crate::fuel::Meter;
use crate::util::copy_from;

/// The one bit of WASI's `lookupflags`.
const SYMLINK_FOLLOW: u32 = 1;

/// The bits of WASI's `oflags`.
mod oflags {
    pub(super) const CREAT: u32 = 1 << 0;
    pub(super) const DIRECTORY: u32 = 1 << 1;
    pub(super) const EXCL: u32 = 1 << 2;
    pub(super) const TRUNC: u32 = 1 << 3;
}

fn follow(lookup_flags: u32) -> Follow {
    if lookup_flags & SYMLINK_FOLLOW != 0 { Follow::Always } else { Follow::BeforeSlash }
}

/// Reads a path from the guest's memory. Returns the directory that it is relative to, and the path.
fn path_at<'a>(
    fs: &FileSystem,
    memory: &'a Memory,
    meter: &mut Meter,
    fd: u32,
    path: u32,
    length: u32,
) -> Answer<(Place, &'a str)> {
    // A bad descriptor is reported before a bad path.
    fs.descriptors.folder(fd)?;
    let path = memory.path(path, length, meter)?;
    Ok((fs.base(fd, path)?, path))
}

impl Guest<'_> {
    /// Reads a path from the guest's memory and resolves it to an existing file.
    fn resolve_existing(&mut self, fd: u32, lookup_flags: u32, path: u32, length: u32) -> Answer<Place> {
        let (base, path) = path_at(self.fs, &self.memory, &mut self.meter, fd, path, length)?;
        self.fs.resolve(&base, path, follow(lookup_flags), &mut self.meter)?.existing()
    }
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_open(
    guest: &mut Guest,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    open_flags: u32,
    base_rights: u64,
    _inheriting_rights: u64,
    flags: u32,
    out: u32,
) -> Answer {
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    // Check `out` first, so that a bad pointer neither creates a file nor leaks a descriptor.
    guest.memory.range(out, 4)?;
    let flags = records::descriptor_flags(flags)?;
    let read = base_rights & (rights::READ | rights::LIST) != 0;
    let write = base_rights & rights::WRITE != 0;
    let options = OpenOptions {
        follow: follow(lookup_flags),
        write,
        create: open_flags & oflags::CREAT != 0,
        exclusive: open_flags & oflags::EXCL != 0,
        truncate: open_flags & oflags::TRUNC != 0,
        folder: open_flags & oflags::DIRECTORY != 0,
    };
    let fd = guest.fs.descriptors.vacant()?;
    let opened = guest.fs.open(&base, path, options, &mut guest.meter)?;
    guest.fs.replace(fd, Descriptor { flags, ..Descriptor::new(Target::Opened(opened), read, write) });
    guest.memory.put(out, &fd.to_le_bytes())
}

pub(super) fn path_create_directory(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    guest.fs.create_folder(&base, path, &mut guest.meter)
}

pub(super) fn path_remove_directory(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    guest.fs.remove_folder(&base, path, &mut guest.meter)
}

pub(super) fn path_unlink_file(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    guest.fs.remove_file(&base, path, &mut guest.meter)
}

pub(super) fn path_filestat_get(
    guest: &mut Guest,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    out: u32,
) -> Answer {
    let place = guest.resolve_existing(fd, lookup_flags, path, length)?;
    let stat = guest.fs.stat(&place, &mut guest.meter)?;
    guest.memory.put(out, file_stat(&stat).as_flattened())
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_filestat_set_times(
    guest: &mut Guest,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Answer {
    let times = records::times(accessed, modified, flags, guest.meter.now)?;
    let place = guest.resolve_existing(fd, lookup_flags, path, length)?;
    guest.fs.set_times(&place, times, &mut guest.meter)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_link(
    guest: &mut Guest,
    old_fd: u32,
    lookup_flags: u32,
    old_path: u32,
    old_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> Answer {
    let source = guest.resolve_existing(old_fd, lookup_flags, old_path, old_length)?;
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    guest.fs.create_hard_link(&source, &base, path, &mut guest.meter)
}

pub(super) fn path_symlink(
    guest: &mut Guest,
    target: u32,
    target_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> Answer {
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    let target = guest.memory.text(target, target_length, &mut guest.meter)?;
    guest.fs.create_link(target, &base, path, &mut guest.meter)
}

pub(super) fn path_readlink(
    guest: &mut Guest,
    fd: u32,
    path: u32,
    length: u32,
    buffer: u32,
    buffer_length: u32,
    out: u32,
) -> Answer {
    let link = guest.resolve_existing(fd, 0, path, length)?;
    let target = guest.fs.link_target(&link.node, &link.path, &mut guest.meter)?;
    let count = copy_from(target.as_bytes(), 0, guest.memory.get_mut(buffer, buffer_length as usize)?);
    guest.memory.put_size(out, count)
}

pub(super) fn path_rename(
    guest: &mut Guest,
    old_fd: u32,
    old_path: u32,
    old_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> Answer {
    let (old_base, old_path) =
        path_at(guest.fs, &guest.memory, &mut guest.meter, old_fd, old_path, old_length)?;
    let (base, path) = path_at(guest.fs, &guest.memory, &mut guest.meter, fd, path, length)?;
    guest.fs.rename(&old_base, old_path, &base, path, &mut guest.meter)
}
