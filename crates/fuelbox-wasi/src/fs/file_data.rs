//! The contents of an in-memory file. They are sparse, and clones share them chunk by chunk, copy-on-write.

use rpds::RedBlackTreeMapSync;

use crate::util::copy_from;

pub(crate) const CHUNK: usize = 16 * 1024;

static ZEROS: [u8; CHUNK] = [0; CHUNK];

#[derive(Clone, Default)]
pub(crate) struct FileData {
    size: u64,
    /// The chunks, keyed by index. A missing chunk, and the bytes past the end of a short one, read as zeros.
    chunks: RedBlackTreeMapSync<u64, Vec<u8>>,
}

/// Returns the index of the chunk that holds `offset`, and the position within that chunk.
pub(super) fn locate(offset: u64) -> (u64, usize) {
    (offset / CHUNK as u64, (offset % CHUNK as u64) as usize)
}

impl FileData {
    /// Creates a file of `size` zero bytes, which takes no memory.
    pub(crate) fn hole(size: u64) -> FileData {
        FileData { size, ..FileData::default() }
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.chunks.iter().map(|(&index, chunk)| (index, chunk.as_slice()))
    }

    /// Iterates over the whole contents in order, with holes as zeros.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &[u8]> + Send {
        (0..self.size.div_ceil(CHUNK as u64))
            .flat_map(|index| {
                let length = (self.size - index * CHUNK as u64).min(CHUNK as u64) as usize;
                let stored = self.chunks.get(&index).map_or(&[][..], Vec::as_slice);
                [stored, &ZEROS[stored.len()..length]]
            })
            .filter(|piece| !piece.is_empty())
    }

    /// Returns the number of bytes stored in a chunk, which is 0 in a hole.
    pub(super) fn chunk_len(&self, index: u64) -> usize {
        self.chunks.get(&index).map_or(0, Vec::len)
    }

    /// Returns the number of stored chunks from `index` on.
    pub(super) fn count_from(&self, index: u64) -> usize {
        self.chunks.range(index..).count()
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> usize {
        let count = self.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut done = 0;
        while done < count {
            let (index, start) = locate(offset + done as u64);
            let part = &mut buffer[done..count.min(done + CHUNK - start)];
            let stored = self.chunks.get(&index).map_or(0, |chunk| copy_from(chunk, start as u64, part));
            part[stored..].fill(0);
            done += part.len();
        }
        count
    }

    pub(crate) fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size as usize];
        for (&index, chunk) in &self.chunks {
            bytes[index as usize * CHUNK..][..chunk.len()].copy_from_slice(chunk);
        }
        bytes
    }

    pub(crate) fn write(&mut self, mut offset: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (index, start) = locate(offset);
            let (part, rest) = bytes.split_at(bytes.len().min(CHUNK - start));
            let end = start + part.len();
            if let Some(chunk) = self.chunks.get_mut(&index) {
                if end > chunk.len() {
                    chunk.reserve_exact(end.next_power_of_two() - chunk.len());
                    chunk.resize(end, 0);
                }
                chunk[start..end].copy_from_slice(part);
            } else {
                let leading_zeros = &ZEROS[..start];
                self.chunks.insert_mut(index, [leading_zeros, part].concat());
            }
            offset += part.len() as u64;
            self.size = self.size.max(offset);
            bytes = rest;
        }
    }

    pub(crate) fn resize(&mut self, size: u64) {
        if size == 0 {
            self.chunks = RedBlackTreeMapSync::default();
        } else if size < self.size {
            let (last, position) = locate(size - 1);
            while let Some((&index, _)) = self.chunks.last()
                && index > last
            {
                self.chunks.remove_mut(&index);
            }
            if let Some(chunk) = self.chunks.get_mut(&last) {
                chunk.truncate(position + 1);
                chunk.shrink_to(2 * chunk.len());
            }
        }
        self.size = size;
    }
}
