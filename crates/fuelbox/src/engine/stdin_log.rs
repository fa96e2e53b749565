//! What a program has read from a streamed stdin, for its audit. Fuel depends on the size of each read.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use crate::api::Bytes;
use crate::util::lock;

/// An audit stores at most this much input.
pub(super) const MAX_AUDITED_BYTES: usize = 48 << 20;
/// What each read counts for beyond its bytes. This bounds the number of reads.
const READ_OVERHEAD: usize = 64;

/// It is empty unless stdin is a stream that is being recorded. Clones share it.
#[derive(Default, Clone)]
pub(crate) struct StdinLog(Arc<Mutex<Option<Reads>>>);

#[derive(Default)]
pub(super) struct Reads {
    pub(super) each: VecDeque<Bytes>,
    /// Their size with the overhead. Recording stops once this has passed [`MAX_AUDITED_BYTES`].
    pub(super) size: usize,
}

impl StdinLog {
    /// Wraps a reader, so that what is read from it is logged.
    pub(super) fn record(&self, reader: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        *lock(&self.0) = Some(Reads::default());
        Box::new(Recorder { reader, log: self.clone() })
    }

    pub(super) fn was_read(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|reads| !reads.each.is_empty())
    }

    pub(super) fn take(&self) -> Option<Reads> {
        lock(&self.0).take()
    }
}

struct Recorder {
    reader: Box<dyn Read + Send>,
    log: StdinLog,
}

impl Read for Recorder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.reader.read(buffer);
        let count = *result.as_ref().unwrap_or(&0);
        if let Some(reads) = lock(&self.log.0).as_mut().filter(|reads| reads.size <= MAX_AUDITED_BYTES) {
            reads.each.push_back(buffer[..count].into());
            reads.size += count + READ_OVERHEAD;
        }
        result
    }
}

/// Gives the logged reads again, one at a time.
pub(crate) struct Playback(pub(crate) VecDeque<Bytes>);

impl Read for Playback {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0.pop_front().unwrap_or_default()).read(buffer)
    }
}
