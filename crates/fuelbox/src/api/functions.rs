//! Functions of the host that a guest may call.

use std::collections::BTreeMap;
use std::sync::Arc;

use fuelbox_wasi::{Cancel, Promise, Stop, Watch};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The most calls in one execution or turn.
const MAX_CALLS: u32 = 10_000;
/// The most JSON in a call, and in a reply.
const MAX_BYTES: usize = 16 << 20;

/// The arguments of a call from the guest, which are untrusted.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct FunctionCall {
    /// The name that the function was registered under.
    pub name: String,
    /// The positional arguments, as values.
    #[serde(deserialize_with = "crate::guest_json::list")]
    pub args: Vec<Value>,
    /// The keyword arguments, as values.
    #[serde(deserialize_with = "crate::guest_json::object")]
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
    message: String,
    shown: bool,
}

impl FunctionError {
    /// A failure whose message the guest may read.
    pub fn shown(message: impl ToString) -> Self {
        Self { message: message.to_string(), shown: true }
    }

    /// A failure whose message is only for the host's log.
    pub fn hidden(message: impl ToString) -> Self {
        Self { message: message.to_string(), shown: false }
    }
}

impl<E: std::error::Error> From<E> for FunctionError {
    fn from(error: E) -> Self {
        Self::hidden(error)
    }
}

type Answer = Result<Value, FunctionError>;
type Abort = Option<tokio::task::AbortHandle>;

/// Resolves the promise when it is dropped, so that a panic is an answer too.
struct Reply(Promise<Answer>);

impl Drop for Reply {
    fn drop(&mut self) {
        self.0.resolve(Err(FunctionError::hidden("it panicked or could not be started")));
    }
}

#[derive(Clone)]
pub(crate) struct Function(Arc<dyn Fn(FunctionCall, Reply) -> Abort + Send + Sync>);

impl Function {
    pub(crate) fn blocking(function: impl Fn(FunctionCall) -> Answer + Send + Sync + 'static) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, reply: Reply| {
            let function = Arc::clone(&function);
            let thread = std::thread::Builder::new().name("fuelbox-function".to_owned()).stack_size(8 << 20);
            drop(thread.spawn(move || reply.send(function(call))));
            None
        }))
    }

    pub(crate) fn spawning<F: Future<Output = Answer> + Send + 'static>(
        runtime: tokio::runtime::Handle,
        function: impl Fn(FunctionCall) -> F + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        Self(Arc::new(move |call, reply: Reply| {
            let function = Arc::clone(&function);
            Some(runtime.spawn(async move { reply.send(function(call).await) }).abort_handle())
        }))
    }
}

impl Reply {
    fn send(self, answer: Answer) {
        self.0.resolve(answer);
    }
}

/// The functions of one run, and how often they have been called.
#[derive(Default)]
pub(crate) struct Calls {
    functions: BTreeMap<String, Function>,
    made: u32,
}

impl Calls {
    pub(crate) fn new(functions: BTreeMap<String, Function>) -> Self {
        Self { functions, made: 0 }
    }

    /// Answers a call from the guest with `{"value": …}` or `{"error": "…"}`.
    pub(crate) fn answer(&mut self, message: &[u8], watch: &Watch) -> Result<String, Stop> {
        let reply = match self.find(message) {
            Ok((function, call)) => invoke(function, call, watch)?,
            Err(refusal) => Err(refusal),
        };
        let reply =
            reply.map(|value| json!({ "value": value }).to_string()).and_then(|reply| match reply.len() {
                0..=MAX_BYTES => Ok(reply),
                _ => Err("the host function's reply is larger than 16 MB".to_owned()),
            });
        Ok(reply.unwrap_or_else(|error| json!({ "error": error }).to_string()))
    }

    fn find(&mut self, message: &[u8]) -> Result<(&Function, FunctionCall), String> {
        self.made = self.made.saturating_add(1);
        if self.made > MAX_CALLS {
            return Err(format!("a run may call host functions at most {MAX_CALLS} times"));
        }
        if message.len() > MAX_BYTES {
            return Err("the arguments of a host function may take at most 16 MB".to_owned());
        }
        // The arguments take much memory once parsed, so only those of a function that is granted are.
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let bad = |error| format!("a bad call: {error}");
        let Named { name } = serde_json::from_slice(message).map_err(bad)?;
        let missing =
            || format!("the host has not granted a function named {}", crate::strict::shorten(&name));
        Ok((self.functions.get(&name).ok_or_else(missing)?, serde_json::from_slice(message).map_err(bad)?))
    }
}

fn invoke(function: &Function, call: FunctionCall, watch: &Watch) -> Result<Result<Value, String>, Stop> {
    let (name, abandoned, promise) = (call.name.clone(), call.abandoned.clone(), Promise::new());
    let task = function.0(call, Reply(promise.clone()));
    let answer = watch.wait(&promise).inspect_err(|_| {
        abandoned.cancel();
        task.inspect(|task| task.abort());
    })?;
    Ok(answer.map_err(|FunctionError { message, shown }| {
        if shown {
            return message;
        }
        tracing::warn!(function = name, "a host function failed: {message}");
        format!("the host function {name} failed")
    }))
}
