//! Bounds-checked access to the guest's linear memory.

use std::ops::Range;

use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::prices;

/// The most bytes that a call copies between two checks of fuel, the deadline and cancellation.
pub(super) const METERED_CHUNK: usize = 256 * 1024;

pub(super) struct Memory<'a>(pub(super) &'a mut [u8]);

impl Memory<'_> {
    pub(super) fn range(&self, address: u32, length: usize) -> Result<Range<usize>, Errno> {
        let start = address as usize;
        match start.checked_add(length) {
            Some(end) if end <= self.0.len() => Ok(start..end),
            _ => Err(Errno::Fault),
        }
    }

    pub(super) fn get(&self, address: u32, length: usize) -> Result<&[u8], Errno> {
        Ok(&self.0[self.range(address, length)?])
    }

    pub(super) fn get_mut(&mut self, address: u32, length: usize) -> Result<&mut [u8], Errno> {
        let range = self.range(address, length)?;
        Ok(&mut self.0[range])
    }

    pub(super) fn write(&mut self, address: u32, bytes: &[u8]) -> CallResult {
        self.get_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// Writes a WASI `size`, which is a `u32`.
    pub(super) fn write_size(&mut self, address: u32, size: usize) -> CallResult {
        self.write(address, &u32::try_from(size).map_err(|_| Errno::Overflow)?.to_le_bytes())
    }

    /// Reads a string, which must be UTF-8 without NUL, and charges for its bytes.
    pub(super) fn read_str(&self, address: u32, length: u32, meter: &mut Meter) -> CallResult<&str> {
        const MAX_LENGTH: usize = 4096;
        let bytes = self.get(address, length as usize)?;
        require(bytes.len() < MAX_LENGTH, Errno::Nametoolong)?;
        meter.charge_each(prices::BYTE, bytes.len())?;
        require(!bytes.contains(&0), Errno::Inval)?;
        Ok(str::from_utf8(bytes).map_err(|_| Errno::Ilseq)?)
    }

    /// Reads a path, which must be relative. The guest's libc makes absolute paths relative to the preopen.
    pub(super) fn read_path(&self, address: u32, length: u32, meter: &mut Meter) -> CallResult<&str> {
        let path = self.read_str(address, length, meter)?;
        require(!path.starts_with('/'), Errno::Perm)?;
        Ok(path)
    }

    /// Reads an `iovec` array and returns the address ranges of its non-empty buffers.
    ///
    /// Their total length is truncated to the most that one call transfers on Linux.
    pub(super) fn read_iovecs(
        &self,
        address: u32,
        count: u32,
        meter: &mut Meter,
    ) -> CallResult<Vec<Range<usize>>> {
        const MAX_IOVECS: u32 = 1024;
        require(count <= MAX_IOVECS, Errno::Inval)?;
        meter.charge_each(prices::ITEM, count as usize)?;
        let mut remaining: usize = 0x7fff_f000;
        let mut buffers = Vec::with_capacity(count as usize);
        for iovec in self.get(address, count as usize * 8)?.chunks_exact(8) {
            let length = (u32::from_le_bytes(field(iovec, 4)) as usize).min(remaining);
            if length > 0 {
                buffers.push(self.range(u32::from_le_bytes(field(iovec, 0)), length)?);
                remaining -= length;
            }
        }
        Ok(buffers)
    }
}

/// Returns the `N` bytes of the field at `offset` in a WASI struct.
pub(super) fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}
