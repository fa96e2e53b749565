//! The forms in which requests and outcomes cross between Python and Rust.

use fuelbox::{Bytes, Outcome, Request, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::engine::{fault, invalid, raise};

/// A request's JSON, its buffers, its binary files, and its stdin if that is binary.
pub(crate) type Given = (String, Vec<PyBackedBytes>, Vec<(String, PyBackedBytes)>, Option<PyBackedBytes>);
/// An outcome's JSON, and its buffers.
pub(crate) type Reply = Result<(String, Vec<Bytes>)>;

pub(crate) fn request((json, buffers, files, stdin): Given) -> Result<Request> {
    let json = serde_json::from_str(&json).map_err(|error| invalid(format!("not a request: {error}")))?;
    let mut request = Request::from_json(json)?;
    request.buffers = buffers.into_iter().map(Bytes::from_owner).collect();
    request.files.extend(files.into_iter().map(|(name, content)| (name, Bytes::from_owner(content))));
    request.stdin = stdin.map_or(request.stdin, Bytes::from_owner);
    Ok(request)
}

pub(crate) fn reply(outcome: Result<Outcome>) -> Reply {
    let outcome = outcome?;
    Ok((serde_json::to_string(&outcome).map_err(fault)?, outcome.buffers))
}

pub(crate) fn to_python(py: Python<'_>, reply: Reply) -> PyResult<Py<PyAny>> {
    match reply {
        Ok((json, buffers)) => {
            (json, buffers.iter().map(|buffer| PyBytes::new(py, buffer)).collect::<Vec<_>>()).into_py_any(py)
        }
        Err(error) => raise(error).into_value(py).into_py_any(py),
    }
}
