//! Host functions that are written in Python. A guest's call becomes an event, and blocks until Python answers it.

use std::sync::mpsc::{Sender, sync_channel};

use fuelbox::{FunctionCall, Options};

use crate::event::{Call, Event, FunctionResult};

/// The names of the host functions, and the channel that their calls are sent on.
pub(crate) struct HostFunctions {
    pub(crate) names: Vec<String>,
    pub(crate) events: Sender<Event>,
}

impl HostFunctions {
    /// Returns each name with a closure that forwards calls to Python.
    pub(crate) fn proxies(
        &self,
    ) -> impl Iterator<Item = (&str, impl Fn(FunctionCall) -> FunctionResult + use<>)> {
        self.names.iter().map(|name| {
            let events = self.events.clone();
            let proxy = move |call: FunctionCall| -> FunctionResult {
                let (result_sender, result_receiver) = sync_channel(1);
                let respond = move |result| drop(result_sender.try_send(result));
                events.send(Event::Call(Call::new(call, false, respond)))?;
                result_receiver.recv()?
            };
            (name.as_str(), proxy)
        })
    }

    pub(crate) fn add_to(&self, mut options: Options) -> Options {
        for (name, proxy) in self.proxies() {
            options = options.function(name, proxy);
        }
        options
    }
}
