//! The `execute_code` tool for language models. Its description and its results are the same as the MCP server's.

use fuelbox::{ExecuteCode, Policy};
use pyo3::prelude::*;

use crate::convert::{RawOutcome, parse_outcome};
use crate::errors::{invalid_request, to_py_err};

/// `execute_code`, under the `agent` policy.
#[pyclass(frozen)]
pub(crate) struct ExecuteCodeTool(ExecuteCode);

#[pymethods]
impl ExecuteCodeTool {
    #[new]
    fn new() -> PyResult<Self> {
        Policy::named("agent").map(ExecuteCode::new).map(Self).map_err(to_py_err)
    }

    fn definition(&self) -> String {
        self.0.definition().to_string()
    }

    fn request(&self, code: &str, timeout_s: Option<f64>) -> PyResult<String> {
        serde_json::to_string(&self.0.request(code, timeout_s))
            .map_err(|error| to_py_err(invalid_request(error)))
    }

    fn text(&self, outcome: RawOutcome) -> PyResult<String> {
        Ok(self.0.text(&parse_outcome(outcome).map_err(to_py_err)?))
    }
}

#[pyfunction]
pub(crate) fn for_model(outcome: RawOutcome) -> PyResult<String> {
    Ok(parse_outcome(outcome).map_err(to_py_err)?.for_model())
}
