//! One tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MAX_NAME_BYTES;
use super::signature::identifier;
use crate::api::{FunctionCall, FunctionError, HostFunction, Responder};

/// A function of the host, with what a program and its author need to know to call it. See [`Tools`](crate::Tools).
#[derive(Clone)]
pub struct Tool {
    pub(crate) declaration: Declaration,
    pub(crate) function: HostFunction,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Declaration {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) style: CallStyle,
    pub(crate) input_schema: Option<Value>,
    pub(crate) output_schema: Option<Value>,
    pub(crate) parameters: Vec<String>,
}

/// How a program calls a tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CallStyle {
    /// The call returns the value.
    #[default]
    Plain,
    /// The call returns a coroutine, or in JavaScript a promise.
    Async,
    /// As `Async`, except that Python code which does not use asyncio gets the value at once.
    Either,
}

impl Tool {
    /// A plain tool. Each call runs on a thread of its own, and is left to finish if the program is stopped.
    pub fn new(
        name: impl Into<String>,
        function: impl Fn(FunctionCall) -> Result<Value, FunctionError> + Send + Sync + 'static,
    ) -> Self {
        Self::from_parts(name.into(), HostFunction::on_thread(function))
    }

    /// A tool that the program awaits. Each call is a task on `runtime`, and is aborted if the program is stopped.
    pub fn new_async<F: Future<Output = Result<Value, FunctionError>> + Send + 'static>(
        name: impl Into<String>,
        runtime: tokio::runtime::Handle,
        function: impl Fn(FunctionCall) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::from_parts(name.into(), HostFunction::on_tokio(runtime, function)).style(CallStyle::Async)
    }

    /// A plain tool that is answered from elsewhere, such as another process. `forward` runs on the program's thread,
    /// so it must pass the call on and return at once.
    pub fn forwarded(
        name: impl Into<String>,
        forward: impl Fn(FunctionCall, Responder) + Send + Sync + 'static,
    ) -> Self {
        Self::from_parts(name.into(), HostFunction::forwarded(forward))
    }

    fn from_parts(name: String, function: HostFunction) -> Self {
        Self { declaration: Declaration { name, ..Declaration::default() }, function }
    }

    /// The nearest name that code can call a tool by, such as `get_weather` for `get-weather`.
    pub fn usable_name(name: &str) -> String {
        let mut usable = identifier(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        usable.truncate(MAX_NAME_BYTES);
        usable
    }

    /// Sets what the tool does, which becomes its docstring.
    #[must_use]
    pub fn description(mut self, text: impl Into<String>) -> Self {
        self.declaration.description = text.into();
        self
    }

    /// Sets how a program calls it.
    #[must_use]
    pub fn style(mut self, style: CallStyle) -> Self {
        self.declaration.style = style;
        self
    }

    /// Gives it a signature, from the JSON Schema of an object: a parameter for each property, the required ones first.
    ///
    /// A call with a missing, unknown or wrongly typed argument raises a `TypeError` and never reaches the tool.
    /// Other keywords, such as `minimum`, are left for the tool to check. The tool gets plain JSON: tuples and sets as
    /// lists, and dates, paths and UUIDs as text. [`FunctionCall::input`] has the arguments by name.
    #[must_use]
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.declaration.input_schema = Some(schema);
        self
    }

    /// Describes what it returns, as a JSON Schema. Only the stubs use it.
    #[must_use]
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.declaration.output_schema = Some(schema);
        self
    }

    /// Names the parameters of a tool that has no input schema, and so checks its own arguments.
    #[must_use]
    pub fn parameters(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.declaration.parameters = names.into_iter().map(Into::into).collect();
        self
    }
}
