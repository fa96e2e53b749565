//! The contents of a file in a report.

use std::fmt;

use super::FileData;

/// The contents of a file at the end of a turn. Later turns do not change it.
///
/// It shares its memory with the world, a hole takes none, and cloning it takes constant time.
#[derive(Clone, Default)]
pub struct FileContent(pub(crate) FileData);

impl FileContent {
    /// Returns the size in bytes, holes included.
    pub fn len(&self) -> u64 {
        self.0.size()
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Copies the whole file into one buffer. [`FileContent::pieces`] needs no copy.
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.to_vec()
    }

    /// Iterates over the bytes in order. A piece is never empty, and may have any length up to 16 kB.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> + Send {
        self.0.pieces()
    }
}

impl From<&[u8]> for FileContent {
    fn from(bytes: &[u8]) -> FileContent {
        let mut data = FileData::default();
        data.write(0, bytes);
        FileContent(data)
    }
}

impl PartialEq for FileContent {
    fn eq(&self, other: &FileContent) -> bool {
        self.len() == other.len() && self.pieces().flatten().eq(other.pieces().flatten())
    }
}

impl Eq for FileContent {}

impl fmt::Debug for FileContent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("FileContent").field("len", &self.len()).finish_non_exhaustive()
    }
}
