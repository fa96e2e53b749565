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

/// A callback that receives each write as it happens. If it has to block, it must do so through the
/// [`Watch`], so that the deadline and cancellation still apply.
pub type Sink = Box<dyn FnMut(Stream, &[u8], &Watch) -> Result<(), Stop> + Send>;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    sink: Option<Sink>,
    /// The bytes left under the output limit.
    remaining: u64,
}

impl Output {
    pub(crate) fn new(limit: u64, sink: Option<Sink>) -> Output {
        Output { remaining: limit, sink, ..Output::default() }
    }

    pub(crate) fn charge(&mut self, bytes: u64) -> Result<(), Stop> {
        let fits = bytes <= self.remaining;
        self.remaining = self.remaining.saturating_sub(bytes);
        if fits { Ok(()) } else { Err(Stop::Output) }
    }

    /// Stores the part of `bytes` that fits under the limit and passes it to the sink. Fails if any byte did
    /// not fit.
    pub(crate) fn write(&mut self, stream: Stream, bytes: &[u8], watch: &Watch) -> Result<(), Stop> {
        let part = &bytes[..self.remaining.min(bytes.len() as u64) as usize];
        let charged = self.charge(bytes.len() as u64);
        match stream {
            Stream::Stdout => self.stdout.extend_from_slice(part),
            Stream::Stderr => self.stderr.extend_from_slice(part),
        }
        match &mut self.sink {
            Some(sink) if !part.is_empty() => charged.and(sink(stream, part, watch)),
            _ => charged,
        }
    }
}
