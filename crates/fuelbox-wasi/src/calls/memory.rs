//! Checked access to the guest's memory.

use std::ops::Range;

use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::prices;

/// The most that is copied between two looks at the fuel and the watch.
pub(super) const STEP: usize = 256 * 1024;

pub(super) struct Memory<'a>(pub(super) &'a mut [u8]);

impl Memory<'_> {
    pub(super) fn range(&self, address: u32, length: usize) -> Result<Range<usize>, Errno> {
        let start = address as usize;
        start.checked_add(length).filter(|&end| end <= self.0.len()).map(|end| start..end).ok_or(Errno::Fault)
    }

    pub(super) fn get(&self, address: u32, length: usize) -> Result<&[u8], Errno> {
        Ok(&self.0[self.range(address, length)?])
    }

    pub(super) fn get_mut(&mut self, address: u32, length: usize) -> Result<&mut [u8], Errno> {
        let range = self.range(address, length)?;
        Ok(&mut self.0[range])
    }

    pub(super) fn put(&mut self, address: u32, bytes: &[u8]) -> Answer {
        self.get_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn put_size(&mut self, address: u32, size: usize) -> Answer {
        self.put(address, &u32::try_from(size).map_err(|_| Errno::Overflow)?.to_le_bytes())
    }

    pub(super) fn text(&self, address: u32, length: u32, meter: &mut Meter) -> Answer<&str> {
        const LONGEST: usize = 4096;
        let bytes = self.get(address, length as usize)?;
        require(bytes.len() < LONGEST, Errno::Nametoolong)?;
        meter.charge_each(prices::BYTE, bytes.len())?;
        require(!bytes.contains(&0), Errno::Inval)?;
        Ok(str::from_utf8(bytes).map_err(|_| Errno::Ilseq)?)
    }

    /// A path from a folder's descriptor. The guest's libc makes absolute paths relative to the preopen.
    pub(super) fn path(&self, address: u32, length: u32, meter: &mut Meter) -> Answer<&str> {
        let path = self.text(address, length, meter)?;
        require(!path.starts_with('/'), Errno::Perm)?;
        Ok(path)
    }

    /// The buffers of an `iovec` array, cut short where their total would pass what one call moves on Linux.
    pub(super) fn buffers(&self, address: u32, count: u32, meter: &mut Meter) -> Answer<Vec<Range<usize>>> {
        const MOST_BUFFERS: u32 = 1024;
        require(count <= MOST_BUFFERS, Errno::Inval)?;
        meter.charge_each(prices::ITEM, count as usize)?;
        let mut room: usize = 0x7fff_f000;
        let mut buffers = Vec::with_capacity(count as usize);
        for vector in self.get(address, count as usize * 8)?.chunks_exact(8) {
            let length = (u32::from_le_bytes(field(vector, 4)) as usize).min(room);
            if length > 0 {
                buffers.push(self.range(u32::from_le_bytes(field(vector, 0)), length)?);
                room -= length;
            }
        }
        Ok(buffers)
    }
}

/// The bytes of a field, at a fixed offset in a record.
pub(super) fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| record[offset + index])
}
