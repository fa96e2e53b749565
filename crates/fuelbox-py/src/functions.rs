//! Host functions. A guest's call becomes an event, and waits until Python answers it.

use std::sync::mpsc::{Sender, SyncSender, sync_channel};

use fuelbox::{Cancel, FunctionCall, FunctionError, Options};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::task::Event;

type Answer = Result<Value, FunctionError>;

/// The names of host functions, and where their calls go.
pub(crate) struct Functions(pub(crate) Vec<String>, pub(crate) Sender<Event>);

impl Functions {
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, impl Fn(FunctionCall) -> Answer + use<>)> {
        self.0.iter().map(|name| {
            let events = self.1.clone();
            (name.as_str(), move |call: FunctionCall| {
                let (answer, answered) = sync_channel(1);
                let arguments = json!([call.args, call.kwargs]).to_string();
                events.send(Event::Call(Call {
                    name: call.name,
                    arguments,
                    abandoned: call.abandoned,
                    answer,
                }))?;
                answered.recv()?
            })
        })
    }

    pub(crate) fn grant(functions: Option<&Self>, options: Options) -> Options {
        functions
            .into_iter()
            .flat_map(Self::each)
            .fold(options, |options, (name, function)| options.function(name, function))
    }
}

/// A call from the guest, which waits for its answer.
#[pyclass(frozen)]
pub(crate) struct Call {
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    arguments: String,
    abandoned: Cancel,
    answer: SyncSender<Answer>,
}

#[pymethods]
impl Call {
    fn is_abandoned(&self) -> bool {
        self.abandoned.is_cancelled()
    }

    fn reply(&self, json: &str) {
        let _ = self.answer.try_send(serde_json::from_str(json).map_err(FunctionError::hidden));
    }

    fn fail(&self, message: &str, shown: bool) {
        let error = if shown { FunctionError::shown(message) } else { FunctionError::hidden(message) };
        let _ = self.answer.try_send(Err(error));
    }
}
