//! One call to a plugin.

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::api::{Bytes, FunctionCall, FunctionError, HostFunction, HostFunctions, Limits, Request};

/// A function of a [`Plugin`](crate::Plugin), and what it is called with.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct PluginCall {
    /// The function's name.
    pub function: String,
    /// The positional arguments, as values.
    pub args: Vec<Value>,
    /// The keyword arguments, as values. JavaScript gets them as one more argument, an object.
    pub kwargs: Map<String, Value>,
    /// Raw data that the arguments refer to. See [`Request::buffers`].
    pub buffers: Vec<Bytes>,
    /// Limits in place of those that the plugin was loaded with, up to the policy's `max_limits`.
    pub limits: Limits,
    /// The seed of all randomness. It is drawn afresh unless the call or the policy fixes it.
    pub seed: Option<u64>,
    /// What the clock shows when the call starts. It is the present unless the call or the policy fixes it.
    pub start_time: Option<Timestamp>,
    /// Stored with the metrics. The plugin does not see it.
    pub metadata: Map<String, Value>,
    pub(super) functions: HostFunctions,
}

impl PluginCall {
    /// A call with these positional arguments.
    pub fn new(function: impl Into<String>, args: impl IntoIterator<Item = Value>) -> Self {
        Self { function: function.into(), args: args.into_iter().collect(), ..Self::default() }
    }

    /// During this call, `function` takes the place of the plugin's host function of this name, if it has one. That
    /// lets a host function know which user the call is for.
    pub fn answered_by(
        mut self,
        name: impl Into<String>,
        function: impl Fn(FunctionCall) -> Result<Value, FunctionError> + Send + Sync + 'static,
    ) -> Self {
        self.functions.insert(name.into(), HostFunction::on_thread(function));
        self
    }

    /// The function's name, and the request that stands for the call in the outcome and the metrics. Each function of
    /// each version of a plugin gets a `code_hash` of its own.
    pub(super) fn into_request(self, plugin: &str, digest: &str) -> (String, Request) {
        let Self { function, args, kwargs, buffers, limits, seed, start_time, metadata, .. } = self;
        let globals = [("args", Value::from(args)), ("kwargs", Value::from(kwargs))];
        let request = Request {
            id: format!("{plugin}.{function}").into(),
            globals: globals.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            buffers,
            limits,
            seed,
            start_time,
            metadata,
            ..Request::new(format!("{digest} {function}"))
        };
        (function, request)
    }
}
