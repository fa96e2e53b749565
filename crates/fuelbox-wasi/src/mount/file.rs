//! An open file of the host. All I/O is positional, so forks of a world can share the file.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use cap_std::fs::{File, FileExt};

use super::Metadata;
use super::usage::PathUsage;
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::prices;

pub(crate) struct HostFile {
    file: File,
    /// The file's disk usage. It is `None` in a read-only mount.
    usage: Option<Arc<PathUsage>>,
}

impl HostFile {
    pub(super) fn new(file: File, usage: Option<Arc<PathUsage>>) -> HostFile {
        HostFile { file, usage }
    }

    pub(crate) fn metadata(&self, meter: &mut Meter) -> CallResult<Metadata> {
        meter.charge(prices::HOST_IO)?;
        Ok(Metadata::from_host(&self.file.metadata()?))
    }

    /// Fills `buffer` unless the file ends first, and returns the number of bytes read.
    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8], meter: &mut Meter) -> CallResult<usize> {
        // Systems disagree about offsets near the maximum. No file is this long, so such a read returns
        // nothing without asking the host.
        const PAST_ANY_END: u64 = 1 << 62;
        meter.charge(prices::HOST_IO)?;
        let length = if offset < PAST_ANY_END { buffer.len() } else { 0 };
        repeat(length, |done| read_at(&self.file, &mut buffer[done..], offset + done as u64))
    }

    /// Writes `bytes` at `offset`. `size` is the file's size before the write.
    pub(crate) fn write(&self, size: u64, offset: u64, bytes: &[u8], meter: &mut Meter) -> CallResult {
        meter.charge(3 * prices::HOST_IO)?;
        self.usage()?.on_resize(size, size.max(offset + bytes.len() as u64));
        let written = repeat(bytes.len(), |done| write_at(&self.file, &bytes[done..], offset + done as u64))?;
        require(written == bytes.len(), Errno::Io)
    }

    pub(crate) fn resize(&self, from: u64, to: u64, meter: &mut Meter) -> CallResult {
        meter.charge(prices::HOST_CHANGE)?;
        let usage = self.usage()?;
        self.file.set_len(to)?;
        usage.on_resize(from, to);
        Ok(())
    }

    fn usage(&self) -> Result<&PathUsage, Errno> {
        self.usage.as_deref().ok_or(Errno::Rofs)
    }
}

/// Repeats a read or write until it has transferred `length` bytes or transfers none. `transfer` gets the
/// number of bytes transferred so far.
fn repeat(length: usize, mut transfer: impl FnMut(usize) -> io::Result<usize>) -> CallResult<usize> {
    let mut done = 0;
    while done < length {
        match transfer(done) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(done)
}

fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    cfg_select! {
        windows => file.seek_read(buffer, offset),
        _ => file.read_at(buffer, offset),
    }
}

fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    cfg_select! {
        windows => file.seek_write(bytes, offset),
        _ => file.write_at(bytes, offset),
    }
}
