//! Tools that are written in Python. A guest's call becomes an event, and the guest goes on until it needs the answer.

use std::sync::mpsc::{Sender, channel};

use fuelbox::{CallStyle, Result, Tool};
use pyo3::prelude::*;

use crate::errors::to_py_err;
use crate::event::{Call, Event};

/// What the engine needs to know of a `fuelbox.Tools`. Python checks the arguments itself.
#[pyclass(frozen)]
pub(crate) struct Tools {
    /// Each tool's name, whether it is async, and the names of its parameters.
    declared: Vec<(String, bool, Vec<String>)>,
    stubs: String,
    wait_s: f64,
}

#[pymethods]
impl Tools {
    #[new]
    fn new(declared: Vec<(String, bool, Vec<String>)>, stubs: String, wait_s: f64) -> PyResult<Self> {
        let tools = Self { declared, stubs, wait_s };
        tools.sending_to(&channel().0).map_err(to_py_err)?;
        Ok(tools)
    }
}

impl Tools {
    /// The tools, with their calls sent on this channel.
    pub(crate) fn for_task(&self, events: &Sender<Event>) -> fuelbox::Tools {
        self.sending_to(events).expect("they were checked when Python made them")
    }

    fn sending_to(&self, events: &Sender<Event>) -> Result<fuelbox::Tools> {
        let tools = self.declared.iter().map(|(name, is_async, parameters)| {
            let events = events.clone();
            let tool = Tool::forwarded(name, move |call, responder| {
                // If Python no longer listens, the responder is dropped, which fails the call.
                let _ = events.send(Event::Call(Call::new(call, true, |result| responder.send(result))));
            });
            tool.style(if *is_async { CallStyle::Async } else { CallStyle::Plain }).parameters(parameters)
        });
        fuelbox::Tools::new(tools)?.with_stubs(&self.stubs)?.wait_s(self.wait_s)
    }
}
