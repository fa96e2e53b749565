//! The `fuelbox` command, which the Python package installs as a script.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub(crate) fn command(py: Python<'_>, args: Vec<OsString>) -> i32 {
    py.detach(|| fuelbox_cli::main(args))
}
