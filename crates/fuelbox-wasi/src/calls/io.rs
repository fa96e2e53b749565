//! The calls that read, write and seek.

use std::ops::Range;

use super::CallCtx;
use super::abi::{APPEND, NONBLOCK};
use super::memory::METERED_CHUNK;
use crate::errno::{CallResult, Errno, require};
use crate::fs::{Content, Device, PipeState, Target};
use crate::{Stream, prices};

// The values of WASI's `whence`.
const SEEK_SET: u32 = 0;
const SEEK_CUR: u32 = 1;
const SEEK_END: u32 = 2;

/// The source or destination of a descriptor's reads and writes.
enum Endpoint {
    Stdin,
    Output(Stream),
    File(Content),
    Pipe(Content),
}

impl CallCtx<'_> {
    fn endpoint(&self, fd: u32) -> CallResult<Endpoint> {
        let descriptor = self.fs.descriptors.get(fd)?;
        match &descriptor.target {
            Target::Stdin => Ok(Endpoint::Stdin),
            Target::Output(stream) => Ok(Endpoint::Output(*stream)),
            Target::OpenFile(open_file) if descriptor.is_pipe => open_file.content().map(Endpoint::Pipe),
            Target::OpenFile(open_file) => open_file.content().map(Endpoint::File),
            Target::Saved { .. } | Target::Stale => Err(Errno::Badf.into()),
        }
    }

    fn is_pipe(&self, endpoint: &Endpoint) -> bool {
        match endpoint {
            Endpoint::Stdin => self.process.input.size().is_none(),
            Endpoint::Output(_) | Endpoint::Pipe(_) => true,
            Endpoint::File(_) => false,
        }
    }

    /// Returns the offset at which a read or write starts: the explicit offset of `fd_pread` or `fd_pwrite`,
    /// or else the descriptor's own.
    fn start(&self, fd: u32, endpoint: &Endpoint, explicit_offset: Option<u64>) -> CallResult<u64> {
        let Some(offset) = explicit_offset else { return Ok(self.fs.descriptors.get(fd)?.offset) };
        require(!self.is_pipe(endpoint), Errno::Spipe)?;
        require(i64::try_from(offset).is_ok(), Errno::Inval)?;
        Ok(offset)
    }

    /// Sets the descriptor's offset. Pipes and devices have no offset, so for them this does nothing.
    fn set_offset(&mut self, fd: u32, endpoint: &Endpoint, offset: u64) -> CallResult {
        if !self.is_pipe(endpoint) && !matches!(endpoint, Endpoint::File(Content::Device(_))) {
            self.fs.descriptors.update_shared(fd, |descriptor| descriptor.offset = offset)?;
        }
        Ok(())
    }

    /// Fails if `fd` is an end of a pipe that cannot be read or written now.
    fn check_pipe(&self, fd: u32) -> CallResult {
        let end = self.fs.descriptors.get(fd)?;
        match end.is_pipe.then(|| self.fs.pipe_state(end)) {
            Some(PipeState::Blocked) if end.flags & NONBLOCK != 0 => Err(Errno::Again.into()),
            Some(PipeState::Blocked) => Err(Errno::Inprogress.into()),
            Some(PipeState::Closed) => require(end.read, Errno::Pipe),
            Some(PipeState::Ready) | None => Ok(()),
        }
    }

    fn read(
        &mut self,
        fd: u32,
        iovecs: u32,
        count: u32,
        explicit_offset: Option<u64>,
        out: u32,
    ) -> CallResult {
        let endpoint = self.endpoint(fd)?;
        let start = self.start(fd, &endpoint, explicit_offset)?;
        require(self.fs.descriptors.get(fd)?.read, Errno::Badf)?;
        self.check_pipe(fd)?;
        let mut total = 0;
        for range in split_for_metering(self.memory.read_iovecs(iovecs, count, &mut self.meter)?) {
            let buffer = &mut self.memory.0[range.clone()];
            let offset = start + total as u64;
            let count = match &endpoint {
                Endpoint::Stdin => {
                    if self.process.input.size().is_none() {
                        self.meter.charge(prices::PIPE_READ)?;
                    }
                    self.process.input.read(offset, buffer, self.meter.watch)?
                }
                Endpoint::Output(_) => return Err(Errno::Badf.into()),
                Endpoint::File(Content::Device(Device::Zero)) => {
                    buffer.fill(0);
                    buffer.len()
                }
                Endpoint::File(Content::Device(Device::Random)) => {
                    self.random.fill(buffer, &mut self.meter)?;
                    buffer.len()
                }
                Endpoint::File(content) => self.fs.read_at(content, offset, buffer, &mut self.meter)?,
                Endpoint::Pipe(content) => self.fs.read_pipe(fd, content, buffer, &mut self.meter)?,
            };
            self.meter.charge_each(prices::BYTE, count)?;
            total += count;
            // A pipe is read only once per call. A second read could block although there are bytes to
            // return.
            if count < range.len() || self.is_pipe(&endpoint) {
                break;
            }
        }
        if explicit_offset.is_none() {
            self.set_offset(fd, &endpoint, start + total as u64)?;
        }
        self.memory.write_size(out, total)
    }

    fn write(
        &mut self,
        fd: u32,
        iovecs: u32,
        count: u32,
        explicit_offset: Option<u64>,
        out: u32,
    ) -> CallResult {
        let descriptor = self.fs.descriptors.get(fd)?;
        require(descriptor.write, Errno::Badf)?;
        let endpoint = self.endpoint(fd)?;
        let mut start = self.start(fd, &endpoint, explicit_offset)?;
        self.check_pipe(fd)?;
        let buffers = self.memory.read_iovecs(iovecs, count, &mut self.meter)?;
        // As on Linux, the append flag overrides even an explicit offset.
        if let Endpoint::File(content) | Endpoint::Pipe(content) = &endpoint
            && (descriptor.flags & APPEND != 0 || descriptor.is_pipe)
            && !buffers.is_empty()
        {
            start = self.fs.size(content, &mut self.meter)?;
        }
        let mut total = 0;
        for range in split_for_metering(buffers) {
            let bytes = &self.memory.0[range];
            self.meter.charge_each(prices::BYTE, bytes.len())?;
            match &endpoint {
                Endpoint::Stdin => return Err(Errno::Badf.into()),
                Endpoint::Output(stream) => self.process.output.write(*stream, bytes, self.meter.watch)?,
                Endpoint::File(content) | Endpoint::Pipe(content) => {
                    self.fs.write_at(content, start + total as u64, bytes, &mut self.meter)?
                }
            }
            total += bytes.len();
        }
        if explicit_offset.is_none() {
            self.set_offset(fd, &endpoint, start + total as u64)?;
        }
        self.memory.write_size(out, total)
    }
}

