//! `fuelbox._native`, which `python/fuelbox/_native.pyi` describes. Requests and outcomes cross as JSON, with their
//! raw data beside it.
//!
//! No thread that Rust starts ever runs Python: it leaves an event, which a thread of Python's picks up. So the
//! interpreter can shut down at any moment.

mod engine;
mod functions;
mod grants;
mod judge;
mod plugin;
mod session;
mod task;
mod tool;
mod traps;
mod wire;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::engine::{engine, raise};

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::engine::{flush, warnings};
    #[pymodule_export]
    use super::functions::Call;
    #[pymodule_export]
    use super::grants::Grants;
    #[pymodule_export]
    use super::judge::{grade, judge, pass_at};
    #[pymodule_export]
    use super::plugin::Plugin;
    #[pymodule_export]
    use super::session::Session;
    #[pymodule_export]
    use super::task::Task;
    #[pymodule_export]
    use super::tool::Tool;
    #[pymodule_export]
    use super::{command, setup};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

#[pyfunction]
fn command(py: Python<'_>, args: Vec<OsString>) -> i32 {
    py.detach(|| fuelbox_cli::main(args))
}

#[pyfunction]
fn setup(py: Python<'_>, wheel: Option<PathBuf>, images: Option<Vec<String>>) -> PyResult<()> {
    let engine = engine(py)?;
    let images =
        images.as_ref().map_or_else(|| engine.images(), |names| names.iter().map(|name| &**name).collect());
    py.detach(|| engine.setup(wheel.as_deref(), &images)).map_err(raise)
}
