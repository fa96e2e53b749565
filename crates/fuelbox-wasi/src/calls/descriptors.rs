//! The calls on a descriptor that move no contents.

use super::Guest;
use super::records::{self, file_stat, file_type, record, rights};
use crate::errno::{Answer, Errno, require};
use crate::fs::{Content, Stat, Target};
use crate::stat::Kind;
use crate::util::copy_from;
use crate::{Stream, prices};

const PREOPEN: &[u8] = b"/";

impl Guest<'_> {
    pub(super) fn stat(&mut self, fd: u32) -> Answer<Stat> {
        // Between the numbers of the files in memory and those of all other files.
        const STREAMS: u64 = 1 << 51;
        match &self.fs.descriptors.get(fd)?.target {
            Target::Stdin => Ok(match self.process.input.size() {
                Some(size) => Stat::fixed(Kind::File, STREAMS, size),
                None => Stat::fixed(Kind::Other, STREAMS, 0),
            }),
            Target::Output(Stream::Stdout) => Ok(Stat::fixed(Kind::Other, STREAMS + 1, 0)),
            Target::Output(Stream::Stderr) => Ok(Stat::fixed(Kind::Other, STREAMS + 2, 0)),
            Target::Opened(opened) => self.fs.stat_opened(opened, &mut self.meter),
            Target::Saved { .. } | Target::Lost => Err(Errno::Badf.into()),
        }
    }

    fn kind(&mut self, fd: u32) -> Answer<Kind> {
        match self.fs.descriptors.get(fd)?.opened() {
            Some(opened) => Ok(opened.place.node.kind),
            None => Ok(self.stat(fd)?.kind),
        }
    }

    /// A file that is open for writing.
    fn writable(&self, fd: u32, otherwise: Errno) -> Answer<Content> {
        let descriptor = self.fs.descriptors.get(fd)?;
        descriptor.opened().filter(|_| descriptor.write).ok_or(otherwise)?.content()
    }
}

pub(super) fn fd_advise(guest: &mut Guest, fd: u32, _offset: u64, _length: u64, advice: u32) -> Answer {
    require(guest.kind(fd)? != Kind::Other, Errno::Spipe)?;
    require(advice <= 5, Errno::Inval)
}

pub(super) fn fd_allocate(guest: &mut Guest, fd: u32, offset: u64, length: u64) -> Answer {
    let content = guest.writable(fd, Errno::Badf)?;
    require(offset.cast_signed() >= 0 && length.cast_signed() > 0, Errno::Inval)?;
    let end = offset + length;
    require(end.cast_signed() >= 0, Errno::Fbig)?;
    if end > guest.fs.size(&content, &mut guest.meter)? {
        guest.fs.resize(&content, end, &mut guest.meter)?;
    }
    Ok(())
}

pub(super) fn fd_close(guest: &mut Guest, fd: u32) -> Answer {
    guest.fs.close(fd)
}

pub(super) fn fd_renumber(guest: &mut Guest, from: u32, to: u32) -> Answer {
    guest.fs.renumber(from, to)
}

/// Never reaches the host's disk: that could block for longer than any deadline.
pub(super) fn fd_sync(guest: &mut Guest, fd: u32) -> Answer {
    require(matches!(guest.kind(fd)?, Kind::File | Kind::Folder), Errno::Inval)
}

pub(super) fn fd_fdstat_get(guest: &mut Guest, fd: u32, out: u32) -> Answer {
    let kind = guest.kind(fd)?;
    let descriptor = guest.fs.descriptors.get(fd)?;
    let granted = |condition, rights| if condition { rights } else { 0 };
    let access = granted(descriptor.read, rights::READ) | granted(descriptor.write, rights::WRITE);
    let (own, inherited) = match kind {
        Kind::Folder => (rights::FOLDER, rights::ALL),
        // libc takes a device that cannot seek for a terminal.
        _ => (rights::FILE | access | granted(kind != Kind::Other, rights::SEEK), 0),
    };
    let head = u64::from(file_type(kind)) | u64::from(descriptor.flags) << 16;
    guest.memory.put(out, record([head, own, inherited]).as_flattened())
}

pub(super) fn fd_fdstat_set_flags(guest: &mut Guest, fd: u32, flags: u32) -> Answer {
    let descriptor = guest.fs.descriptors.get_mut(fd)?;
    descriptor.flags = records::descriptor_flags(flags)?;
    Ok(())
}

pub(super) fn fd_fdstat_set_rights(guest: &mut Guest, fd: u32, _own: u64, _inherited: u64) -> Answer {
    guest.fs.descriptors.get(fd)?;
    Err(Errno::Notsup.into())
}

pub(super) fn fd_filestat_get(guest: &mut Guest, fd: u32, out: u32) -> Answer {
    let stat = guest.stat(fd)?;
    guest.memory.put(out, file_stat(&stat).as_flattened())
}

pub(super) fn fd_filestat_set_size(guest: &mut Guest, fd: u32, size: u64) -> Answer {
    let content = guest.writable(fd, Errno::Inval)?;
    guest.fs.resize(&content, size, &mut guest.meter)
}

pub(super) fn fd_filestat_set_times(
    guest: &mut Guest,
    fd: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Answer {
    let opened = guest.fs.descriptors.get(fd)?.opened().ok_or(Errno::Perm)?.clone();
    let times = records::times(accessed, modified, flags, guest.meter.now)?;
    guest.fs.set_times_opened(&opened, times, &mut guest.meter)
}

pub(super) fn fd_prestat_get(guest: &mut Guest, fd: u32, out: u32) -> Answer {
    require(guest.fs.descriptors.get(fd)?.preopen, Errno::Badf)?;
    guest.memory.put(out, &((PREOPEN.len() as u64) << 32).to_le_bytes())
}

pub(super) fn fd_prestat_dir_name(guest: &mut Guest, fd: u32, buffer: u32, length: u32) -> Answer {
    require(guest.fs.descriptors.get(fd)?.preopen, Errno::Badf)?;
    require(length as usize >= PREOPEN.len(), Errno::Nametoolong)?;
    guest.memory.put(buffer, PREOPEN)
}

pub(super) fn fd_readdir(
    guest: &mut Guest,
    fd: u32,
    buffer: u32,
    length: u32,
    cookie: u64,
    out: u32,
) -> Answer {
    let buffer = guest.memory.get_mut(buffer, length as usize)?;
    let mut filled = 0;
    if !guest
        .fs
        .descriptors
        .get(fd)?
        .opened()
        .is_some_and(|it| it.removed && it.place.node.kind == Kind::Folder)
    {
        guest.fs.list(fd, cookie, &mut guest.meter, |entry| {
            let shape = entry.name.len() as u64 | u64::from(file_type(entry.kind)) << 32;
            // The last entry is cut short: a full buffer tells the guest that there may be more.
            for part in [record([entry.next, entry.number, shape]).as_flattened(), entry.name.as_bytes()] {
                filled += copy_from(part, 0, &mut buffer[filled..]);
            }
            filled < buffer.len()
        })?;
    }
    guest.meter.charge_each(prices::BYTE, filled)?;
    guest.memory.put_size(out, filled)
}

pub(super) fn no_socket(guest: &mut Guest, fd: u32) -> Answer {
    guest.fs.descriptors.get(fd)?;
    Err(Errno::Notsock.into())
}
