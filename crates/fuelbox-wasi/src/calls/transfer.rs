//! Reading, writing and seeking.

use std::ops::Range;

use super::Guest;
use super::memory::STEP;
use super::records::APPEND;
use crate::errno::{Answer, Errno, require};
use crate::fs::{Content, Device, Target};
use crate::{Stream, prices};

/// What a descriptor moves bytes to or from.
enum Channel {
    Stdin,
    Output(Stream),
    File(Content),
}

impl Guest<'_> {
    fn channel(&self, fd: u32) -> Answer<Channel> {
        match &self.fs.descriptors.get(fd)?.target {
            Target::Stdin => Ok(Channel::Stdin),
            Target::Output(stream) => Ok(Channel::Output(*stream)),
            Target::Opened(opened) => opened.content().map(Channel::File),
            Target::Saved { .. } | Target::Lost => Err(Errno::Badf.into()),
        }
    }

    fn is_pipe(&self, channel: &Channel) -> bool {
        match channel {
            Channel::Stdin => self.process.input.size().is_none(),
            Channel::Output(_) => true,
            Channel::File(_) => false,
        }
    }

    /// The offset that a transfer starts at: the one given, or else the descriptor's own.
    fn start(&self, fd: u32, channel: &Channel, given: Option<u64>) -> Answer<u64> {
        let Some(offset) = given else { return Ok(self.fs.descriptors.get(fd)?.offset) };
        require(!self.is_pipe(channel), Errno::Spipe)?;
        require(i64::try_from(offset).is_ok(), Errno::Inval)?;
        Ok(offset)
    }

    fn advance(&mut self, fd: u32, channel: &Channel, offset: u64) -> Answer {
        if !self.is_pipe(channel) && !matches!(channel, Channel::File(Content::Device(_))) {
            self.fs.descriptors.get_mut(fd)?.offset = offset;
        }
        Ok(())
    }

    fn read(&mut self, fd: u32, vectors: u32, count: u32, given: Option<u64>, out: u32) -> Answer {
        let channel = self.channel(fd)?;
        let start = self.start(fd, &channel, given)?;
        require(self.fs.descriptors.get(fd)?.read, Errno::Badf)?;
        let mut total = 0;
        for range in steps(self.memory.buffers(vectors, count, &mut self.meter)?) {
            let (buffer, offset) = (&mut self.memory.0[range.clone()], start + total as u64);
            let count = match &channel {
                Channel::Stdin => self.process.input.read(offset, buffer, self.meter.watch)?,
                Channel::Output(_) => return Err(Errno::Badf.into()),
                Channel::File(Content::Device(Device::Zero)) => {
                    buffer.fill(0);
                    buffer.len()
                }
                Channel::File(Content::Device(Device::Random)) => {
                    self.random.fill(buffer, &mut self.meter)?;
                    buffer.len()
                }
                Channel::File(content) => self.fs.read_at(content, offset, buffer, &mut self.meter)?,
            };
            self.meter.charge_each(prices::BYTE, count)?;
            total += count;
            // A second read of a pipe could block, with bytes already in hand.
            if count < range.len() || self.is_pipe(&channel) {
                break;
            }
        }
        if given.is_none() {
            self.advance(fd, &channel, start + total as u64)?;
        }
        self.memory.put_size(out, total)
    }

    fn write(&mut self, fd: u32, vectors: u32, count: u32, given: Option<u64>, out: u32) -> Answer {
        let descriptor = self.fs.descriptors.get(fd)?;
        require(descriptor.write, Errno::Badf)?;
        let channel = self.channel(fd)?;
        let mut start = self.start(fd, &channel, given)?;
        let buffers = self.memory.buffers(vectors, count, &mut self.meter)?;
        // As on Linux, appending overrides even an offset that is given.
        if let Channel::File(content) = &channel
            && descriptor.flags & APPEND != 0
            && !buffers.is_empty()
        {
            start = self.fs.size(content, &mut self.meter)?;
        }
        let mut total = 0;
        for range in steps(buffers) {
            let bytes = &self.memory.0[range];
            self.meter.charge_each(prices::BYTE, bytes.len())?;
            match &channel {
                Channel::Stdin => return Err(Errno::Badf.into()),
                Channel::Output(stream) => self.process.output.write(*stream, bytes, self.meter.watch)?,
                Channel::File(content) => {
                    self.fs.write_at(content, start + total as u64, bytes, &mut self.meter)?
                }
            }
            total += bytes.len();
        }
        if given.is_none() {
            self.advance(fd, &channel, start + total as u64)?;
        }
        self.memory.put_size(out, total)
    }
}

fn steps(buffers: Vec<Range<usize>>) -> impl Iterator<Item = Range<usize>> {
    buffers.into_iter().flat_map(|Range { start, end }| {
        (start..end).step_by(STEP).map(move |from| from..end.min(from.saturating_add(STEP)))
    })
}

pub(super) fn fd_read(guest: &mut Guest, fd: u32, vectors: u32, count: u32, out: u32) -> Answer {
    guest.read(fd, vectors, count, None, out)
}

pub(super) fn fd_pread(
    guest: &mut Guest,
    fd: u32,
    vectors: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> Answer {
    guest.read(fd, vectors, count, Some(offset), out)
}

pub(super) fn fd_write(guest: &mut Guest, fd: u32, vectors: u32, count: u32, out: u32) -> Answer {
    guest.write(fd, vectors, count, None, out)
}

pub(super) fn fd_pwrite(
    guest: &mut Guest,
    fd: u32,
    vectors: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> Answer {
    guest.write(fd, vectors, count, Some(offset), out)
}

pub(super) fn fd_seek(guest: &mut Guest, fd: u32, distance: u64, whence: u32, out: u32) -> Answer {
    let channel = guest.channel(fd).map_err(|_| Errno::Badf)?;
    require(!guest.is_pipe(&channel), Errno::Spipe)?;
    let origin = match whence {
        0 => 0,
        1 => guest.fs.descriptors.get(fd)?.offset,
        2 => guest.stat(fd)?.size,
        _ => return Err(Errno::Inval.into()),
    };
    let offset = origin.checked_add_signed(distance.cast_signed()).filter(|&to| i64::try_from(to).is_ok());
    guest.advance(fd, &channel, offset.ok_or(Errno::Inval)?)?;
    guest.memory.put(out, &guest.fs.descriptors.get(fd)?.offset.to_le_bytes())
}

pub(super) fn fd_tell(guest: &mut Guest, fd: u32, out: u32) -> Answer {
    fd_seek(guest, fd, 0, 1, out)
}
