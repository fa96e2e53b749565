//! A sandbox's memory as it was at its last commit, so that a later run can be undone.
//!
//! A checkpoint is the slot's image plus a copy of the pages that differ from it. When there are many, they are
//! written into a private file, which becomes the image. So a commit costs only the pages that the run touched.

use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::memory::{Image, Slot, ZEROS, set_length};

const PAGE: usize = 4 << 10;
/// How many bytes may differ from a private image before they are written into it.
const MAX_OVER_PRIVATE: usize = 1 << 20;
/// The same for a shared image. It is higher, since the whole memory has to be written to a new file.
const MAX_OVER_SHARED: usize = 6 << 20;

#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(crate) len: usize,
    ranges: Vec<Range<usize>>,
    /// The bytes of the ranges, one after the other.
    bytes: Vec<u8>,
    /// If the image is a private file, the [`fuelbox_fork::count`] when it was made. After a fork, two processes share
    /// it.
    private_since: Option<u64>,
}

impl Checkpoint {
    /// The checkpoint of a slot that equals its image. `private` is whether that is a temporary file of its own.
    pub(crate) fn new(slot: &Slot, private: bool) -> Self {
        Self {
            len: slot.len(),
            ranges: Vec::new(),
            bytes: Vec::new(),
            private_since: private.then(fuelbox_fork::count),
        }
    }

    /// The bytes of the pages that it has copied. The slot has private pages of the same size.
    pub(crate) fn copied_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Makes what the slot holds now the checkpoint. If this returns false, the slot must be restored before its next
    /// run. After an error, the checkpoint is as it was.
    pub(crate) fn commit(&mut self, slot: &mut Slot, dir: &Path) -> io::Result<bool> {
        let len = slot.len();
        let ranges = slot.private_pages().unwrap_or_else(|| Self::compare(slot));
        let differing = ranges.iter().map(Range::len).sum::<usize>();
        let private =
            self.private_since == Some(fuelbox_fork::count()) && Arc::strong_count(slot.image()) == 1;
        let mut make_room = || self.bytes.try_reserve_exact(differing.saturating_sub(self.bytes.len()));
        let max_differing = if private { MAX_OVER_PRIVATE } else { MAX_OVER_SHARED };
        if differing > max_differing {
            // If a write in place fails halfway, the pages have to be kept in memory, so room for them comes first.
            let written = if private && make_room().is_ok() {
                write_in_place(slot, &ranges)
            } else {
                Image::temporary(dir, slot.bytes(), len)
            };
            match written {
                Ok(image) => {
                    *self = Self::new(slot, true);
                    return Ok(slot.switch(Arc::new(image)).is_ok());
                }
                // The copy below covers every page that the write may have reached.
                Err(error) => tracing::warn!("keeping a session in memory: {}: {error}", dir.display()),
            }
        }
        make_room()?;
        self.bytes.clear();
        for range in &ranges {
            self.bytes.extend_from_slice(&slot.bytes()[range.clone()]);
        }
        self.len = len;
        self.ranges = ranges;
        Ok(true)
    }

    /// The pages that differ from the image, where the system cannot say which were written.
    fn compare(slot: &Slot) -> Vec<Range<usize>> {
        let originals = slot.image().bytes().chunks(PAGE).chain(std::iter::repeat(&ZEROS[..PAGE]));
        let pages = slot.bytes().chunks(PAGE).zip(originals).enumerate();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for start in pages.filter(|(_, (now, then))| now != then).map(|(index, _)| index * PAGE) {
            let joined = ranges.pop_if(|last| last.end == start).map_or(start, |last| last.start);
            ranges.push(joined..start + PAGE);
        }
        ranges
    }

    /// Makes a slot of the same image hold what was committed.
    pub(crate) fn restore(&self, slot: &mut Slot) -> io::Result<()> {
        slot.remap()?;
        slot.grow(self.len)?;
        let mut rest = &self.bytes[..];
        for range in &self.ranges {
            let (bytes, later) = rest.split_at(range.len());
            slot.bytes_mut()[range.clone()].copy_from_slice(bytes);
            rest = later;
        }
        Ok(())
    }
}

fn write_in_place(slot: &Slot, ranges: &[Range<usize>]) -> io::Result<Image> {
    let mut file = slot.image().file().try_clone()?;
    if slot.image().bytes().len() != slot.len() {
        set_length(&file, slot.len())?;
    }
    for range in ranges {
        file.seek(SeekFrom::Start(range.start as u64))?;
        file.write_all(&slot.bytes()[range.clone()])?;
    }
    Image::new(file)
}