/// Splits the buffers into ranges of at most [`METERED_CHUNK`] bytes.
fn split_for_metering(buffers: Vec<Range<usize>>) -> impl Iterator<Item = Range<usize>> {
    buffers.into_iter().flat_map(|Range { start, end }| {
        (start..end).step_by(METERED_CHUNK).map(move |from| from..end.min(from.saturating_add(METERED_CHUNK)))
    })
}

pub(super) fn fd_read(ctx: &mut CallCtx, fd: u32, iovecs: u32, count: u32, out: u32) -> CallResult {
    ctx.read(fd, iovecs, count, None, out)
}

pub(super) fn fd_pread(
    ctx: &mut CallCtx,
    fd: u32,
    iovecs: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> CallResult {
    ctx.read(fd, iovecs, count, Some(offset), out)
}

pub(super) fn fd_write(ctx: &mut CallCtx, fd: u32, iovecs: u32, count: u32, out: u32) -> CallResult {
    ctx.write(fd, iovecs, count, None, out)
}

pub(super) fn fd_pwrite(
    ctx: &mut CallCtx,
    fd: u32,
    iovecs: u32,
    count: u32,
    offset: u64,
    out: u32,
) -> CallResult {
    ctx.write(fd, iovecs, count, Some(offset), out)
}

pub(super) fn fd_seek(ctx: &mut CallCtx, fd: u32, distance: u64, whence: u32, out: u32) -> CallResult {
    let endpoint = ctx.endpoint(fd).map_err(|_| Errno::Badf)?;
    require(!ctx.is_pipe(&endpoint), Errno::Spipe)?;
    let origin = match whence {
        SEEK_SET => 0,
        SEEK_CUR => ctx.fs.descriptors.get(fd)?.offset,
        SEEK_END => ctx.stat(fd)?.size,
        _ => return Err(Errno::Inval.into()),
    };
    let offset = origin.checked_add_signed(distance.cast_signed()).filter(|&to| i64::try_from(to).is_ok());
    ctx.set_offset(fd, &endpoint, offset.ok_or(Errno::Inval)?)?;
    ctx.memory.write(out, &ctx.fs.descriptors.get(fd)?.offset.to_le_bytes())
}

pub(super) fn fd_tell(ctx: &mut CallCtx, fd: u32, out: u32) -> CallResult {
    fd_seek(ctx, fd, 0, SEEK_CUR, out)
}
