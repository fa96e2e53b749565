//! How a caller follows and stops an execution while it runs.

use std::borrow::Cow;
use std::io::Read;

use fuelbox_wasi::{Cancel, Stream};

use super::{Options, Tools};

pub(crate) type OutputCallback = Box<dyn FnMut(Stream, &[u8]) + Send>;

/// The caller's connection to one execution: cancellation, streamed output, streamed input and its tools.
#[derive(Default)]
pub struct Control {
    pub(crate) cancel: Cancel,
    pub(crate) on_output: Option<OutputCallback>,
    pub(crate) stdin: Option<Box<dyn Read + Send>>,
    tools: Option<Tools>,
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

    /// Gives this execution or turn these tools, in place of those of its [`Options`].
    pub fn tools(mut self, tools: Tools) -> Self {
        self.tools = Some(tools);
        self
    }

    /// The options, with this control's tools if it has any.
    pub(crate) fn apply_to<'a>(&self, options: &'a Options) -> Cow<'a, Options> {
        match &self.tools {
            Some(tools) => Cow::Owned(options.clone().tools(tools.clone())),
            None => Cow::Borrowed(options),
        }
    }
}
