//! The events that a background thread sends to the Python thread that is waiting for it.

use std::sync::mpsc::SyncSender;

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

/// A guest's call to a host function. The guest is blocked until Python calls `reply` or `fail`.
#[pyclass(frozen)]
pub(crate) struct Call {
    #[pyo3(get)]
    name: String,
    /// The JSON of `[args, kwargs]`.
    #[pyo3(get)]
    arguments: String,
    abandoned: Cancel,
    result_sender: SyncSender<FunctionResult>,
}

impl Call {
    pub(crate) fn new(call: FunctionCall, result_sender: SyncSender<FunctionResult>) -> Self {
        let arguments = serde_json::to_string(&(call.args, call.kwargs)).expect("values serialize to JSON");
        Self { name: call.name, arguments, abandoned: call.abandoned, result_sender }
    }
}

#[pymethods]
impl Call {
    fn is_abandoned(&self) -> bool {
        self.abandoned.is_cancelled()
    }

    fn reply(&self, json: &str) {
        let value = fuelbox_json::parse(json.as_bytes(), &mut Meter::unlimited());
        let _ = self.result_sender.try_send(value.map_err(FunctionError::hidden));
    }

    fn fail(&self, message: &str, shown: bool) {
        let error = if shown { FunctionError::shown(message) } else { FunctionError::hidden(message) };
        let _ = self.result_sender.try_send(Err(error));
    }
}
