//! Standard input, which is either a buffer or a reader that may block.

use std::io::{self, ErrorKind, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;

use crate::errno::{CallResult, Errno};
use crate::util::copy_from;
use crate::{Promise, Watch};

/// Where standard input comes from.
pub enum Stdin {
    /// A buffer. To the guest it is a regular file: it has a size and supports seeking.
    Bytes(Arc<[u8]>),
    /// A reader. To the guest it is a pipe. It is read on a dedicated thread, and only when the program
    /// reads. If the program is stopped during a read, that thread lives until the read returns.
    Reader(Box<dyn Read + Send>),
}

#[derive(Default)]
pub(crate) enum Input {
    #[default]
    Closed,
    Bytes(Arc<[u8]>),
    /// A reader whose thread has not been started, because the program has not read yet.
    Unread(Box<dyn Read + Send>),
    /// A reader on its own thread, which serves these requests.
    Reading(mpsc::Sender<Request>),
}

/// The most bytes to read, and the promise that receives them.
type Request = (usize, Promise<io::Result<Vec<u8>>>);

impl Input {
    pub(crate) fn new(stdin: Stdin) -> Input {
        match stdin {
            Stdin::Bytes(bytes) => Input::Bytes(bytes),
            Stdin::Reader(reader) => Input::Unread(reader),
        }
    }

    /// Returns the size of the input, or `None` for a pipe.
    pub(crate) fn size(&self) -> Option<u64> {
        match self {
            Input::Bytes(bytes) => Some(bytes.len() as u64),
            _ => None,
        }
    }

    pub(crate) fn read(&mut self, offset: u64, buffer: &mut [u8], watch: &Watch) -> CallResult<usize> {
        *self = match std::mem::take(self) {
            Input::Unread(reader) => Input::Reading(spawn(reader).map_err(|_| Errno::Io)?),
            other => other,
        };
        match self {
            Input::Bytes(bytes) => Ok(copy_from(bytes, offset, buffer)),
            Input::Reading(requests) => {
                let reply = Promise::new();
                requests.send((buffer.len(), reply.clone())).map_err(|_| Errno::Io)?;
                let bytes = watch.wait(&reply)?.map_err(|_| Errno::Io)?;
                Ok(copy_from(&bytes, 0, buffer))
            }
            Input::Closed | Input::Unread(_) => Ok(0),
        }
    }
}

fn spawn(mut reader: Box<dyn Read + Send>) -> io::Result<mpsc::Sender<Request>> {
    let (sender, requests) = mpsc::channel::<Request>();
    thread::Builder::new().name("fuelbox-stdin".into()).spawn(move || {
        for (size, reply) in requests {
            let read = catch_unwind(AssertUnwindSafe(|| read_once(&mut reader, size)));
            reply.resolve(read.unwrap_or_else(|_| Err(ErrorKind::Other.into())));
        }
    })?;
    Ok(sender)
}

fn read_once(reader: &mut dyn Read, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    loop {
        match reader.read(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            count => {
                bytes.truncate(count?);
                return Ok(bytes);
            }
        }
    }
}
