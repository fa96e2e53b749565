//! Converts requests and outcomes to and from the forms in which they cross between Python and Rust.

use std::io::Write;
use std::mem::take;

use fuelbox::{Bytes, Outcome, Request, Result, Stream};
use fuelbox_json::Meter;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde_json::{Value, json};

use crate::errors::{host_fault, invalid_request, to_py_err};

/// A request as Python passes it: its JSON, its buffers, its binary files, and its stdin if that is binary.
pub(crate) type RawRequest =
    (String, Vec<PyBackedBytes>, Vec<(String, PyBackedBytes)>, Option<PyBackedBytes>);
/// An outcome as Python passes it back: its JSON, its two streams, its files, and the media types of its displays.
pub(crate) type RawOutcome = (String, String, String, Vec<(String, PyBackedBytes)>, Vec<String>);
/// What Python gets back for one request.
pub(crate) type Reply = Result<Answer>;

pub(crate) enum Answer {
    Json(String),
    Outcome(Box<Outcome>),
}

pub(crate) fn parse_request((json, buffers, files, stdin): RawRequest) -> Result<Request> {
    let json = fuelbox_json::parse(json.as_bytes(), &mut Meter::unlimited())
        .map_err(|error| invalid_request(format!("not a request: {error}")))?;
    let mut request = Request::from_json(json)?;
    request.buffers = buffers.into_iter().map(Bytes::from_owner).collect();
    request.files.extend(files.into_iter().map(|(name, content)| (name, Bytes::from_owner(content))));
    if let Some(stdin) = stdin {
        request.stdin = Bytes::from_owner(stdin);
    }
    Ok(request)
}

/// The outcome has no result, and its displays are empty.
pub(crate) fn parse_outcome((json, stdout, stderr, files, mimes): RawOutcome) -> Result<Outcome> {
    let mut keys: Value = serde_json::from_str(&json).map_err(invalid_request)?;
    keys["displays"] = mimes.iter().map(|mime| json!({"mime": mime, "base64": ""})).collect();
    let mut outcome: Outcome = serde_json::from_value(keys).map_err(invalid_request)?;
    outcome.stdout = stdout;
    outcome.stderr = stderr;
    outcome.files = files.into_iter().map(|(name, content)| (name, Bytes::from_owner(content))).collect();
    Ok(outcome)
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self::Outcome(Box::new(outcome))
    }
}

/// An error becomes an exception object, which is returned and not raised, so that it can be one item of a list.
pub(crate) fn reply_to_python(py: Python<'_>, reply: Reply) -> PyResult<Py<PyAny>> {
    match reply {
        Ok(Answer::Json(json)) => (json,).into_py_any(py),
        Ok(Answer::Outcome(outcome)) => outcome_to_python(py, *outcome),
        Err(error) => to_py_err(error).into_value(py).into_py_any(py),
    }
}

/// Returns the arguments of Python's `Outcome`. All that can be large goes as bytes, beside the JSON of the rest.
fn outcome_to_python(py: Python<'_>, mut outcome: Outcome) -> PyResult<Py<PyAny>> {
    let result = PyBytes::new(py, outcome.take_result_json().as_bytes());
    let stdout = to_python(py, outcome.take_output(Stream::Stdout))?;
    let stderr = to_python(py, outcome.take_output(Stream::Stderr))?;
    let files =
        take(&mut outcome.files).into_iter().map(|(name, content)| Ok((name, to_python(py, content)?)));
    let files: Vec<_> = files.collect::<PyResult<_>>()?;
    let figures =
        take(&mut outcome.displays).into_iter().map(|figure| Ok((figure.mime, to_python(py, figure.data)?)));
    let figures: Vec<_> = figures.collect::<PyResult<_>>()?;
    let buffers = take(&mut outcome.buffers).into_iter().map(|buffer| to_python(py, buffer));
    let buffers: Vec<_> = buffers.collect::<PyResult<_>>()?;
    let json = serde_json::to_string(&outcome).map_err(|error| to_py_err(host_fault(error)))?;
    (json, buffers, (result, stdout, stderr, files, figures)).into_py_any(py)
}

fn to_python(py: Python<'_>, bytes: Bytes) -> PyResult<Bound<'_, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |mut target| {
        Ok(bytes.pieces().try_for_each(|piece| target.write_all(piece))?)
    })
}
