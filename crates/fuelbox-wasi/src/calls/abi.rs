//! The flags and struct layouts of the WASI ABI that several calls share.

use crate::errno::{CallResult, Errno, require};
use crate::fs::Stat;
use crate::stat::{FileType, Times};

// Bits of WASI's `fdflags`.
pub(super) const APPEND: u16 = 1;
pub(super) const NONBLOCK: u16 = 1 << 2;

/// The bits of WASI's `rights`.
pub(super) mod rights {
    pub(crate) const READ: u64 = 1 << 1;
    /// The rights to call `fd_seek` and `fd_tell`.
    pub(crate) const SEEK: u64 = 1 << 2 | 1 << 5;
    pub(crate) const WRITE: u64 = 1 << 6;
    pub(crate) const READDIR: u64 = 1 << 14;
    /// The rights of every file: syncing, setting flags, advice, allocation, `fd_filestat_*` and polling.
    pub(crate) const FILE: u64 = 1 | 0b11 << 3 | 0b11 << 7 | 0b111 << 21 | 1 << 27;
    /// The rights of a directory: syncing, setting flags, `fd_readdir`, `path_*` and `fd_filestat_*`. The two
    /// rights to set a size are left out.
    pub(crate) const DIRECTORY: u64 = 1 | 0b11 << 3 | 0x1bff << 9 | 0b1111 << 23;
    pub(crate) const ALL: u64 = FILE | DIRECTORY | READ | WRITE | SEEK;
}

/// Validates WASI's `fdflags`, which has five bits.
pub(super) fn decode_fdflags(flags: u32) -> CallResult<u16> {
    require(flags < 1 << 5, Errno::Inval)?;
    Ok(flags as u16)
}

/// Encodes a WASI `filetype`.
pub(super) fn encode_filetype(kind: FileType) -> u8 {
    match kind {
        FileType::Other => 0,
        FileType::Device => 2,
        FileType::Directory => 3,
        FileType::File => 4,
        FileType::Symlink => 7,
    }
}

/// Encodes a WASI struct whose fields each take eight bytes, padding included.
pub(super) fn encode_struct<const N: usize>(fields: [u64; N]) -> [[u8; 8]; N] {
    fields.map(u64::to_le_bytes)
}

/// Encodes a WASI `filestat`.
pub(super) fn encode_filestat(stat: &Stat) -> [[u8; 8]; 8] {
    const DEVICE: u64 = 1;
    let kind = encode_filetype(stat.kind).into();
    encode_struct([DEVICE, stat.ino, kind, stat.links, stat.size, stat.accessed, stat.modified, stat.changed])
}

/// Decodes the arguments of `fd_filestat_set_times` and `path_filestat_set_times`.
///
/// WASI's `fstflags` has two bits for the access time, followed by two for the modification time.
pub(super) fn decode_times(accessed: u64, modified: u64, flags: u32, now: u64) -> CallResult<Times> {
    const UNCHANGED: u32 = 0;
    const SET_TO_GIVEN: u32 = 1;
    const SET_TO_NOW: u32 = 2;
    let choose = |given, bits| match bits {
        UNCHANGED => Ok(None),
        SET_TO_GIVEN => Ok(Some(given)),
        SET_TO_NOW => Ok(Some(now)),
        _ => Err(Errno::Inval),
    };
    Ok(Times { accessed: choose(accessed, flags & 0b11)?, modified: choose(modified, flags >> 2)? })
}
