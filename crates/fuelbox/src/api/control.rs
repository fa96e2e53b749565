//! How a caller follows and stops an execution while it runs.

use std::io::Read;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fuelbox_wasi::{Cancel, Sink, Stream};

use crate::sandbox::lock;
use crate::{Error, Result};

type Callback = Box<dyn FnMut(Stream, &[u8]) + Send>;

/// The caller's connection to one execution: cancellation, streamed output and streamed input.
#[derive(Default)]
pub struct Control {
    pub(crate) cancel: Cancel,
    pub(crate) on_output: Option<Callback>,
    pub(crate) stdin: Option<Box<dyn Read + Send>>,
}

impl Control {
    /// No streaming, and no way to cancel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the program, with the status `CANCELLED`, when `cancel` is cancelled.
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// Passes output to `callback` as it is written, in order, on a thread of its own. The outcome has it too.
    ///
    /// A slow callback delays neither the program nor its timeout, only the return of the outcome. A piece may end
    /// in the middle of a UTF-8 character.
    pub fn on_output(mut self, callback: impl FnMut(Stream, &[u8]) + Send + 'static) -> Self {
        self.on_output = Some(Box::new(callback));
        self
    }

    /// Reads standard input from `reader` as the program asks for it, in place of the request's `stdin`.
    pub fn stdin(mut self, reader: impl Read + Send + 'static) -> Self {
        self.stdin = Some(Box::new(reader));
        self
    }
}

/// Output that has been written and not yet delivered. The output limit bounds it.
#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    /// Each run of one stream, by its end in `bytes`.
    runs: Vec<(Stream, u32)>,
    listening: bool,
    closed: bool,
}

/// Carries output to a callback. Dropping it waits until all has been delivered.
pub(crate) struct Courier {
    shared: Arc<(Mutex<Backlog>, Condvar)>,
    thread: Option<JoinHandle<()>>,
}

impl Courier {
    pub(crate) fn start(callback: Callback) -> Result<Self> {
        let shared = Arc::<(Mutex<Backlog>, Condvar)>::default();
        let theirs = Arc::clone(&shared);
        let thread = thread::Builder::new().name("fuelbox-output".to_owned());
        let thread = thread.spawn(move || deliver(&theirs.0, &theirs.1, callback));
        let thread =
            thread.map_err(|error| Error::host(format!("cannot start a thread for output: {error}")))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub(crate) fn sink(&self) -> Sink {
        let shared = Arc::clone(&self.shared);
        Box::new(move |stream, bytes, _| {
            let mut backlog = lock(&shared.0);
            backlog.bytes.extend_from_slice(bytes);
            let end = backlog.bytes.len() as u32;
            backlog.runs.pop_if(|(last, _)| *last == stream);
            backlog.runs.push((stream, end));
            if std::mem::take(&mut backlog.listening) {
                shared.1.notify_one();
            }
            Ok(())
        })
    }
}

fn deliver(backlog: &Mutex<Backlog>, changed: &Condvar, mut callback: Callback) {
    loop {
        let idle = |backlog: &mut Backlog| {
            backlog.listening = backlog.runs.is_empty() && !backlog.closed;
            backlog.listening
        };
        let mut waiting = changed.wait_while(lock(backlog), idle).unwrap_or_else(PoisonError::into_inner);
        let (bytes, runs) = (std::mem::take(&mut waiting.bytes), std::mem::take(&mut waiting.runs));
        drop(waiting);
        if runs.is_empty() {
            return;
        }
        let mut start = 0;
        for (stream, end) in runs {
            callback(stream, &bytes[start..end as usize]);
            start = end as usize;
        }
        // A program that prints in a loop then costs one call a millisecond, and not one a line.
        drop(changed.wait_timeout_while(lock(backlog), Duration::from_millis(1), |backlog| !backlog.closed));
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        lock(&self.shared.0).closed = true;
        self.shared.1.notify_one();
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::warn!("an output callback panicked; the outcome has all of the output");
        }
    }
}
