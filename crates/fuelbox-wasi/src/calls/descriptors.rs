//! The calls on a file descriptor other than reading, writing and seeking.

use super::CallCtx;
use super::abi::{self, encode_filestat, encode_filetype, encode_struct, rights};
use crate::errno::{CallResult, Errno, require};
use crate::fs::{Content, Descriptor, Stat, Target};
use crate::stat::FileType;
use crate::util::copy_from;
use crate::{Stream, prices};

/// The name of the one preopened directory.
const PREOPEN: &[u8] = b"/";
/// The highest value of WASI's `advice`.
const ADVICE_NOREUSE: u32 = 5;

impl CallCtx<'_> {
    pub(super) fn stat(&mut self, fd: u32) -> CallResult<Stat> {
        // The inode numbers of the standard streams lie above those of in-memory files and below those of all
        // other files.
        const STREAMS: u64 = 1 << 51;
        let descriptor = self.fs.descriptors.get(fd)?;
        match &descriptor.target {
            Target::Stdin => Ok(match self.process.input.size() {
                Some(size) => Stat::fixed(FileType::File, STREAMS, size),
                None => Stat::fixed(FileType::Other, STREAMS, 0),
            }),
            Target::Output(Stream::Stdout) => Ok(Stat::fixed(FileType::Other, STREAMS + 1, 0)),
            Target::Output(Stream::Stderr) => Ok(Stat::fixed(FileType::Other, STREAMS + 2, 0)),
            Target::OpenFile(pipe) if descriptor.is_pipe => {
                Ok(Stat::fixed(FileType::Other, pipe.dentry.inode_number(), 0))
            }
            Target::OpenFile(open_file) => self.fs.stat_open_file(open_file, &mut self.meter),
            Target::Saved { .. } | Target::Stale => Err(Errno::Badf.into()),
        }
    }

    fn kind(&mut self, fd: u32) -> CallResult<FileType> {
        let descriptor = self.fs.descriptors.get(fd)?;
        match descriptor.as_open_file().filter(|_| !descriptor.is_pipe) {
            Some(open_file) => Ok(open_file.dentry.node.kind),
            None => Ok(self.stat(fd)?.kind),
        }
    }

    /// Returns the contents of the file that `fd` has open for writing. Fails with `otherwise` if it has
    /// none.
    fn writable(&self, fd: u32, otherwise: Errno) -> CallResult<Content> {
        let descriptor = self.fs.descriptors.get(fd)?;
        descriptor
            .as_open_file()
            .filter(|_| descriptor.write && !descriptor.is_pipe)
            .ok_or(otherwise)?
            .content()
    }
}

pub(super) fn fd_advise(ctx: &mut CallCtx, fd: u32, _offset: u64, _length: u64, advice: u32) -> CallResult {
    require(ctx.kind(fd)? != FileType::Other, Errno::Spipe)?;
    require(advice <= ADVICE_NOREUSE, Errno::Inval)
}

pub(super) fn fd_allocate(ctx: &mut CallCtx, fd: u32, offset: u64, length: u64) -> CallResult {
    let content = ctx.writable(fd, Errno::Badf)?;
    require(offset.cast_signed() >= 0 && length.cast_signed() > 0, Errno::Inval)?;
    let end = offset + length;
    require(end.cast_signed() >= 0, Errno::Fbig)?;
    if end > ctx.fs.size(&content, &mut ctx.meter)? {
        ctx.fs.resize(&content, end, &mut ctx.meter)?;
    }
    Ok(())
}

pub(super) fn fd_close(ctx: &mut CallCtx, fd: u32) -> CallResult {
    ctx.fs.close(fd)
}

pub(super) fn fd_renumber(ctx: &mut CallCtx, from: u32, to: u32) -> CallResult {
    ctx.fs.renumber(from, to)
}

/// Duplicates `from` as `to`, or if that is -1, as the lowest free descriptor. Writes the new number at `out`.
pub(super) fn fd_duplicate(ctx: &mut CallCtx, from: u32, to: u32, out: u32) -> CallResult {
    ctx.memory.range(out, 4)?;
    ctx.fs.descriptors.get(from)?;
    let to = if to == u32::MAX { ctx.fs.descriptors.lowest_free_fd()? } else { to };
    ctx.fs.duplicate(from, to)?;
    ctx.memory.write(out, &to.to_le_bytes())
}

/// Opens a pipe with these `fdflags`, and writes its two descriptors at `out`.
pub(super) fn fd_pipe(ctx: &mut CallCtx, flags: u32, out: u32) -> CallResult {
    ctx.memory.range(out, 8)?;
    let ends = ctx.fs.create_pipe(abi::decode_fdflags(flags)?, &mut ctx.meter)?;
    ctx.memory.write(out, ends.map(u32::to_le_bytes).as_flattened())
}

/// Checks the descriptor and does nothing else. Syncing the host's disk could block past any deadline.
pub(super) fn fd_sync(ctx: &mut CallCtx, fd: u32) -> CallResult {
    require(matches!(ctx.kind(fd)?, FileType::File | FileType::Directory), Errno::Inval)
}

