//! Passes a run's output to the caller's callback on another thread, so that a slow callback does not slow the run.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fuelbox_wasi::{Sink, Stream};

use crate::api::OutputCallback;
use crate::util::{Error, ErrorKind, Result, lock};

/// The pause after each delivery. A program that prints in a loop then costs one call a millisecond, not one a line.
const PAUSE: Duration = Duration::from_millis(1);

/// Dropping it waits until all output has been delivered.
pub(crate) struct OutputForwarder {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    pending: Mutex<Pending>,
    changed: Condvar,
}

/// Output that has been written and not yet delivered. The output limit bounds it.
#[derive(Default)]
struct Pending {
    bytes: Vec<u8>,
    /// Each stretch of `bytes` that went to one stream, by where it ends.
    stretches: Vec<(Stream, u32)>,
    /// Whether the thread is waiting for output, and so has to be woken.
    is_waiting: bool,
    is_closed: bool,
}

impl OutputForwarder {
    pub(super) fn start(callback: OutputCallback) -> Result<Self> {
        let shared = Arc::<Shared>::default();
        let thread = thread::Builder::new().name("fuelbox-output".to_owned()).spawn({
            let shared = Arc::clone(&shared);
            move || shared.deliver(callback)
        });
        let failed = |error| Error::wrap(ErrorKind::HostFault, "cannot start a thread for output: ", error);
        Ok(Self { shared, thread: Some(thread.map_err(failed)?) })
    }

    pub(super) fn sink(&self) -> Sink {
        let shared = Arc::clone(&self.shared);
        Box::new(move |stream, bytes, _| {
            let mut pending = lock(&shared.pending);
            pending.bytes.extend_from_slice(bytes);
            let end = pending.bytes.len() as u32;
            pending.stretches.pop_if(|(last, _)| *last == stream);
            pending.stretches.push((stream, end));
            if std::mem::take(&mut pending.is_waiting) {
                shared.changed.notify_one();
            }
            Ok(())
        })
    }
}

impl Shared {
    fn deliver(&self, mut callback: OutputCallback) {
        loop {
            let has_nothing = |pending: &mut Pending| {
                pending.is_waiting = pending.stretches.is_empty() && !pending.is_closed;
                pending.is_waiting
            };
            let mut pending = self
                .changed
                .wait_while(lock(&self.pending), has_nothing)
                .unwrap_or_else(PoisonError::into_inner);
            let bytes = std::mem::take(&mut pending.bytes);
            let stretches = std::mem::take(&mut pending.stretches);
            drop(pending);
            if stretches.is_empty() {
                return;
            }
            let mut start = 0;
            for (stream, end) in stretches {
                callback(stream, &bytes[start..end as usize]);
                start = end as usize;
            }
            drop(self.changed.wait_timeout_while(lock(&self.pending), PAUSE, |pending| !pending.is_closed));
        }
    }
}

impl Drop for OutputForwarder {
    fn drop(&mut self) {
        lock(&self.shared.pending).is_closed = true;
        self.shared.changed.notify_one();
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::warn!("an output callback panicked; the outcome has all of the output");
        }
    }
}
