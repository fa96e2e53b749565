//! A session's memory as it was after the last turn that counted.
//!
//! That is the slot's image plus a copy of the pages that differ from it. When those get many, they are written
//! into a file of the session's own, which becomes the image. So a turn costs what it touched.

use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::memory::{Image, Slot, ZEROS, fork, set_length};

const PAGE: usize = 4 << 10;
/// How much may differ before it is written out: into a file that is the session's alone, and where the whole
/// memory would have to be copied first.
const MAX_OVER_OWN: usize = 1 << 20;
const MAX_OVER_SHARED: usize = 6 << 20;

#[derive(Clone)]
pub(super) struct Checkpoint {
    pub(super) len: usize,
    ranges: Vec<Range<usize>>,
    /// The bytes of the ranges, one after the other.
    bytes: Vec<u8>,
    /// If the image is a session's file, the generation in which it was made. After a fork two processes have it.
    own_since: Option<u64>,
}

impl Checkpoint {
    /// For a slot that equals its image. `own` is whether that is a temporary file of the session's.
    pub(super) fn new(slot: &Slot, own: bool) -> Self {
        Self { len: slot.len(), ranges: Vec::new(), bytes: Vec::new(), own_since: own.then(fork::generation) }
    }

    /// Takes in what the slot holds now, and returns whether the slot still holds it. After an error the checkpoint
    /// is as it was.
    pub(super) fn commit(&mut self, slot: &mut Slot, dir: &Path) -> io::Result<bool> {
        let (len, ranges) = (slot.len(), slot.private_pages().unwrap_or_else(|| Self::compare(slot)));
        let differing = ranges.iter().map(Range::len).sum::<usize>();
        let own = self.own_since == Some(fork::generation()) && Arc::strong_count(slot.image()) == 1;
        let mut make_room = || self.bytes.try_reserve_exact(differing.saturating_sub(self.bytes.len()));
        if differing > if own { MAX_OVER_OWN } else { MAX_OVER_SHARED } {
            // A write in place that fails halfway cannot be taken back, so the copy must then be sure to fit.
            let written = if own && make_room().is_ok() {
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
        ranges.iter().for_each(|range| self.bytes.extend_from_slice(&slot.bytes()[range.clone()]));
        (self.len, self.ranges) = (len, ranges);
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
    pub(super) fn restore(&self, slot: &mut Slot) -> io::Result<()> {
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
