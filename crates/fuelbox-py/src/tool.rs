//! The `execute_code` tool for language models. Its description and its results are the same as the MCP server's.

use fuelbox::{ExecuteCode, Outcome, Policy};
use pyo3::prelude::*;

use crate::errors::{invalid_request, to_py_err};

/// `execute_code`, under the `agent` policy.
#[pyclass(frozen)]
pub(crate) struct Tool(ExecuteCode);

#[pymethods]
impl Tool {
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

    /// `outcome` is the JSON of an outcome whose streams are given beside it.
    fn text(&self, outcome: &str, stdout: String, stderr: String) -> PyResult<String> {
        let mut outcome: Outcome =
            serde_json::from_str(outcome).map_err(|error| to_py_err(invalid_request(error)))?;
        outcome.stdout = stdout;
        outcome.stderr = stderr;
        Ok(self.0.text(&outcome))
    }
}
