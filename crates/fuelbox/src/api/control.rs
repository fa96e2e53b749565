//! How a caller follows and stops an execution while it runs.

use std::io::Read;

use fuelbox_wasi::{Cancel, Stream};

pub(crate) type OutputCallback = Box<dyn FnMut(Stream, &[u8]) + Send>;

/// The caller's connection to one execution: cancellation, streamed output and streamed input.
#[derive(Default)]
pub struct Control {
    pub(crate) cancel: Cancel,
    pub(crate) on_output: Option<OutputCallback>,
    pub(crate) stdin: Option<Box<dyn Read + Send>>,
}

impl Control {
    /// A control that streams nothing and cannot be cancelled.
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
