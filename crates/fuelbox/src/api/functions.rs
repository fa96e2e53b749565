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
    /// The names of a tool's parameters, in order.
    #[serde(skip)]
    pub(crate) parameters: Arc<[String]>,
}

impl FunctionCall {
    /// The arguments of a call to a [`Tool`](crate::Tool), all by name, as its input schema describes them.
    pub fn input(&self) -> Map<String, Value> {
        let positional = self.parameters.iter().zip(&self.args);
        positional.chain(&self.kwargs).map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

/// The failure of a host function. The guest gets a `HostError`.
///
/// Any error converts into one, with `?`. Its text then goes to the host's log, and the guest learns only that the
/// call failed.
#[derive(Debug)]
pub struct FunctionError {
    pub(crate) message: String,
    pub(crate) kind: FailureKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FailureKind {
    Shown,
    Hidden,
    InvalidArguments,
}

impl FunctionError {
    /// A failure whose message the guest may read.
    pub fn shown(message: impl ToString) -> Self {
        Self { message: message.to_string(), kind: FailureKind::Shown }
    }

    /// A failure whose message is only for the host's log.
    pub fn hidden(message: impl ToString) -> Self {
        Self {
            message: shorten_to(&message.to_string(), MAX_LOGGED_BYTES).into_owned(),
            kind: FailureKind::Hidden,
        }
    }

    /// A [`Tool`](crate::Tool)'s refusal of its arguments, before it has done anything. The guest gets a `TypeError`
    /// with this message, and the outcome does not list the call.
    pub fn invalid_arguments(message: impl ToString) -> Self {
        Self { message: message.to_string(), kind: FailureKind::InvalidArguments }
    }
}

impl<E: std::error::Error> From<E> for FunctionError {
    fn from(error: E) -> Self {
        Self::hidden(error)
    }
}

pub(crate) type Answer = Result<Value, FunctionError>;

/// The functions that a guest may call, by name.
pub(crate) type HostFunctions = BTreeMap<String, HostFunction>;

/// Starts a call somewhere else than on the guest's thread. If that is a tokio task, it returns the task's handle.
type Start = dyn Fn(FunctionCall, Responder) -> Option<tokio::task::AbortHandle> + Send + Sync;

/// A function that the host has granted. Clones share it.
#[derive(Clone)]
pub(crate) struct HostFunction(Arc<Start>);

impl HostFunction {
    /// Each call runs on a new thread.
    pub(crate) fn on_thread(function: impl Fn(FunctionCall) -> Answer + Send + Sync + 'static) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, responder: Responder| {
            let function = Arc::clone(&function);
            let thread = std::thread::Builder::new().name("fuelbox-function".to_owned()).stack_size(8 << 20);
            // If the thread cannot start, the responder is dropped, which reports the failure.
            let _ = thread.spawn(move || responder.send(function(call)));
            None
        }))
    }

    /// Each call is a task on `runtime`.
    pub(crate) fn on_tokio<F: Future<Output = Answer> + Send + 'static>(
        runtime: tokio::runtime::Handle,
        function: impl Fn(FunctionCall) -> F + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, responder: Responder| {
            let function = Arc::clone(&function);
            Some(runtime.spawn(async move { responder.send(function(call).await) }).abort_handle())
        }))
    }

    /// Each call is handed to `forward`, on the guest's thread.
    pub(crate) fn forwarded(forward: impl Fn(FunctionCall, Responder) + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |call, responder| {
            forward(call, responder);
            None
        }))
    }

    pub(crate) fn start(&self, call: FunctionCall) -> StartedCall {
        let abandoned = Some(call.abandoned.clone());
        let answer = Promise::new();
        let task = self.0(call, Responder(Some(answer.clone())));
        StartedCall { answer, abandoned, task }
    }
}

/// A call that is under way. Dropping it before its answer has been taken abandons it.
pub(crate) struct StartedCall {
    answer: Promise<Answer>,
    abandoned: Option<Cancel>,
    task: Option<tokio::task::AbortHandle>,
}

impl StartedCall {
    /// Waits for the answer, unless the watch stops the wait first.
    pub(crate) fn wait(&mut self, watch: &Watch) -> Result<Answer, Stop> {
        watch.wait(&self.answer).inspect(|_| self.abandoned = None)
    }

    /// The answer, if it has come.
    pub(crate) fn try_take(&mut self) -> Option<Answer> {
        self.answer.try_take().inspect(|_| self.abandoned = None)
    }
}

impl Drop for StartedCall {
    fn drop(&mut self) {
        if let Some(abandoned) = &self.abandoned {
            abandoned.cancel();
            if let Some(task) = &self.task {
                task.abort();
            }
        }
    }
}

/// Where the answer to a call goes. Dropping it without an answer, as a panic does, reports a failure.
pub struct Responder(Option<Promise<Answer>>);

impl Responder {
    /// Answers the call. The program may have stopped waiting, and then nothing happens.
    pub fn send(mut self, answer: Result<Value, FunctionError>) {
        if let Some(promise) = self.0.take() {
            promise.resolve(answer);
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(promise) = &self.0 {
            promise.resolve(Err(FunctionError::hidden("it panicked or could not be started")));
        }
    }
}
