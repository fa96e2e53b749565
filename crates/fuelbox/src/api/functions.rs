//! Functions of the host that a guest may call.

use std::collections::BTreeMap;
use std::sync::Arc;

use fuelbox_wasi::{Cancel, Promise, Stop, Watch};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::util::shorten_to;

/// A message for the log may quote the guest's arguments, so its middle is cut out beyond this length.
const MAX_LOGGED_BYTES: usize = 8 << 10;

/// The arguments of a call from the guest, which are untrusted.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct FunctionCall {
    /// The name that the function was registered under.
    pub name: String,
    /// The positional arguments, as values.
    pub args: Vec<Value>,
    /// The keyword arguments, as values.
    pub kwargs: Map<String, Value>,
    /// Cancelled once the program no longer waits for the answer.
    #[serde(skip)]
    pub abandoned: Cancel,
}

/// The failure of a host function. The guest gets a `HostError`.
///
/// Any error converts into one, with `?`. Its text then goes to the host's log, and the guest learns only that the
/// call failed.
#[derive(Debug)]
pub struct FunctionError {
    pub(crate) message: String,
    pub(crate) shown: bool,
}

impl FunctionError {
    /// A failure whose message the guest may read.
    pub fn shown(message: impl ToString) -> Self {
        Self { message: message.to_string(), shown: true }
    }

    /// A failure whose message is only for the host's log.
    pub fn hidden(message: impl ToString) -> Self {
        Self { message: shorten_to(&message.to_string(), MAX_LOGGED_BYTES).into_owned(), shown: false }
    }
}

impl<E: std::error::Error> From<E> for FunctionError {
    fn from(error: E) -> Self {
        Self::hidden(error)
    }
}

type Answer = Result<Value, FunctionError>;

/// The functions that a guest may call, by name.
pub(crate) type HostFunctions = BTreeMap<String, HostFunction>;

/// Starts a call somewhere else than on the guest's thread. If that is a tokio task, it returns the task's handle.
type Start = dyn Fn(FunctionCall, Reply) -> Option<tokio::task::AbortHandle> + Send + Sync;

/// A function that the host has granted. Clones share it.
#[derive(Clone)]
pub(crate) struct HostFunction(Arc<Start>);

impl HostFunction {
    /// Each call runs on a new thread.
    pub(crate) fn on_thread(function: impl Fn(FunctionCall) -> Answer + Send + Sync + 'static) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, reply: Reply| {
            let function = Arc::clone(&function);
            let thread = std::thread::Builder::new().name("fuelbox-function".to_owned()).stack_size(8 << 20);
            // If the thread cannot start, the reply is dropped, which reports the failure.
            let _ = thread.spawn(move || reply.send(function(call)));
            None
        }))
    }

    /// Each call is a task on `runtime`.
    pub(crate) fn on_tokio<F: Future<Output = Answer> + Send + 'static>(
        runtime: tokio::runtime::Handle,
        function: impl Fn(FunctionCall) -> F + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, reply: Reply| {
            let function = Arc::clone(&function);
            Some(runtime.spawn(async move { reply.send(function(call).await) }).abort_handle())
        }))
    }

    /// Calls the function and waits for it, unless the run is stopped first.
    pub(crate) fn call(&self, call: FunctionCall, watch: &Watch) -> Result<Answer, Stop> {
        let abandoned = call.abandoned.clone();
        let promise = Promise::new();
        let task = self.0(call, Reply(promise.clone()));
        watch.wait(&promise).inspect_err(|_| {
            abandoned.cancel();
            if let Some(task) = task {
                task.abort();
            }
        })
    }
}

/// Where a call's answer goes. Dropping it without an answer, as a panic does, reports a failure.
struct Reply(Promise<Answer>);

impl Reply {
    fn send(self, answer: Answer) {
        self.0.resolve(answer);
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.0.resolve(Err(FunctionError::hidden("it panicked or could not be started")));
    }
}
