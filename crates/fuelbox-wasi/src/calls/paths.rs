//! The calls that take a path.

use super::Guest;
use super::memory::Memory;
use super::records::{self, file_stat, rights};
use crate::errno::Answer;
use crate::fs::{Descriptor, FileSystem, Follow, OpenOptions, Place, Target};
use crate::fuel::Meter;
use crate::util::copy_from;

fn follow(lookup: u32) -> Follow {
    if lookup & 1 != 0 { Follow::Always } else { Follow::BeforeSlash }
}

/// A path in the guest's memory, and the folder that it starts from.
fn path_at<'a>(
    (fs, memory, meter): (&FileSystem, &'a Memory, &mut Meter),
    fd: u32,
    path: u32,
    length: u32,
) -> Answer<(Place, &'a str)> {
    fs.descriptors.folder(fd)?;
    let path = memory.path(path, length, meter)?;
    Ok((fs.base(fd, path)?, path))
}

impl Guest<'_> {
    fn find(&mut self, fd: u32, lookup: u32, path: u32, length: u32) -> Answer<Place> {
        let (base, path) = path_at((self.fs, &self.memory, &mut self.meter), fd, path, length)?;
        self.fs.resolve(&base, path, follow(lookup), &mut self.meter)?.existing()
    }
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_open(
    guest: &mut Guest,
    fd: u32,
    lookup: u32,
    path: u32,
    length: u32,
    how: u32,
    wanted: u64,
    _inherited: u64,
    flags: u32,
    out: u32,
) -> Answer {
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    guest.memory.range(out, 4)?;
    let flags = records::descriptor_flags(flags)?;
    let (read, write) = (wanted & (rights::READ | rights::LIST) != 0, wanted & rights::WRITE != 0);
    let [create, folder, exclusive, truncate] = [1, 2, 4, 8].map(|bit| how & bit != 0);
    let options = OpenOptions { follow: follow(lookup), write, create, exclusive, truncate, folder };
    let fd = guest.fs.descriptors.vacant()?;
    let opened = guest.fs.open(&base, path, options, &mut guest.meter)?;
    guest.fs.replace(fd, Descriptor { flags, ..Descriptor::new(Target::Opened(opened), read, write) });
    guest.memory.put(out, &fd.to_le_bytes())
}

pub(super) fn path_create_directory(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    guest.fs.create_folder(&base, path, &mut guest.meter)
}

pub(super) fn path_remove_directory(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    guest.fs.remove_folder(&base, path, &mut guest.meter)
}

pub(super) fn path_unlink_file(guest: &mut Guest, fd: u32, path: u32, length: u32) -> Answer {
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    guest.fs.remove_file(&base, path, &mut guest.meter)
}

pub(super) fn path_filestat_get(
    guest: &mut Guest,
    fd: u32,
    lookup: u32,
    path: u32,
    length: u32,
    out: u32,
) -> Answer {
    let place = guest.find(fd, lookup, path, length)?;
    guest.memory.put(out, file_stat(&guest.fs.stat(&place, &mut guest.meter)?).as_flattened())
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_filestat_set_times(
    guest: &mut Guest,
    fd: u32,
    lookup: u32,
    path: u32,
    length: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Answer {
    let times = records::times(accessed, modified, flags, guest.meter.now)?;
    let place = guest.find(fd, lookup, path, length)?;
    guest.fs.set_times(&place, times, &mut guest.meter)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_link(
    guest: &mut Guest,
    old_fd: u32,
    lookup: u32,
    old_path: u32,
    old_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> Answer {
    let source = guest.find(old_fd, lookup, old_path, old_length)?;
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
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
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    let target = guest.memory.text(target, target_length, &mut guest.meter)?;
    guest.fs.create_link(target, &base, path, &mut guest.meter)
}

pub(super) fn path_readlink(
    guest: &mut Guest,
    fd: u32,
    path: u32,
    length: u32,
    buffer: u32,
    room: u32,
    out: u32,
) -> Answer {
    let link = guest.find(fd, 0, path, length)?;
    let target = guest.fs.link_target(&link.node, &link.path, &mut guest.meter)?;
    let count = copy_from(target.as_bytes(), 0, guest.memory.get_mut(buffer, room as usize)?);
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
        path_at((guest.fs, &guest.memory, &mut guest.meter), old_fd, old_path, old_length)?;
    let (base, path) = path_at((guest.fs, &guest.memory, &mut guest.meter), fd, path, length)?;
    guest.fs.rename((&old_base, old_path), (&base, path), &mut guest.meter)
}
