//! Pipes. Each keeps its bytes in a file without a name, which is emptied whenever the reader has caught up. So a pipe
//! counts against the disk limit, and is saved and forked like any other file.

use super::FileSystem;
use super::content::Content;
use super::descriptors::{Descriptor, OpenFile, Target};
use super::node::{Backend, Dentry, Node};
use super::tree::{Inode, InodeBody};
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::prices;
use crate::stat::FileType;

/// A writer has to wait while this many bytes are unread.
const CAPACITY: u64 = 1 << 20;

/// What an end of a pipe can do now.
#[derive(PartialEq)]
pub(crate) enum PipeState {
    /// There are bytes to read, or there is room to write.
    Ready,
    /// The other end has to act first.
    Blocked,
    /// The other end is closed, and there is nothing left to read.
    Closed,
}

impl FileSystem {
    /// Opens a new pipe, and returns its ends for reading and for writing.
    pub(crate) fn create_pipe(&mut self, flags: u16, meter: &mut Meter) -> CallResult<[u32; 2]> {
        meter.charge(prices::CHANGE)?;
        require(self.descriptors.iter().count() + 2 <= super::MAX_DESCRIPTORS, Errno::Mfile)?;
        let ino = self.tree_mut().add(Inode::new(InodeBody::File(Default::default()), meter.now));
        let node = Node { kind: FileType::File, backend: Backend::Memory(ino) };
        let file = OpenFile { removed: true, ..OpenFile::new(Dentry { path: String::new(), node }) };
        let mut open_end = |read: bool| {
            let fd = self.descriptors.lowest_free_fd()?;
            let end = Descriptor::new(Target::OpenFile(file.clone()), read, !read);
            self.replace(fd, Descriptor { flags, is_pipe: true, ..end });
            CallResult::Ok(fd)
        };
        Ok([open_end(true)?, open_end(false)?])
    }

    pub(crate) fn pipe_state(&self, end: &Descriptor) -> PipeState {
        let mut ends = self.descriptors.iter().map(|(_, other)| other);
        let other = ends.find(|other| other.memory_file() == end.memory_file() && other.read != end.read);
        let size = end.memory_file().and_then(|ino| self.tree.get(ino)).map_or(0, Inode::size);
        match other {
            _ if end.read && end.offset < size => PipeState::Ready,
            None => PipeState::Closed,
            Some(reader) if !end.read && size.saturating_sub(reader.offset) < CAPACITY => PipeState::Ready,
            Some(_) => PipeState::Blocked,
        }
    }

    /// Reads what the pipe with this end has, and empties it if that was all.
    pub(crate) fn read_pipe(
        &mut self,
        fd: u32,
        content: &Content,
        buffer: &mut [u8],
        meter: &mut Meter,
    ) -> CallResult<usize> {
        let start = self.descriptors.get(fd)?.offset;
        let count = self.read_at(content, start, buffer, meter)?;
        let mut offset = start + count as u64;
        if offset == self.size(content, meter)? {
            self.resize(content, 0, meter)?;
            offset = 0;
        }
        self.descriptors.update_shared(fd, |descriptor| descriptor.offset = offset)?;
        Ok(count)
    }
}
