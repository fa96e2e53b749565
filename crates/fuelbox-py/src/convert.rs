//! Converts requests and outcomes to and from the forms in which they cross between Python and Rust.

use fuelbox::{Bytes, Outcome, Request, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::{host_fault, invalid_request, to_py_err};

/// A request as Python passes it: its JSON, its buffers, its binary files, and its stdin if that is binary.
pub(crate) type RawRequest =
    (String, Vec<PyBackedBytes>, Vec<(String, PyBackedBytes)>, Option<PyBackedBytes>);
/// What Python gets back for one request: the outcome's JSON and its buffers, or an error.
pub(crate) type Reply = Result<(String, Vec<Bytes>)>;

pub(crate) fn parse_request((json, buffers, files, stdin): RawRequest) -> Result<Request> {
    let json =
        serde_json::from_str(&json).map_err(|error| invalid_request(format!("not a request: {error}")))?;
    let mut request = Request::from_json(json)?;
    request.buffers = buffers.into_iter().map(Bytes::from_owner).collect();
    request.files.extend(files.into_iter().map(|(name, content)| (name, Bytes::from_owner(content))));
    if let Some(stdin) = stdin {
        request.stdin = Bytes::from_owner(stdin);
    }
    Ok(request)
}

pub(crate) fn serialize_outcome(outcome: Outcome) -> Reply {
    Ok((serde_json::to_string(&outcome).map_err(host_fault)?, outcome.buffers))
}

/// An error becomes an exception object, which is returned and not raised, so that it can be one item of a list.
pub(crate) fn reply_to_python(py: Python<'_>, reply: Reply) -> PyResult<Py<PyAny>> {
    match reply {
        Ok((json, buffers)) => {
            let buffers: Vec<_> = buffers.iter().map(|buffer| PyBytes::new(py, buffer)).collect();
            (json, buffers).into_py_any(py)
        }
        Err(error) => to_py_err(error).into_value(py).into_py_any(py),
    }
}
