//! A linear memory kept in a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use memmap2::Mmap;

use super::{RESERVATION, WASM_PAGE, map_file};

pub(crate) static ZEROS: [u8; WASM_PAGE] = [0; WASM_PAGE];

/// The bytes that a slot starts from.
pub(crate) struct Image {
    file: File,
    view: Mmap,
}

impl Image {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        let view = map_file(&file)?;
        if view.is_empty() || view.len() % WASM_PAGE != 0 || view.len() >= RESERVATION {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "not a whole number of memory pages"));
        }
        Ok(Self { file, view })
    }

    /// An image in a file without a name, which the system removes however the process ends.
    pub(crate) fn temporary(dir: &Path, memory: impl Read, len: usize) -> io::Result<Self> {
        let file = tempfile::tempfile_in(dir).or_else(|_| tempfile::tempfile())?;
        write_sparse(&file, memory, len)?;
        Self::new(file)
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.view
    }
}

/// Writes `len` bytes of a memory into an empty file, leaving holes where it is zero.
pub(crate) fn write_sparse(mut file: &File, mut memory: impl Read, len: usize) -> io::Result<()> {
    let mut page = vec![0; WASM_PAGE];
    for _ in 0..len / WASM_PAGE {
        memory.read_exact(&mut page)?;
        if page == ZEROS {
            file.seek(SeekFrom::Current(WASM_PAGE as i64))?;
        } else {
            file.write_all(&page)?;
        }
    }
    set_length(file, len)
}

/// Lengthens a file that will be mapped.
pub(crate) fn set_length(file: &File, len: usize) -> io::Result<()> {
    // On tmpfs even reading a hole through a map takes room, and where there is none the process gets SIGBUS.
    #[cfg(target_os = "linux")]
    if rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == libc::TMPFS_MAGIC as rustix::fs::FsWord)
    {
        match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, len as u64) {
            Err(rustix::io::Errno::OPNOTSUPP) => {}
            reserved => reserved?,
        }
    }
    file.set_len(len as u64)
}
