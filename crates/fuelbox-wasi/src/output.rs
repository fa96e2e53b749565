//! Standard output and error, under the output limit.

use crate::{Stop, Watch};

/// One of the two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Gets each write as it happens. If it blocks, it must do so through the watch.
pub type Sink = Box<dyn FnMut(Stream, &[u8], &Watch) -> Result<(), Stop> + Send>;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    sink: Option<Sink>,
    room: u64,
}

impl Output {
    pub(crate) fn new(limit: u64, sink: Option<Sink>) -> Output {
        Output { room: limit, sink, ..Output::default() }
    }

    pub(crate) fn charge(&mut self, bytes: u64) -> Result<(), Stop> {
        let fits = bytes <= self.room;
        self.room = self.room.saturating_sub(bytes);
        if fits { Ok(()) } else { Err(Stop::Output) }
    }

    /// Keeps and passes on the part that fits.
    pub(crate) fn write(&mut self, stream: Stream, bytes: &[u8], watch: &Watch) -> Result<(), Stop> {
        let part = &bytes[..self.room.min(bytes.len() as u64) as usize];
        let verdict = self.charge(bytes.len() as u64);
        match stream {
            Stream::Stdout => self.stdout.extend_from_slice(part),
            Stream::Stderr => self.stderr.extend_from_slice(part),
        }
        match &mut self.sink {
            Some(sink) if !part.is_empty() => verdict.and(sink(stream, part, watch)),
            _ => verdict,
        }
    }
}
