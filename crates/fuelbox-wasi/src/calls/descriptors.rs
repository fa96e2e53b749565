//! The calls on a file descriptor other than reading, writing and seeking.

use super::Guest;
use super::records::{self, file_stat, file_type, record, rights};
use crate::errno::{Answer, Errno, require};
use crate::fs::{Content, Descriptor, Stat, Target};
use crate::stat::Kind;
use crate::util::copy_from;
use crate::{Stream, prices};

/// The name of the one preopened directory.
const PREOPEN: &[u8] = b"/";
/// The highest value of WASI's `advice`.
const ADVICE_NOREUSE: u32 = 5;

impl Guest<'_> {
    pub(super) fn stat(&mut self, fd: u32) -> Answer<Stat> {
        // The inode numbers of the standard streams lie above those of in-memory files and below those of all
        // other files.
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

    /// Returns the contents of the file that `fd` has open for writing. Fails with `otherwise` if it has
    /// none.
    fn writable(&self, fd: u32, otherwise: Errno) -> Answer<Content> {
        let descriptor = self.fs.descriptors.get(fd)?;
        descriptor.opened().filter(|_| descriptor.write).ok_or(otherwise)?.content()
    }
}

pub(super) fn fd_advise(guest: &mut Guest, fd: u32, _offset: u64, _length: u64, advice: u32) -> Answer {
    require(guest.kind(fd)? != Kind::Other, Errno::Spipe)?;
    require(advice <= ADVICE_NOREUSE, Errno::Inval)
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

/// Checks the descriptor and does nothing else. Syncing the host's disk could block past any deadline.
pub(super) fn fd_sync(guest: &mut Guest, fd: u32) -> Answer {
    require(matches!(guest.kind(fd)?, Kind::File | Kind::Folder), Errno::Inval)
}

pub(super) fn fd_fdstat_get(guest: &mut Guest, fd: u32, out: u32) -> Answer {
    let kind = guest.kind(fd)?;
    let descriptor = guest.fs.descriptors.get(fd)?;
    let (base_rights, inheriting_rights) = match kind {
        Kind::Folder => (rights::FOLDER, rights::ALL),
        _ => (file_rights(descriptor, kind), 0),
    };
    let type_and_flags = u64::from(file_type(kind)) | u64::from(descriptor.flags) << 16;
    guest.memory.put(out, record([type_and_flags, base_rights, inheriting_rights]).as_flattened())
}

fn file_rights(descriptor: &Descriptor, kind: Kind) -> u64 {
    let mut granted = rights::FILE;
    if descriptor.read {
        granted |= rights::READ;
    }
    if descriptor.write {
        granted |= rights::WRITE;
    }
    // Devices get the right to seek too, because libc treats a device that cannot seek as a terminal.
    if kind != Kind::Other {
        granted |= rights::SEEK;
    }
    granted
}

pub(super) fn fd_fdstat_set_flags(guest: &mut Guest, fd: u32, flags: u32) -> Answer {
    let descriptor = guest.fs.descriptors.get_mut(fd)?;
    descriptor.flags = records::descriptor_flags(flags)?;
    Ok(())
}

pub(super) fn fd_fdstat_set_rights(guest: &mut Guest, fd: u32, _base: u64, _inheriting: u64) -> Answer {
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
    // A `prestat` is a tag (0 for a directory) followed, at offset 4, by the length of the name.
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
    let opened = guest.fs.descriptors.get(fd)?.opened();
    let is_removed_folder =
        opened.is_some_and(|opened| opened.removed && opened.place.node.kind == Kind::Folder);
    // A directory that was removed while open lists as empty.
    if !is_removed_folder {
        guest.fs.list(fd, cookie, &mut guest.meter, |entry| {
            let length_and_type = entry.name.len() as u64 | u64::from(file_type(entry.kind)) << 32;
            // The last entry may be truncated. A full buffer tells the guest that there may be more entries.
            for part in
                [record([entry.next, entry.number, length_and_type]).as_flattened(), entry.name.as_bytes()]
            {
                filled += copy_from(part, 0, &mut buffer[filled..]);
            }
            filled < buffer.len()
        })?;
    }
    guest.meter.charge_each(prices::BYTE, filled)?;
    guest.memory.put_size(out, filled)
}

/// Handles all the socket calls. No descriptor is ever a socket.
pub(super) fn no_socket(guest: &mut Guest, fd: u32) -> Answer {
    guest.fs.descriptors.get(fd)?;
    Err(Errno::Notsock.into())
}
