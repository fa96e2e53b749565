//! The tool for language models, whose texts the Python package shares with the MCP server.

use fuelbox::{ExecuteCode, Policy};
use pyo3::prelude::*;

use crate::engine::{invalid, raise};

/// `execute_code`, under the `agent` policy.
#[pyclass(frozen)]
pub(crate) struct Tool(ExecuteCode);

#[pymethods]
impl Tool {
    #[new]
    fn new() -> PyResult<Self> {
        Policy::named("agent").map(ExecuteCode::new).map(Self).map_err(raise)
    }

    fn definition(&self) -> String {
        self.0.definition().to_string()
    }

    fn request(&self, code: &str, timeout_s: Option<f64>) -> PyResult<String> {
        serde_json::to_string(&self.0.request(code, timeout_s)).map_err(|error| raise(invalid(error)))
    }

    fn text(&self, outcome: &str) -> PyResult<String> {
        Ok(self.0.text(&serde_json::from_str(outcome).map_err(|error| raise(invalid(error)))?))
    }
}
