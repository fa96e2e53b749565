//! A plugin. Python loads it and calls it by sending requests through a task, just as it runs programs.
//!
//! The first request loads the plugin, and carries only the limits for that. Each later request is a call: `code` is
//! the function's name, and `globals` holds `args` and `kwargs`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fuelbox::{Control, Engine, Limits, Options, Outcome, PluginCall, Request, Result};
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::invalid_request;
use crate::functions::HostFunctions;
use crate::grants::Grants;

#[pyclass(frozen)]
pub(crate) struct Plugin {
    folder: PathBuf,
    options: Options,
    keep_state: bool,
    loaded: OnceLock<fuelbox::Plugin>,
    /// Each call that is under way holds a clone.
    calls: Arc<()>,
}

#[pymethods]
impl Plugin {
    #[new]
    fn new(folder: PathBuf, grants: &Grants, keep_state: bool) -> Self {
        Self {
            folder,
            options: grants.options.clone(),
            keep_state,
            loaded: OnceLock::new(),
            calls: Arc::default(),
        }
    }

    #[getter]
    fn name(&self) -> Option<&str> {
        self.loaded.get().map(fuelbox::Plugin::name)
    }
}

impl Plugin {
    /// Whether a call would need neither to load the plugin nor to wait for another call.
    pub(crate) fn starts_at_once(&self) -> bool {
        self.loaded.get().is_some() && (!self.keep_state || Arc::strong_count(&self.calls) == 1)
    }

    /// Calls the plugin, or loads it if this is the first request.
    pub(crate) fn run(
        &self,
        engine: &Engine,
        request: Request,
        control: Control,
        functions: Option<&HostFunctions>,
    ) -> Result<Outcome> {
        let _call = Arc::clone(&self.calls);
        match self.loaded.get() {
            Some(plugin) => plugin.call_with(plugin_call(request, functions)?, control),
            None => self.load(engine, request.limits, functions),
        }
    }

    fn load(&self, engine: &Engine, limits: Limits, functions: Option<&HostFunctions>) -> Result<Outcome> {
        let mut options = self.options.clone().limits(limits);
        if let Some(functions) = functions {
            options = functions.add_to(options);
        }
        let plugin = engine.plugin(&self.folder, options)?;
        let plugin = if self.keep_state { plugin.keep_state()? } else { plugin };
        Ok(self.loaded.get_or_init(|| plugin).loading().clone())
    }
}

fn plugin_call(mut request: Request, functions: Option<&HostFunctions>) -> Result<PluginCall> {
    let mut call = PluginCall::new(request.code, []);
    let [Some(Value::Array(args)), Some(Value::Object(kwargs))] =
        ["args", "kwargs"].map(|key| request.globals.remove(key))
    else {
        return Err(invalid_request("a call needs a list `args` and a dict `kwargs` whose keys are names"));
    };
    call.args = args;
    call.kwargs = kwargs;
    call.buffers = request.buffers;
    call.limits = request.limits;
    call.metadata = request.metadata;
    call.seed = request.seed;
    call.start_time = request.start_time;
    if let Some(functions) = functions {
        for (name, proxy) in functions.proxies() {
            call = call.answered_by(name, proxy);
        }
    }
    Ok(call)
}
