//! A plugin, which is loaded and called through tasks as programs are run. A request carries the limits of loading,
//! or the name and the arguments of a call.

use std::path::PathBuf;
use std::sync::OnceLock;

use fuelbox::{Control, Engine, Options, Outcome, PluginCall, Request, Result};
use pyo3::prelude::*;
use serde_json::from_value;

use crate::engine::invalid;
use crate::functions::Functions;
use crate::grants::Grants;

#[pyclass(frozen)]
pub(crate) struct Plugin {
    folder: PathBuf,
    options: Options,
    keep_state: bool,
    loaded: OnceLock<fuelbox::Plugin>,
}

#[pymethods]
impl Plugin {
    #[new]
    fn new(folder: PathBuf, grants: &Grants, keep_state: bool) -> Self {
        Self { folder, options: grants.0.clone(), keep_state, loaded: OnceLock::new() }
    }

    #[getter]
    fn name(&self) -> Option<&str> {
        self.loaded.get().map(fuelbox::Plugin::name)
    }
}

impl Plugin {
    pub(crate) fn is_loaded(&self) -> bool {
        self.loaded.get().is_some()
    }

    /// The first request loads it.
    pub(crate) fn run(
        &self,
        engine: &Engine,
        mut request: Request,
        control: Control,
        functions: Option<&Functions>,
    ) -> Result<Outcome> {
        let Some(plugin) = self.loaded.get() else {
            let options = self.options.clone().limits(request.limits);
            let plugin = engine.plugin(&self.folder, Functions::grant(functions, options))?;
            let plugin = if self.keep_state { plugin.keep_state()? } else { plugin };
            return Ok(self.loaded.get_or_init(|| plugin).loading().clone());
        };
        let mut take = |key| request.globals.remove(key).unwrap_or_default();
        let (args, kwargs) = (from_value(take("args")), from_value(take("kwargs")));
        let mut call = PluginCall::new(request.code, []);
        (call.args, call.kwargs) = (args.map_err(invalid)?, kwargs.map_err(invalid)?);
        (call.buffers, call.limits, call.metadata) = (request.buffers, request.limits, request.metadata);
        (call.seed, call.start_time) = (request.seed, request.start_time);
        for (name, function) in functions.into_iter().flat_map(Functions::each) {
            call = call.answered_by(name, function);
        }
        plugin.call_with(call, control)
    }
}
