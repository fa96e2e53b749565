//! Reading and writing an open file.

use std::sync::Arc;

use super::FileSystem;
use super::node::{Dentry, Device};
use super::tree::Ino;
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::mount::HostFile;
use crate::pack::PackNode;
use crate::stat::FileType;
use crate::util::copy_from;
use crate::{Pack, Stop};

/// The largest size and offset, as for an `off_t`.
const SIZE_MAX: u64 = i64::MAX as u64;

/// The storage that holds an open file's contents.
pub(crate) enum Content {
    Device(Device),
    Memory(Ino),
    Pack(Pack, PackNode),
    Host(Arc<HostFile>),
}

impl FileSystem {
    pub(crate) fn size(&self, content: &Content, meter: &mut Meter) -> CallResult<u64> {
        Ok(match content {
            Content::Device(_) => 0,
            Content::Memory(ino) => self.tree.get(*ino).map_or(0, |inode| inode.size()),
            Content::Pack(pack, item) => pack.contents(item).len() as u64,
            Content::Host(file) => file.metadata(meter)?.size,
        })
    }

    /// Fills `buffer` unless the file ends first, and returns the number of bytes read. A device reads as
    /// empty here; the caller produces the bytes of `/dev/zero` and `/dev/urandom`.
    pub(crate) fn read_at(
        &self,
        content: &Content,
        offset: u64,
        buffer: &mut [u8],
        meter: &mut Meter,
    ) -> CallResult<usize> {
        Ok(match content {
            Content::Device(_) => 0,
            Content::Memory(ino) => self.tree.data(*ino).map_or(0, |data| data.read(offset, buffer)),
            Content::Pack(pack, item) => copy_from(pack.contents(item), offset, buffer),
            Content::Host(file) => file.read(offset, buffer, meter)?,
        })
    }

    /// Opens a regular file for reading, without a descriptor. Returns its contents and its size.
    pub(crate) fn open_regular(&self, file: &Dentry, meter: &mut Meter) -> CallResult<(Content, u64)> {
        require(file.node.kind != FileType::Directory, Errno::Isdir)?;
        require(file.node.kind == FileType::File, Errno::Access)?;
        let content = self.open_dentry(file.clone(), false, meter)?.content()?;
        let size = self.size(&content, meter)?;
        Ok((content, size))
    }

    /// Returns the first `size` bytes of a file, or all of them if it has fewer.
    pub(crate) fn read_prefix(&self, content: &Content, size: u64, meter: &mut Meter) -> CallResult<Vec<u8>> {
        let size = usize::try_from(size).map_err(|_| Errno::Fbig)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| Errno::Fbig)?;
        bytes.resize(size, 0);
        let count = self.read_at(content, 0, &mut bytes, meter)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub(crate) fn write_at(
        &mut self,
        content: &Content,
        offset: u64,
        bytes: &[u8],
        meter: &mut Meter,
    ) -> CallResult {
        let end = offset.saturating_add(bytes.len() as u64);
        match content {
            Content::Device(_) => {}
            _ if bytes.is_empty() => {}
            Content::Memory(ino) => {
                self.reserve_size(*ino, end)?;
                self.charge_write(*ino, offset, bytes.len() as u64, meter)?;
                self.tree_mut().update_data(*ino, meter.now, |data| data.write(offset, bytes));
            }
            Content::Host(file) => {
                let size = file.metadata(meter)?.size;
                self.reserve(end.saturating_sub(size))?;
                file.write(size, offset, bytes, meter)?;
            }
            Content::Pack(..) => return Err(Errno::Badf.into()),
        }
        Ok(())
    }

    pub(crate) fn resize(&mut self, content: &Content, size: u64, meter: &mut Meter) -> CallResult {
        require(size <= SIZE_MAX, Errno::Inval)?;
        match content {
            Content::Memory(ino) => {
                self.reserve_size(*ino, size)?;
                self.charge_resize(*ino, size, meter)?;
                self.tree_mut().update_data(*ino, meter.now, |data| data.resize(size));
                Ok(())
            }
            Content::Host(file) => {
                let old_size = file.metadata(meter)?.size;
                self.reserve(size.saturating_sub(old_size))?;
                file.resize(old_size, size, meter)
            }
            Content::Device(_) | Content::Pack(..) => Err(Errno::Inval.into()),
        }
    }

    /// Checks that the disk limit allows an in-memory file to grow to `size`.
    fn reserve_size(&mut self, ino: Ino, size: u64) -> Result<(), Stop> {
        let growth = match self.tree.get(ino) {
            Some(inode) => size.saturating_sub(inode.size()).saturating_mul(inode.copies()),
            None => 0,
        };
        self.reserve(growth)
    }
}