pub(super) fn fd_fdstat_get(ctx: &mut CallCtx, fd: u32, out: u32) -> CallResult {
    let kind = ctx.kind(fd)?;
    let descriptor = ctx.fs.descriptors.get(fd)?;
    let (base_rights, inheriting_rights) = match kind {
        FileType::Directory => (rights::DIRECTORY, rights::ALL),
        _ => (file_rights(descriptor, kind), 0),
    };
    let type_and_flags = u64::from(encode_filetype(kind)) | u64::from(descriptor.flags) << 16;
    ctx.memory.write(out, encode_struct([type_and_flags, base_rights, inheriting_rights]).as_flattened())
}

fn file_rights(descriptor: &Descriptor, kind: FileType) -> u64 {
    let mut granted = rights::FILE;
    if descriptor.read {
        granted |= rights::READ;
    }
    if descriptor.write {
        granted |= rights::WRITE;
    }
    // Devices get the right to seek too, because libc treats a device that cannot seek as a terminal.
    if kind != FileType::Other {
        granted |= rights::SEEK;
    }
    granted
}

pub(super) fn fd_fdstat_set_flags(ctx: &mut CallCtx, fd: u32, flags: u32) -> CallResult {
    ctx.fs.descriptors.get_mut(fd)?;
    let flags = abi::decode_fdflags(flags)?;
    ctx.fs.descriptors.update_shared(fd, |descriptor| descriptor.flags = flags)
}

pub(super) fn fd_fdstat_set_rights(ctx: &mut CallCtx, fd: u32, _base: u64, _inheriting: u64) -> CallResult {
    ctx.fs.descriptors.get(fd)?;
    Err(Errno::Notsup.into())
}

pub(super) fn fd_filestat_get(ctx: &mut CallCtx, fd: u32, out: u32) -> CallResult {
    let stat = ctx.stat(fd)?;
    ctx.memory.write(out, encode_filestat(&stat).as_flattened())
}

pub(super) fn fd_filestat_set_size(ctx: &mut CallCtx, fd: u32, size: u64) -> CallResult {
    let content = ctx.writable(fd, Errno::Inval)?;
    ctx.fs.resize(&content, size, &mut ctx.meter)
}

pub(super) fn fd_filestat_set_times(
    ctx: &mut CallCtx,
    fd: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> CallResult {
    let open_file = ctx.fs.descriptors.get(fd)?.as_open_file().ok_or(Errno::Perm)?.clone();
    let times = abi::decode_times(accessed, modified, flags, ctx.meter.now)?;
    ctx.fs.set_times_open_file(&open_file, times, &mut ctx.meter)
}

pub(super) fn fd_prestat_get(ctx: &mut CallCtx, fd: u32, out: u32) -> CallResult {
    require(ctx.fs.descriptors.get(fd)?.preopen, Errno::Badf)?;
    // A `prestat` is a tag (0 for a directory) followed, at offset 4, by the length of the name.
    ctx.memory.write(out, &((PREOPEN.len() as u64) << 32).to_le_bytes())
}

pub(super) fn fd_prestat_dir_name(ctx: &mut CallCtx, fd: u32, buffer: u32, length: u32) -> CallResult {
    require(ctx.fs.descriptors.get(fd)?.preopen, Errno::Badf)?;
    require(length as usize >= PREOPEN.len(), Errno::Nametoolong)?;
    ctx.memory.write(buffer, PREOPEN)
}

pub(super) fn fd_readdir(
    ctx: &mut CallCtx,
    fd: u32,
    buffer: u32,
    length: u32,
    cookie: u64,
    out: u32,
) -> CallResult {
    let buffer = ctx.memory.get_mut(buffer, length as usize)?;
    let mut filled = 0;
    let open_file = ctx.fs.descriptors.get(fd)?.as_open_file();
    let is_removed_directory = open_file
        .is_some_and(|open_file| open_file.removed && open_file.dentry.node.kind == FileType::Directory);
    // A directory that was removed while open lists as empty.
    if !is_removed_directory {
        ctx.fs.list(fd, cookie, &mut ctx.meter, |entry| {
            let length_and_type = entry.name.len() as u64 | u64::from(encode_filetype(entry.kind)) << 32;
            // The last entry may be truncated. A full buffer tells the guest that there may be more entries.
            for part in [
                encode_struct([entry.next, entry.ino, length_and_type]).as_flattened(),
                entry.name.as_bytes(),
            ] {
                filled += copy_from(part, 0, &mut buffer[filled..]);
            }
            filled < buffer.len()
        })?;
    }
    ctx.meter.charge_each(prices::BYTE, filled)?;
    ctx.memory.write_size(out, filled)
}

/// Handles all the socket calls. No descriptor is ever a socket.
pub(super) fn no_socket(ctx: &mut CallCtx, fd: u32) -> CallResult {
    ctx.fs.descriptors.get(fd)?;
    Err(Errno::Notsock.into())
}
