//! The events that a background thread sends to the Python thread that is waiting for it.

use std::sync::{Mutex, PoisonError};

use fuelbox::{Cancel, FunctionCall, FunctionError, Stream};
use fuelbox_json::Meter;
use pyo3::prelude::*;
use serde_json::Value;

use crate::convert::Reply;

pub(crate) type FunctionResult = Result<Value, FunctionError>;

pub(crate) enum Event {
    Output(Stream, Vec<u8>),
    Call(Call),
    /// The last event. It has one reply for each request.
    Done(Vec<Reply>),
}

type Respond = Box<dyn FnOnce(FunctionResult) + Send>;

/// A guest's call to a host function or a tool. Python answers it with `reply`, `fail` or `refuse`.
#[pyclass(frozen)]
pub(crate) struct Call {
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    is_tool: bool,
    /// The JSON of `[args, kwargs]`.
    #[pyo3(get)]
    arguments: String,
    abandoned: Cancel,
    respond: Mutex<Option<Respond>>,
}

impl Call {
    pub(crate) fn new(
        call: FunctionCall,
        is_tool: bool,
        respond: impl FnOnce(FunctionResult) + Send + 'static,
    ) -> Self {
        let arguments = serde_json::to_string(&(call.args, call.kwargs)).expect("values serialize to JSON");
        Self {
            name: call.name,
            is_tool,
            arguments,
            abandoned: call.abandoned,
            respond: Mutex::new(Some(Box::new(respond))),
        }
    }

    fn answer(&self, result: FunctionResult) {
        if let Some(respond) = self.respond.lock().unwrap_or_else(PoisonError::into_inner).take() {
            respond(result);
        }
    }
}

#[pymethods]
impl Call {
    fn is_abandoned(&self) -> bool {
        self.abandoned.is_cancelled()
    }

    fn reply(&self, json: &str) {
        self.answer(
            fuelbox_json::parse(json.as_bytes(), &mut Meter::unlimited()).map_err(FunctionError::hidden),
        );
    }

    fn fail(&self, message: &str, shown: bool) {
        self.answer(Err(if shown { FunctionError::shown(message) } else { FunctionError::hidden(message) }));
    }

    /// Says that the arguments do not fit the tool, which has not run.
    fn refuse(&self, message: &str) {
        self.answer(Err(FunctionError::invalid_arguments(message)));
    }
}
