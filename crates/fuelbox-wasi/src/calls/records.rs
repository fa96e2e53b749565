//! The flags and records that several calls share.

use crate::errno::{Answer, Errno, require};
use crate::fs::Stat;
use crate::stat::{Kind, Times};

pub(super) const APPEND: u16 = 1;

pub(super) mod rights {
    pub(crate) const READ: u64 = 1 << 1;
    /// `fd_seek` and `fd_tell`.
    pub(crate) const SEEK: u64 = 1 << 2 | 1 << 5;
    pub(crate) const WRITE: u64 = 1 << 6;
    pub(crate) const LIST: u64 = 1 << 14;
    /// Syncing, flags, advice, allocation, `fd_filestat_*` and polling.
    pub(crate) const FILE: u64 = 1 | 0b11 << 3 | 0b11 << 7 | 0b111 << 21 | 1 << 27;
    /// Syncing, flags, listing, and `path_*` and `fd_filestat_*` but for the size, which no call sets by path.
    pub(crate) const FOLDER: u64 = 1 | 0b11 << 3 | 0x1bff << 9 | 0b1111 << 23;
    pub(crate) const ALL: u64 = FILE | FOLDER | READ | WRITE | SEEK;
}

pub(super) fn descriptor_flags(flags: u32) -> Answer<u16> {
    require(flags < 1 << 5, Errno::Inval)?;
    Ok(flags as u16)
}

pub(super) fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Other => 0,
        Kind::Device => 2,
        Kind::Folder => 3,
        Kind::File => 4,
        Kind::Link => 7,
    }
}

/// A record whose fields each take eight bytes, padding included.
pub(super) fn record<const N: usize>(fields: [u64; N]) -> [[u8; 8]; N] {
    fields.map(u64::to_le_bytes)
}

pub(super) fn file_stat(stat: &Stat) -> [[u8; 8]; 8] {
    const DEVICE: u64 = 1;
    let kind = file_type(stat.kind).into();
    record([DEVICE, stat.number, kind, stat.links, stat.size, stat.accessed, stat.modified, stat.changed])
}

pub(super) fn times(accessed: u64, modified: u64, flags: u32, now: u64) -> Answer<Times> {
    let choose = |given, bits| match bits {
        0 => Ok(None),
        1 => Ok(Some(given)),
        2 => Ok(Some(now)),
        _ => Err(Errno::Inval),
    };
    Ok(Times { accessed: choose(accessed, flags & 3)?, modified: choose(modified, flags >> 2)? })
}
