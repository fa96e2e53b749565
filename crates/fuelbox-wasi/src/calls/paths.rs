//! The calls that take a path.

use super::CallCtx;
use super::abi::{self, encode_filestat, rights};
use super::memory::Memory;
use crate::errno::CallResult;
use crate::fs::{Content, Dentry, Descriptor, Device, FileSystem, Follow, OpenOptions, Target};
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
    if lookup_flags & SYMLINK_FOLLOW != 0 { Follow::Always } else { Follow::IfTrailingSlash }
}

/// Reads a path from the guest's memory. Returns the directory that it is relative to, and the path.
fn path_at<'a>(
    fs: &FileSystem,
    memory: &'a Memory,
    meter: &mut Meter,
    fd: u32,
    path: u32,
    length: u32,
) -> CallResult<(Dentry, &'a str)> {
    // A bad descriptor is reported before a bad path.
    fs.descriptors.directory(fd)?;
    let path = memory.read_path(path, length, meter)?;
    Ok((fs.base(fd, path)?, path))
}

impl CallCtx<'_> {
    /// Reads a path from the guest's memory and resolves it to an existing file.
    fn resolve_existing(&mut self, fd: u32, lookup_flags: u32, path: u32, length: u32) -> CallResult<Dentry> {
        let (base, path) = path_at(self.fs, &self.memory, &mut self.meter, fd, path, length)?;
        let lookup = self.fs.resolve(&base, path, follow(lookup_flags), &mut self.meter)?;
        self.fs.reveal_script(lookup, &mut self.meter)?.existing()
    }
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_open(
    ctx: &mut CallCtx,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    open_flags: u32,
    base_rights: u64,
    _inheriting_rights: u64,
    flags: u32,
    out: u32,
) -> CallResult {
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    // Check `out` first, so that a bad pointer neither creates a file nor leaks a descriptor.
    ctx.memory.range(out, 4)?;
    let flags = abi::decode_fdflags(flags)?;
    let read = base_rights & (rights::READ | rights::READDIR) != 0;
    let write = base_rights & rights::WRITE != 0;
    let options = OpenOptions {
        follow: follow(lookup_flags),
        write,
        create: open_flags & oflags::CREAT != 0,
        exclusive: open_flags & oflags::EXCL != 0,
        truncate: open_flags & oflags::TRUNC != 0,
        directory: open_flags & oflags::DIRECTORY != 0,
    };
    let fd = ctx.fs.descriptors.lowest_free_fd()?;
    let open_file = ctx.fs.open(&base, path, options, &mut ctx.meter)?;
    if let Ok(Content::Device(Device::Descriptor(stream))) = open_file.content() {
        ctx.fs.duplicate(stream, fd)?;
    } else {
        ctx.fs.replace(fd, Descriptor { flags, ..Descriptor::new(Target::OpenFile(open_file), read, write) });
    }
    ctx.memory.write(out, &fd.to_le_bytes())
}

pub(super) fn path_create_directory(ctx: &mut CallCtx, fd: u32, path: u32, length: u32) -> CallResult {
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    ctx.fs.create_directory(&base, path, &mut ctx.meter)
}

pub(super) fn path_remove_directory(ctx: &mut CallCtx, fd: u32, path: u32, length: u32) -> CallResult {
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    ctx.fs.remove_directory(&base, path, &mut ctx.meter)
}

pub(super) fn path_unlink_file(ctx: &mut CallCtx, fd: u32, path: u32, length: u32) -> CallResult {
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    ctx.fs.remove_file(&base, path, &mut ctx.meter)
}

pub(super) fn path_filestat_get(
    ctx: &mut CallCtx,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    out: u32,
) -> CallResult {
    let dentry = ctx.resolve_existing(fd, lookup_flags, path, length)?;
    let stat = ctx.fs.stat(&dentry, &mut ctx.meter)?;
    ctx.memory.write(out, encode_filestat(&stat).as_flattened())
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_filestat_set_times(
    ctx: &mut CallCtx,
    fd: u32,
    lookup_flags: u32,
    path: u32,
    length: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> CallResult {
    let times = abi::decode_times(accessed, modified, flags, ctx.meter.now)?;
    let dentry = ctx.resolve_existing(fd, lookup_flags, path, length)?;
    ctx.fs.set_times(&dentry, times, &mut ctx.meter)
}

#[expect(clippy::too_many_arguments, reason = "WASI fixes the signature")]
pub(super) fn path_link(
    ctx: &mut CallCtx,
    old_fd: u32,
    lookup_flags: u32,
    old_path: u32,
    old_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> CallResult {
    let source = ctx.resolve_existing(old_fd, lookup_flags, old_path, old_length)?;
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    ctx.fs.create_hard_link(&source, &base, path, &mut ctx.meter)
}

pub(super) fn path_symlink(
    ctx: &mut CallCtx,
    target: u32,
    target_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> CallResult {
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    let target = ctx.memory.read_str(target, target_length, &mut ctx.meter)?;
    ctx.fs.create_symlink(target, &base, path, &mut ctx.meter)
}

pub(super) fn path_readlink(
    ctx: &mut CallCtx,
    fd: u32,
    path: u32,
    length: u32,
    buffer: u32,
    buffer_length: u32,
    out: u32,
) -> CallResult {
    let link = ctx.resolve_existing(fd, 0, path, length)?;
    let target = ctx.fs.symlink_target(&link.node, &link.path, &mut ctx.meter)?;
    let count = copy_from(target.as_bytes(), 0, ctx.memory.get_mut(buffer, buffer_length as usize)?);
    ctx.memory.write_size(out, count)
}

pub(super) fn path_rename(
    ctx: &mut CallCtx,
    old_fd: u32,
    old_path: u32,
    old_length: u32,
    fd: u32,
    path: u32,
    length: u32,
) -> CallResult {
    let (old_base, old_path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, old_fd, old_path, old_length)?;
    let (base, path) = path_at(ctx.fs, &ctx.memory, &mut ctx.meter, fd, path, length)?;
    ctx.fs.rename(&old_base, old_path, &base, path, &mut ctx.meter)
}
