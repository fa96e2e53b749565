//! Charging for the host's work on in-memory files, beyond copying the guest's bytes.
//!
//! The host encodes each changed file of `/workspace` in full, once for each of its names, after the guest has
//! stopped. The call that puts bytes into the report pays for that, unless the turn has paid for them already.

use super::FileSystem;
use super::file_data::{CHUNK, FileData, locate};
use super::journal::TouchedFile;
use super::tree::{Ino, Inode, InodeBody, Tree};
use crate::fuel::Meter;
use crate::{Stop, prices};

/// The bytes that a file's path counts as in a report. It is below what an entry counts against the disk limit.
const PATH_BYTES: u64 = 1_000;

impl FileSystem {
    /// Records a new file, whose creation has paid for its path.
    pub(super) fn on_create_file(&mut self, ino: Ino, reported: bool) {
        let paid = if reported { PATH_BYTES } else { 0 };
        self.journal.files.insert(ino, TouchedFile { reported, paid, ..TouchedFile::default() });
    }

    /// Charges for a write of `length` bytes at `offset`. The caller has charged for the bytes themselves.
    pub(super) fn charge_write(
        &mut self,
        ino: Ino,
        offset: u64,
        length: u64,
        meter: &mut Meter,
    ) -> Result<(), Stop> {
        let Some(data) = self.tree.data(ino) else { return Ok(()) };
        let end = offset + length;
        let size = data.size().max(end);
        // The chunk is filled with zeros up to the place of the write.
        let (first, start) = locate(offset);
        let padding = start.saturating_sub(data.chunk_len(first)) as u64;
        meter.charge(prices::BYTE * padding)?;
        if self.touch(ino, meter)? {
            return self.charge_report(ino, size, 0, length + padding, meter);
        }
        // The write covers the chunks between these two, which pays for copying them.
        self.charge_copy(ino, first, meter)?;
        self.charge_copy(ino, locate(end - 1).0, meter)
    }

    /// Charges for setting a file's size.
    pub(super) fn charge_resize(&mut self, ino: Ino, size: u64, meter: &mut Meter) -> Result<(), Stop> {
        if size > 0 {
            let dropped = self.tree.data(ino).map_or(0, |data| data.count_from(size.div_ceil(CHUNK as u64)));
            meter.charge_each(prices::DROPPED_CHUNK, dropped)?;
        }
        if self.touch(ino, meter)? {
            self.charge_report(ino, size, 0, 0, meter)
        } else if size > 0 {
            self.charge_copy(ino, locate(size - 1).0, meter)
        } else {
            Ok(())
        }
    }

    /// Charges for giving an inode a name in `/workspace`: a further one if `new_links` is 1, or another if it is 0.
    pub(super) fn charge_name(&mut self, ino: Ino, new_links: u64, meter: &mut Meter) -> Result<(), Stop> {
        match self.tree.data(ino).map(FileData::size) {
            Some(size) => self.charge_report(ino, size, new_links, PATH_BYTES, meter),
            None => Ok(()),
        }
    }

    /// Charges for a rename into, within or out of `/workspace`. The report has every path that it changes.
    pub(super) fn charge_move(
        &mut self,
        ino: Ino,
        into_workspace: bool,
        meter: &mut Meter,
    ) -> Result<(), Stop> {
        let mut pending = vec![ino];
        while let Some(ino) = pending.pop() {
            if let Some(entries) = self.tree.entries(ino) {
                meter.charge_each(prices::ENTRY, entries.size())?;
                pending.extend(entries.values());
            } else if into_workspace {
                self.charge_name(ino, 0, meter)?;
            }
        }
        Ok(())
    }

    /// Records that a file is written, and returns whether the report may hold it.
    fn touch(&mut self, ino: Ino, meter: &mut Meter) -> Result<bool, Stop> {
        if let Some(file) = self.journal.files.get(&ino) {
            return Ok(file.reported);
        }
        let reported = self.is_in_workspace(ino, meter)?;
        self.journal.files.insert(ino, TouchedFile { reported, ..TouchedFile::default() });
        Ok(reported)
    }

    /// Whether any of a file's names is under `/workspace`.
    fn is_in_workspace(&self, ino: Ino, meter: &mut Meter) -> Result<bool, Stop> {
        for (mut directory, _) in self.tree.names(ino) {
            meter.charge(prices::ANCESTOR)?;
            while let Some((parent, _)) = self.tree.names(directory).next() {
                meter.charge(prices::ANCESTOR)?;
                directory = parent;
            }
            if directory == Tree::WORKSPACE {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Charges for reporting a file once it has `size` bytes and `new_links` more names. The call has already paid
    /// for `prepaid` bytes.
    fn charge_report(
        &mut self,
        ino: Ino,
        size: u64,
        new_links: u64,
        prepaid: u64,
        meter: &mut Meter,
    ) -> Result<(), Stop> {
        let links = self.tree.get(ino).map_or(0, |inode| inode.links) + new_links;
        let paid = self.journal.files.get(&ino).map_or(0, |file| file.paid);
        let added = (size + PATH_BYTES).saturating_mul(links).saturating_sub(paid);
        let total_paid = self.journal.total_paid.saturating_add(added);
        // Files that fit under the limit also fit in the report, but earlier turns may have had a higher limit.
        if total_paid > self.limit && self.tree.used() > self.limit {
            return Err(Stop::Disk);
        }
        meter.charge(prices::REPORTED_BYTE.saturating_mul(added.saturating_sub(prepaid)))?;
        self.journal.total_paid = total_paid;
        let file = self.journal.files.entry(ino).or_default();
        file.reported = true;
        file.paid += added;
        Ok(())
    }

    /// Charges for the copy that a turn's first change to a chunk makes, since the baseline shares the chunk.
    fn charge_copy(&mut self, ino: Ino, index: u64, meter: &mut Meter) -> Result<(), Stop> {
        let baseline = self.journal.baseline.as_ref().unwrap_or(&self.tree);
        if let Some(Inode { body: InodeBody::File(data), .. }) = baseline.get(ino)
            && let length @ 1.. = data.chunk_len(index)
            && self.journal.files.entry(ino).or_default().copied.insert(index)
        {
            meter.charge(length as u64 / prices::COPIED_BYTES_PER_FUEL)?;
        }
        Ok(())
    }
}
